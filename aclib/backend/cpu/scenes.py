"""Scene mixing on the CPU."""

import numpy as np

from aclib.backend.arrays import Clock, Images, Rows, Table
from aclib.backend.cpu import scene_kernels
from aclib.backend.cpu.workers import ELEMENT_WORK, Workers
from aclib.backend.ops.conv import FIXED_ONE, curves_of
from aclib.backend.ops.scenes import Scene, SceneCrop, SceneOps, SceneSources, crops_of


class CpuScenes(SceneOps):
    def __init__(self, workers: Workers) -> None:
        self._workers = workers

    def gather_scenes(
        self, sources: SceneSources, order: Table, mean: float, scale: float, clock: Clock, out: Images, targets: Rows
    ) -> None:
        batch, times, bands, _ = out.shape
        scenes = order[int(clock.position[0]) * batch :][:batch]
        crops = np.ascontiguousarray(crops_of(scenes))
        images = out.reshape(batch, times, bands)
        scene_targets = targets.reshape(batch, -1, targets.shape[1])

        def mix(first: int, last: int) -> None:
            own, own_crops, power = scenes[first:last], crops[first:last], images[first:last]
            floors = np.exp(own[:, Scene.LOG_FLOOR] / FIXED_ONE).astype(np.float32)
            noise_gains = np.exp(curves_of(own, Scene.NOISE_CURVE, bands))
            scene_kernels.fill_background(sources.noise, own, noise_gains, floors, power)

            shown = scene_kernels.shown_rows(own_crops, times)
            gains = np.exp(curves_of(own_crops, SceneCrop.CURVE, bands))
            scene_kernels.add_crops(sources.frames, own_crops, shown, gains, power)
            np.log(power, out=power)  # NumPy's log works on vectors, and Numba's does not
            scene_kernels.normalize_and_mask(own, np.float32(mean), np.float32(scale), power)
            scene_kernels.fill_targets(sources.spans, own_crops, shown, scene_targets[first:last])

        self._workers.split(mix, batch, 2 * out.size * ELEMENT_WORK, align=1)
