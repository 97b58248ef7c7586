"""A multilayer perceptron, which classifies each frame."""

from aclib.core.errors import AclibError
from aclib.core.typed import Json
from aclib.corpus.selection import Selection
from aclib.nnet.training.architectures.architecture import Architecture

HIDDEN = (1024, 1024)


class Mlp(Architecture):
    name = "mlp"

    def layers(self, data: Selection) -> list[Json]:
        if self.options.channels or self.options.clip_frames:
            raise AclibError("--channels and --clip-frames go with --arch cnn")
        return self.dense_layers(HIDDEN)
