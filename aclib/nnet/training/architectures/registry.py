"""Every architecture. This imports nothing heavy, since `--help` lists them."""

from typing import TYPE_CHECKING

from aclib.core.registry import Registry

if TYPE_CHECKING:
    from aclib.nnet.training.architectures.architecture import Architecture

ARCHITECTURES: "Registry[Architecture]" = Registry(
    "architecture",
    {
        "mlp": "aclib.nnet.training.architectures.mlp:Mlp",
        "cnn": "aclib.nnet.training.architectures.cnn:Cnn",
        "cnn-plus": "aclib.nnet.training.architectures.cnn_plus:CnnPlus",
        "sed": "aclib.nnet.training.architectures.sed:Sed",
    },
)
