"""The operations that algorithms are written over, and the choice of device."""

from aclib.backend.base import Backend
from aclib.core.errors import AclibError
from aclib.core.progress import log


def select_backend(
    device: str = "auto", precision: str = "auto", threads: int | None = None, brief: bool = False
) -> Backend:
    """`auto` takes a GPU only if a small real computation on it comes out right."""
    from aclib.backend.cpu import CpuBackend
    from aclib.backend.cuda.probe import INSTALL_ADVICE, GpuUnavailableError, working_gpu

    if device not in ("auto", "cpu", "cuda"):
        raise AclibError(f"the device is auto, cpu or cuda, not {device!r}")
    why_not = ""
    if device != "cpu":
        try:
            gpu = working_gpu(precision)
        except GpuUnavailableError as problem:
            if device == "cuda":
                raise AclibError(f"cannot use a GPU: {problem}. {INSTALL_ADVICE}") from None
            why_not = f"; {problem}"
        else:
            log.info("device: %s", gpu.description)
            return gpu
    if precision == "bf16":
        raise AclibError("--precision bf16 needs a GPU; the CPU computes in fp32")
    cpu = CpuBackend(threads, brief)
    log.info("device: %s%s", cpu.description, why_not)
    return cpu


def inference_backend(device: str, nj: int | None, precision: str = "auto", brief: bool = False) -> Backend:
    """fp32 by default, so that a model gives the same answers on every device."""
    return select_backend(device, "fp32" if precision == "auto" else precision, nj, brief)
