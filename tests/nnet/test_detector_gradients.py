"""The detector's layers and head against a plain float64 network."""

import numpy as np
from scipy.special import log_expit

from aclib.nnet.heads.head import LossSettings
from aclib.nnet.heads.sigmoid import POSITIVE_WEIGHT, SigmoidHead
from aclib.nnet.layers.conv_block import ConvBlock
from aclib.nnet.layers.dense import Dense
from aclib.nnet.layers.flatten import Flatten
from aclib.nnet.layers.norm_relu import NormRelu
from aclib.nnet.layers.residual import Residual
from aclib.nnet.layers.time_conv import TimeConv
from aclib.nnet.layout import Layout
from aclib.nnet.training.backprop import Backprop
from aclib.nnet.training.optimizers import Sgd
from aclib.nnet.training.trainer import make_clock
from tests.support import oracles
from tests.support.networks import CLASSES, assert_gradients_follow, bf16, random_network

BATCH, TIMES, BANDS, UNITS, DILATIONS, DROPOUT = 3, 20, 6, 10, (1, 4), 0.25
LAYERS = (
    ConvBlock.described("block0", channels=8),
    Flatten.described("flatten"),
    Dense.described("hidden0", units=UNITS),
    *(
        Residual.described(
            f"context{dilation}",
            layers=(
                NormRelu.described("norm"),
                TimeConv.described("conv", units=UNITS, dilation=dilation, dropout=True),
            ),
        )
        for dilation in DILATIONS
    ),
)


def plain_loss(weights, images, targets, masks, stored):
    def affine(name, x):
        products = x @ stored(name, weights[f"{name}.weights"]).T
        return (products if name == "output" else stored(f"{name}.products", products)) + weights[f"{name}.bias"]

    block = {name.split(".")[1]: values for name, values in weights.items() if name.startswith("block0.")}
    x = oracles.conv_block(stored("x", images), block, True, 2, stored).reshape(BATCH, TIMES // 2, -1)
    x = stored("hidden", affine("hidden0", x))
    for dilation, mask in zip(DILATIONS, masks, strict=True):
        name = f"context{dilation}"
        normal = (x - x.mean((0, 1))) / np.sqrt(x.var((0, 1)) + 1e-5)
        active = np.maximum(normal * weights[f"{name}.norm.gain"] + weights[f"{name}.norm.shift"], 0)
        padded = np.pad(stored(f"{name}.active", active), ((0, 0), (dilation, dilation), (0, 0)))
        spliced = np.concatenate([padded[:, shift * dilation :][:, : TIMES // 2] for shift in range(3)], axis=2)
        change = stored(f"{name}.change", affine(f"{name}.conv.dense", spliced))
        x = stored(f"{name}.sum", x + stored(f"{name}.dropped", change * mask.reshape(x.shape)))
    logits = affine("output", x).reshape(targets.shape)
    losses = -POSITIVE_WEIGHT * targets * log_expit(logits) - (1 - targets) * log_expit(-logits)
    return losses[targets >= 0].sum() / (TIMES // 2)


def test_gradients_match_finite_differences(backend):
    random = np.random.default_rng(3)
    images = random.normal(size=(BATCH, TIMES, BANDS, 1))
    targets = random.choice([0, 0, 0.5, 1, -1], (BATCH * TIMES // 2, len(CLASSES)))
    network, weights = random_network(backend, BANDS, Layout("sed", LAYERS, SigmoidHead.described(), CLASSES), DROPOUT)
    assert (network.stride, network.reach) == (2, 1 + 2 * sum(DILATIONS))
    learner = Backprop(network, Sgd(backend, network.layers), BATCH, LossSettings())
    inputs, wanted, clock = (
        backend.upload(images, fp32=False),
        backend.upload(targets),
        make_clock(backend, np.zeros(1), 0, 0),
    )
    backend.repeat(lambda: learner.step(inputs, wanted, clock), 1, clock)
    outputs = [backend.download(network.layers[f"context{dilation}.conv.dense"].y) for dilation in DILATIONS]
    masks = [(y != 0) / (1 - DROPOUT) for y in outputs]
    assert not np.array_equal(*masks)
    stored = oracles.Bf16() if bf16(backend) else oracles.unrounded

    def loss(name, change):
        return plain_loss(weights | {name: weights[name] + change}, images, targets, masks, stored)

    assert_gradients_follow(learner, loss)
