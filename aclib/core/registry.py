"""Classes by name, each imported only when it is first needed."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Generic, TypeVar

from aclib.core.errors import AclibError

Kind = TypeVar("Kind")


class Registry(Generic[Kind]):
    """The built-in entries are `module:Class`, so that a command pays only for the modules that it uses."""

    def __init__(self, what: str, entries: Mapping[str, str]) -> None:
        self._what = what
        self._entries: dict[str, str | type[Kind]] = dict(entries)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __getitem__(self, name: object) -> type[Kind]:
        if not isinstance(name, str) or name not in self._entries:
            raise AclibError(f"this aclib does not know the {self._what} {repr(name)[:80]}; upgrade aclib")
        entry = self._entries[name]
        if not isinstance(entry, str):
            return entry
        module, class_name = entry.split(":")
        return getattr(import_module(module), class_name)

    def register(self, name: str, kind: type[Kind]) -> None:
        """Add a class from outside the package."""
        if name in self._entries:
            raise AclibError(f"there is a {self._what} named {name!r} already")
        self._entries[name] = kind
