"""Networks written the plain way, in float64, from their definitions."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit, log_softmax


def to_bf16(x):
    bits = np.asarray(x, np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32).astype(float)


class Bf16:
    """Rounds where a bf16 device stores a value, so that the same values win a pooling window or pass a ReLU.

    The first pass fixes each rounding error, and later passes add the same error. That keeps the loss smooth.
    """

    def __init__(self):
        self.errors = {}

    def __call__(self, name, x):
        return x + self.errors.setdefault(name, to_bf16(x) - x)


def unrounded(name, x):
    return x


def patches(x):
    return sliding_window_view(np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), (3, 3), axis=(1, 2))


def convolve(x, weights):
    return np.einsum("nhwcij,kijc->nhwk", patches(x), weights, optimize=True)


def conv_block(x, w, training, pool, stored=unrounded):
    mean, variance = (x.mean((0, 1, 2)), x.var((0, 1, 2))) if training else (w["running_mean"], w["running_variance"])
    x = (x - mean) / np.sqrt(variance + 1e-5) * w["gain"] + w["shift"]
    if x.shape[3] == 1:  # the first block is one kernel, in fp32 throughout
        z = convolve(x, w["weights"]) + w["bias"]
    else:
        z = stored("sums", convolve(stored("normalized", x), stored("weights", w["weights"]))) + w["bias"]
    z = np.where(z < 0, w["slopes"] * z, z)
    count, height, width, channels = z.shape
    rows, columns = height // pool, width // pool
    windows = z[:, : rows * pool, : columns * pool].reshape(count, rows, pool, columns, pool, channels)
    windows = windows.transpose(0, 1, 3, 5, 2, 4).reshape(count, rows, columns, channels, -1)
    first_of_equals = (windows - 1e-5 * (stored is not unrounded) * np.arange(pool * pool)).argmax(axis=4)
    return stored("y", np.take_along_axis(windows, first_of_equals[..., None], axis=4)[..., 0])


def embed(shape, weights, x, training, masks=None, stored=unrounded):
    def of(layer):
        return {name.split(".")[1]: values for name, values in weights.items() if name.startswith(f"{layer}.")}

    def within(layer):
        return stored if stored is unrounded else lambda name, x: stored(f"{layer}.{name}", x)

    def affine(layer, x):
        own = within(layer)
        return own("products", x @ own("weights", of(layer)["weights"]).T) + of(layer)["bias"]

    x = stored("x", np.asarray(x, float))
    for number, pool in enumerate(shape.pools(x.shape[2]) if shape.channels else ()):
        x = conv_block(x, of(f"block{number}"), training, pool, within(f"block{number}"))
    if shape.channels:
        x = stored("pooled", stored("mean", x.mean((1, 2))) + (x.mean(2).max(1) if shape.peaks else 0))
        x, masks = (x * masks[0], masks[1:]) if masks and shape.peaks else (x, masks)
    for number in range(len(shape.hidden)):
        x = affine(f"hidden{number}", x)
        x = expit(x) if shape.activation == "sigmoid" else np.maximum(x, 0)
        x = stored(f"hidden{number}", x * masks[number] if masks else x)
    return stored("embedding", affine("embedding", x)) if shape.embedding else x


def centroid_scores(shape, weights, x):
    centroids = weights["centroids"]
    return x @ centroids.T if shape.centroid_loss == "inner" else -np.linalg.norm(x[:, None] - centroids, axis=2)


def log_posteriors(shape, weights, x):
    if shape.centroids_only:
        return log_softmax(centroid_scores(shape, weights, x), axis=1)
    return log_softmax(x @ weights["output.weights"].T + weights["output.bias"], axis=1)


def loss(shape, weights, x, labels, centroid_weight, masks=None, smoothing=0.0, stored=unrounded):
    x, rows = embed(shape, weights, x, True, masks, stored), np.arange(len(labels))
    targets = (1 - smoothing) * np.eye(len(shape.classes))[labels] + smoothing / len(shape.classes)
    total = -(log_posteriors(shape, weights, x) * targets).sum()
    if shape.centroid_loss == "centre":
        total += centroid_weight * np.square(x - weights["centroids"][labels]).sum() / 2
    elif shape.centroid_loss and not shape.centroids_only:
        total -= centroid_weight * log_softmax(centroid_scores(shape, weights, x), axis=1)[rows, labels].sum()
    return total
