"""The layouts of the networks that the benchmarks time."""

from collections.abc import Sequence

from aclib.nnet.heads.softmax import SoftmaxHead
from aclib.nnet.layers.conv_block import ConvBlock
from aclib.nnet.layers.global_pool import GlobalPool
from aclib.nnet.layout import Layout
from aclib.nnet.sound import ClipOptions
from aclib.nnet.training.architectures.architecture import hidden_layers


def class_names(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def mlp(hidden: Sequence[int], activation: str, classes: int) -> Layout:
    return Layout("mlp", tuple(hidden_layers(hidden, activation)), SoftmaxHead.described(), class_names(classes))


def cnn(channels: Sequence[int], frames: int, classes: int) -> Layout:
    layers = [ConvBlock.described(f"block{depth}", channels=count) for depth, count in enumerate(channels)]
    layers.append(GlobalPool.described("pool"))
    return Layout("cnn", tuple(layers), SoftmaxHead.described(), class_names(classes), ClipOptions(frames))


def cnn_plus(classes: int, log_offset: float | None = None) -> Layout:
    layers = [ConvBlock.described(f"block{depth}", channels=count) for depth, count in enumerate((32, 64, 128, 256))]
    layers.append(ConvBlock.described("block4", channels=256, time_pool=1, frequency_pool=1))
    layers.append(GlobalPool.described("pool", peaks=True))
    clip = ClipOptions(128, log_offset)
    return Layout("cnn-plus", tuple(layers), SoftmaxHead.described(), class_names(classes), clip)
