"""Learn to recognise sounds in recordings and videos."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aclib.core.errors import AclibError

if TYPE_CHECKING:
    from aclib.api import load, read_archive, write_archive
    from aclib.core.events import Event
    from aclib.inference.prediction import Prediction
    from aclib.inference.recognizer import Recognizer

__all__ = ["AclibError", "Event", "Prediction", "Recognizer", "load", "read_archive", "write_archive"]
__version__ = "0.4.0"


def __getattr__(name: str) -> Any:
    """The API loads on first use, since every command imports this package."""
    if name not in __all__:
        raise AttributeError(f"module 'aclib' has no attribute {name!r}")
    return getattr(import_module("aclib.inference.recognizer" if name[0].isupper() else "aclib.api"), name)
