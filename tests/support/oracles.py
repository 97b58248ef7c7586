"""Networks written the plain way, in float64, from their definitions."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit, log_softmax


def patches(x):
    return sliding_window_view(np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), (3, 3), axis=(1, 2))


def convolve(x, weights):
    return np.einsum("nhwcij,kijc->nhwk", patches(x), weights, optimize=True)


def conv_block(x, w, training, pool):
    mean, variance = (x.mean((0, 1, 2)), x.var((0, 1, 2))) if training else (w["running_mean"], w["running_variance"])
    z = convolve((x - mean) / np.sqrt(variance + 1e-5) * w["gain"] + w["shift"], w["weights"]) + w["bias"]
    z = np.where(z < 0, w["slopes"] * z, z)
    count, height, width, channels = z.shape
    rows, columns = height // pool, width // pool
    return z[:, : rows * pool, : columns * pool].reshape(count, rows, pool, columns, pool, channels).max((2, 4))


def embed(shape, weights, x, training, masks=None):
    def of(layer):
        return {name.split(".")[1]: values for name, values in weights.items() if name.startswith(f"{layer}.")}

    x = np.asarray(x, float)
    for number, pool in enumerate(shape.pools(x.shape[2]) if shape.channels else ()):
        x = conv_block(x, of(f"block{number}"), training, pool)
    if shape.channels:
        x = x.mean((1, 2)) + (x.mean(2).max(1) if shape.peaks else 0)
        x, masks = (x * masks[0], masks[1:]) if masks and shape.peaks else (x, masks)
    for number in range(len(shape.hidden)):
        x = x @ weights[f"hidden{number}.weights"].T + weights[f"hidden{number}.bias"]
        x = expit(x) if shape.activation == "sigmoid" else np.maximum(x, 0)
        x = x * masks[number] if masks else x
    return x @ weights["embedding.weights"].T + weights["embedding.bias"] if shape.embedding else x


def centroid_scores(shape, weights, x):
    centroids = weights["centroids"]
    return x @ centroids.T if shape.centroid_loss == "inner" else -np.linalg.norm(x[:, None] - centroids, axis=2)


def log_posteriors(shape, weights, x):
    if shape.centroids_only:
        return log_softmax(centroid_scores(shape, weights, x), axis=1)
    return log_softmax(x @ weights["output.weights"].T + weights["output.bias"], axis=1)


def loss(shape, weights, x, labels, centroid_weight, masks=None, smoothing=0.0):
    x, rows = embed(shape, weights, x, True, masks), np.arange(len(labels))
    targets = (1 - smoothing) * np.eye(len(shape.classes))[labels] + smoothing / len(shape.classes)
    total = -(log_posteriors(shape, weights, x) * targets).sum()
    if shape.centroid_loss == "centre":
        total += centroid_weight * np.square(x - weights["centroids"][labels]).sum() / 2
    elif shape.centroid_loss and not shape.centroids_only:
        total -= centroid_weight * log_softmax(centroid_scores(shape, weights, x), axis=1)[rows, labels].sum()
    return total
