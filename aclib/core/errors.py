"""The error that users see as one line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class AclibError(Exception):
    """A fault in the input, the options or the environment, as opposed to a bug."""


class TrainingError(AclibError):
    """Training came to nothing, so there is no point in resuming it."""


@contextmanager
def concerning(subject: object) -> Iterator[None]:
    """Put the name of a file or key before any error raised inside."""
    try:
        yield
    except AclibError as error:
        raise AclibError(f"{subject}: {error}") from None


def name_some(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def cause_of(error: Exception) -> str:
    """A library's error in one line."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]
