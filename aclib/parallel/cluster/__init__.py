"""Jobs on a Dask cluster."""

from importlib import import_module
from typing import Any

from aclib.core.errors import AclibError


def import_extra(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise AclibError("clusters need Dask: pip install '.[cluster]' in aclib's checkout") from None
