"""Frozen dataclasses to JSON and back. Nothing is guessed or dropped on the way back, so an edited file fails early."""

import math
from dataclasses import MISSING, asdict, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

from aclib.core.errors import AclibError

Typed = TypeVar("Typed")
Json = dict[str, Any]


def to_json(instance: Any) -> Json:
    """Return a dataclass's fields as JSON would give them back: tuples become lists."""
    return cast(Json, _with_lists(asdict(instance)))


def from_json(kind: type[Typed], values: Json) -> Typed:
    """Build a dataclass, checking every value against its field's annotation."""
    if not isinstance(values, dict):
        raise AclibError(f"damaged: {repr(values)[:80]} stands where named values belong")
    declared = {field.name: field for field in fields(cast(Any, kind))}
    for name in values:
        if name not in declared:
            raise AclibError(f"{name[:80]!r} is unknown to this aclib; the file was edited, or needs a newer aclib")
    for name, field in declared.items():
        if name not in values and field.default is MISSING and field.default_factory is MISSING:
            raise AclibError(f"damaged: {name} is missing")
    return kind(**{name: _converted(name, declared[name].type, value) for name, value in values.items()})


def _converted(name: str, annotation: Any, value: Any) -> Any:
    if annotation is Any or (annotation in (bool, int, str) and type(value) is annotation):
        return value
    if annotation is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (UnionType, Union):  # always `X | None`
        (wanted,) = (argument for argument in arguments if argument is not NoneType)
        return None if value is None else _converted(name, wanted, value)
    if origin is Literal and value in arguments:
        return value
    if origin in (tuple, list) and isinstance(value, list):
        if arguments[0] in (str, int) and set(map(type, value)) <= {arguments[0]}:
            return origin(value)  # a model may list a million recordings
        return origin(_converted(name, arguments[0], item) for item in value)
    if origin is dict and isinstance(value, dict):
        return {key: _converted(name, arguments[1], item) for key, item in value.items()}
    if is_dataclass(annotation) and isinstance(value, dict):
        return from_json(cast(type, annotation), value)
    raise AclibError(f"damaged: {name} cannot be {repr(value)[:80]}")


def _with_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_lists(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [_with_lists(item) for item in value]
    return value
