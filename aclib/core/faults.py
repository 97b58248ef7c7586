"""Bad files among many: all are listed, and none is skipped unless the user says so."""

from collections.abc import Sequence

from aclib.core.errors import AclibError
from aclib.core.progress import log


def report_faults(faults: Sequence[str], good: int, total: int, unit: str, skip_bad: bool | None) -> None:
    """`skip_bad` is None where a stage cannot skip."""
    if not faults:
        return
    if total == 1:
        raise AclibError(faults[0])
    for fault in faults:
        log.warning("%s %s", "skipped" if skip_bad else "bad input:", fault)
    if not (skip_bad and good):
        advice = "; mend them, or give --skip-bad" if good and skip_bad is not None else ""
        raise AclibError(f"{total - good} of {total} {unit} cannot be read{advice}")
    log.warning("skipped %d of %d %s", total - good, total, unit)
