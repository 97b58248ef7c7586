"""Scene mixing on the GPU."""

from aclib.backend.arrays import Clock, Images, Rows, Table
from aclib.backend.cuda.launch import Launcher, pitch
from aclib.backend.ops.scenes import SceneOps, SceneSources


class CudaScenes(SceneOps):
    def __init__(self, launch: Launcher) -> None:
        self._launch = launch

    def gather_scenes(
        self, sources: SceneSources, order: Table, mean: float, scale: float, clock: Clock, out: Images, targets: Rows
    ) -> None:
        batch, times, bands, _ = out.shape
        arguments = (sources.frames, sources.noise, order, clock.position, float(mean), float(scale), out)
        sizes = (batch, times, bands, len(sources.noise), pitch(sources.frames))
        self._launch("scenes.mix_sound", out.size, *arguments, *sizes)

        output_times, classes = len(targets) // batch, targets.shape[1]
        sizes = (batch, output_times, times // output_times, classes, pitch(targets))
        self._launch("scenes.fill_targets", targets.size, sources.spans, order, clock.position, targets, *sizes)
