"""Vectors of floats for Numba kernels.

LLVM will not vectorise a loop over dozens of rows that might overlap, which is what every convolution kernel is.
These types say it outright, and LLVM lowers them to AVX2, NEON or whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES, WIDE_LANES = 8, 16  # a wide vector is one register with AVX-512, and two with AVX2

Floats: TypeAlias = Any
"""One vector of floats, inside a kernel."""


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        super().__init__(f"float32x{lanes}")
        self.lanes = lanes

    def of(self, element: Any) -> Any:
        return ir.VectorType(element, self.lanes)


VECTOR, WIDE_VECTOR = VectorType(LANES), VectorType(WIDE_LANES)
FLOAT, INTEGER = ir.FloatType(), ir.IntType(32)
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.of(FLOAT)))


def _as_vector(context: Any, builder: Any, vector: VectorType, kind: Any, value: Any) -> Any:
    if kind == vector:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(vector.of(FLOAT)(ir.Undefined), scalar, INTEGER(0))
    return builder.shuffle_vector(single, single, vector.of(INTEGER)([0] * vector.lanes))


def _address(context: Any, builder: Any, vector: VectorType, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    lanes = vector.of(context.get_data_type(signature.args[0].dtype))
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), lanes.as_pointer()), lanes


def _loader(vector: VectorType) -> Any:
    def load(typing: Any, array: Any, index: Any) -> Any:
        """From a contiguous float32 or uint8 array, at a flat index. Nothing checks the bounds."""

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address, lanes = _address(context, builder, vector, signature, arguments)
            values, floats = builder.load(address, align=1, typ=lanes), vector.of(FLOAT)
            return values if lanes == floats else builder.sitofp(builder.zext(values, vector.of(INTEGER)), floats)

        return (vector(array, types.intp), generate) if array.layout == "C" else None

    return intrinsic(load)


def _store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (address, lanes), values = _address(context, builder, vector, signature, arguments), arguments[2]
        if lanes != vector.of(FLOAT):
            values = builder.trunc(builder.fptosi(values, vector.of(INTEGER)), lanes)
        builder.store(values, address, align=1)

    return (types.void(array, types.intp, vector), generate) if array.layout == "C" else None


def _lanewise(build: Callable[..., Any], vector: VectorType, *kinds: Any) -> Any:
    """An operation on vectors, for any of which a number may stand."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(kinds, arguments, strict=True)
        return build(builder, *(_as_vector(context, builder, vector, *pair) for pair in pairs))

    return vector(*kinds), generate


def _splatter(vector: VectorType) -> Any:
    return intrinsic(lambda typing, number: _lanewise(lambda builder, same: same, vector, number))


def _if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def build(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lanewise(build, VECTOR, a, b, then, otherwise)


def _define_operator(function: Callable[[Any, Any], Any], instruction: str) -> None:
    def typed(typing: Any, a: Any, b: Any) -> Any:
        vector = a if isinstance(a, VectorType) else b
        return _lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=("contract",)), vector, a, b)

    apply = intrinsic(typed)
    overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if {a, b} & {VECTOR, WIDE_VECTOR} else None)


load, load_wide = map(_loader, (VECTOR, WIDE_VECTOR))
splat, splat_wide = map(_splatter, (VECTOR, WIDE_VECTOR))
store, if_less = map(intrinsic, (_store, _if_less))
for _function, _instruction in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _define_operator(_function, _instruction)
