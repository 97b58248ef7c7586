"""Work space on the device."""

from aclib.backend.base import Array, Backend


class Buffers:
    """Arrays by name, each allocated once, since a captured training step may not allocate."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._arrays: dict[str, Array] = {}

    def get(self, name: str, rows: int, *rest: int, fp32: bool = False) -> Array:
        array = self._arrays.get(name)
        if array is None or array.shape[1:] != rest or len(array) < rows:
            # Let go of the old array first, so that the device never holds both.
            self._arrays.pop(name, None)
            del array
            array = self._arrays[name] = self._backend.zeros(rows, *rest, fp32=fp32)
        return array[:rows]
