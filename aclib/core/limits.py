"""Sizes past which input is refused; docs/formats.md lists them."""

from aclib.core.errors import AclibError

KEY_BYTES = 1024
WIDTH = 1 << 20
UTTERANCE_VALUES = 1 << 33
HEADER_BYTES = 1 << 28
STEP_VALUES = 1 << 31
STEPS = 256
CONTEXT_FRAMES = 10_001
SAMPLE_RATE = 1_000_000
FRAME_SAMPLES = 1 << 16
MEL_BANDS = 1024
GAP_SECONDS = 3600
DECISION_SECONDS = 60
LAYERS = 100
LAYER_WIDTH = 1 << 16
OPTION_FILE_BYTES = 1 << 20


def check(what: str, size: float, limit: int) -> None:
    if not 0 <= size <= limit:
        raise AclibError(f"{what} is {size:,}, outside the limit of {limit:,}")


def check_size(what: str, size: int, limit: int) -> None:
    """As `check`, for something of which there must be at least one."""
    if size < 1:
        raise AclibError(f"{what} is {size:,}, but must be at least 1")
    check(what, size, limit)
