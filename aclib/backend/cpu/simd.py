"""Vectors of eight floats for Numba kernels.

LLVM will not vectorise a loop over dozens of rows that might overlap, which is what every convolution kernel is.
These types say it outright, and LLVM lowers them to AVX2, NEON or whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(f"float32x{LANES}")


VECTOR = VectorType()
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def _as_vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == VECTOR:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, INTEGERS([0] * LANES))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    lanes = ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES)
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), lanes.as_pointer()), lanes


def _load(typing: Any, array: Any, index: Any) -> Any:
    """Eight values of a contiguous float32 or uint8 array, from a flat index. Nothing checks the bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, lanes = _address(context, builder, signature, arguments)
        values = builder.load(address, align=1, typ=lanes)
        return values if lanes == FLOATS else builder.sitofp(builder.zext(values, INTEGERS), FLOATS)

    return (VECTOR(array, types.intp), generate) if array.layout == "C" else None


def _store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, lanes = _address(context, builder, signature, arguments)
        values = arguments[2] if lanes == FLOATS else builder.trunc(builder.fptosi(arguments[2], INTEGERS), lanes)
        builder.store(values, address, align=1)

    return (types.void(array, types.intp, VECTOR), generate) if array.layout == "C" else None


def _lanewise(build: Callable[..., Any], *kinds: Any) -> Any:
    """An operation on vectors, for any of which a number may stand."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build(builder, *(_as_vector(context, builder, *pair) for pair in zip(kinds, arguments, strict=True)))

    return VECTOR(*kinds), generate


def _splat(typing: Any, number: Any) -> Any:
    return _lanewise(lambda builder, vector: vector, number)


def _if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def build(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lanewise(build, a, b, then, otherwise)


def _define_operator(function: Callable[[Any, Any], Any], instruction: str) -> None:
    def typed(typing: Any, a: Any, b: Any) -> Any:
        return _lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=("contract",)), a, b)

    apply = intrinsic(typed)
    overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if VECTOR in (a, b) else None)


load, store, splat, if_less = (intrinsic(function) for function in (_load, _store, _splat, _if_less))
for _function, _instruction in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _define_operator(_function, _instruction)
