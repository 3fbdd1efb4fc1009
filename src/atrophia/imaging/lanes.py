"""Short float32 vectors for Numba kernels.

Numba vectorises plain loops, but it will not keep a block of sums in registers or gather from an
array. These types and intrinsics give a kernel LLVM's portable vectors, which compile to whatever
the processor has (AVX-512, AVX2, NEON). Offsets count elements from the start of a C-contiguous
float32 array, and nothing checks them. Numba has no float16, so `load` and `store` take a uint16
array to hold one.

Numba's cache does not notice a change to this file: delete `__pycache__` after editing it.
"""

import math
import operator
import platform
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()

#: Floats in one register.
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx2" in _FEATURES else 4
#: The widest vector of which seven fit in the processor's registers.
WIDE = 64 if LANES == 16 else 16
#: As many as the widest register holds. On narrower ones, long chains of steps then overlap.
GROUP = 16
#: Whether the processor converts float16 itself. Without that, no uint16 array may be loaded.
HAS_HALF = "+f16c" in _FEATURES or platform.machine().lower() in ("arm64", "aarch64")

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"Lanes{width}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(_FLOAT, kind.width))


def _repeat(builder: Any, scalar: Any, width: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, width), ir.Undefined)
    first = builder.insert_element(empty, scalar, _INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, width), None))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if isinstance(kind, _Lanes):
        return value
    return _repeat(builder, context.cast(builder, value, kind, types.float32), width)


def _element(array: Any) -> Any:
    return ir.HalfType() if array.dtype == types.uint16 else _FLOAT


def _address(context: Any, builder: Any, signature: Any, args: Any, width: int) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    element = _element(signature.args[0])
    return builder.bitcast(builder.gep(data, [args[1]]), ir.VectorType(element, width).as_pointer())


def _require_floats(array: Any) -> None:
    if array.dtype not in (types.float32, types.uint16) or array.layout != "C":
        raise TypeError(f"expected a C-contiguous float32 array, found {array}")


def _emit_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    width = signature.return_type.width
    address = _address(context, builder, signature, args, width)
    value = builder.load(address, align=signature.args[0].dtype.bitwidth // 8)
    return builder.fpext(value, ir.VectorType(_FLOAT, width))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """One register's floats, from `offset`."""
    _require_floats(array)
    return _Lanes(LANES)(array, types.intp), _emit_load


@intrinsic
def load_like(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """As many floats as `vector` has, from `offset`."""
    _require_floats(array)
    return vector(array, types.intp, vector), _emit_load


def _filler(width: int) -> Any:
    @intrinsic
    def full(_: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _repeat(builder, args[0], width)

        return _Lanes(width)(types.float32), emit

    return full


full, full_group, full_wide = _filler(LANES), _filler(GROUP), _filler(WIDE)


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector of either width at `offset`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, vector.width)
        kind = ir.VectorType(_element(array), vector.width)
        builder.store(builder.fptrunc(args[2], kind), address, align=array.dtype.bitwidth // 8)

    _require_floats(array)
    return types.none(array, types.intp, vector), emit


@intrinsic
def count_from(_: Any, start: Any) -> Any:
    """The vector start, start + 1, …"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        steps = ir.Constant(ir.VectorType(_FLOAT, LANES), [float(i) for i in range(LANES)])
        return builder.fadd(_repeat(builder, args[0], LANES), steps)

    return _Lanes(LANES)(types.float32), emit


@intrinsic
def gather_pairs(_: Any, array: Any, offset: Any, row: Any, row_length: Any, column: Any) -> Any:
    """For each lane, the two floats at `offset + row * row_length + column`, as two vectors.

    Neighbours along the last axis share one 64-bit load, which halves the loads of an
    interpolation. `row` and `column` hold whole numbers.
    """
    ints = ir.VectorType(_INT, LANES)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        length = _repeat(builder, builder.trunc(args[3], _INT), LANES)
        index = builder.mul(builder.fptosi(args[2], ints), length)
        index = builder.add(index, builder.fptosi(args[4], ints))
        start = builder.bitcast(_address(context, builder, signature, args, 1), _FLOAT.as_pointer())
        pairs = ir.Constant(ir.VectorType(ir.DoubleType(), LANES), ir.Undefined)
        for lane in map(_INT, range(LANES)):
            step = builder.zext(builder.extract_element(index, lane), ir.IntType(64))
            at = builder.bitcast(builder.gep(start, [step]), ir.DoubleType().as_pointer())
            pairs = builder.insert_element(pairs, builder.load(at, align=4), lane)
        mixed = builder.bitcast(pairs, ir.VectorType(_FLOAT, 2 * LANES))
        halves = [
            builder.shuffle_vector(mixed, mixed, ir.Constant(ints, [*range(i, 2 * LANES, 2)]))
            for i in (0, 1)
        ]
        return context.make_tuple(builder, signature.return_type, halves)

    _require_floats(array)
    return types.UniTuple(row, 2)(array, types.intp, row, types.intp, column), emit


def _lanewise(instruction: Callable[..., Any]) -> Any:
    """An intrinsic on a tuple of vectors and scalars; each scalar stands for a full vector."""

    @intrinsic
    def apply(_: Any, operands: Any) -> Any:
        result = next(kind for kind in operands if isinstance(kind, _Lanes))

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = zip(cgutils.unpack_tuple(builder, args[0]), operands, strict=True)
            vectors = [_as_vector(context, builder, *value, result.width) for value in values]
            return instruction(builder, *vectors)

        return result(operands), emit

    return apply


def _define(function: Any, arity: int, instruction: Callable[..., Any]) -> None:
    apply = _lanewise(instruction)
    body: Any = {
        1: lambda a: apply((a,)),
        2: lambda a, b: apply((a, b)),
        4: lambda a, b, c, d: apply((a, b, c, d)),
    }[arity]

    def choose(*kinds: Any) -> Any:
        return body if any(isinstance(kind, _Lanes) for kind in kinds) else None

    overload(function, strict=False, inline="never", jit_options={"forceinline": True})(choose)


def _llvm(name: str) -> Callable[..., Any]:
    def call(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(a.type, [a.type])
        full_name = f"llvm.{name}.v{a.type.count}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [a])

    return call


def floor(a: Any) -> Any:
    """Round each lane down. For kernels only."""


def sqrt(a: Any) -> Any:
    """The root of each lane. For kernels only."""


def smaller(a: Any, b: Any) -> Any:
    """Each lane of `a` where it is less than `b`, else (NaN too) `b`. For kernels only."""


def larger(a: Any, b: Any) -> Any:
    """Each lane of `a` where it is more than `b`, else (NaN too) `b`. For kernels only."""


def if_greater(a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > b, `otherwise` in the rest. For kernels only."""


# "contract" lets LLVM fuse a product and a sum, and allows no other reordering.
_define(operator.add, 2, lambda on, a, b: on.fadd(a, b, flags=["contract"]))
_define(operator.sub, 2, lambda on, a, b: on.fsub(a, b, flags=["contract"]))
_define(operator.mul, 2, lambda on, a, b: on.fmul(a, b, flags=["contract"]))
_define(operator.truediv, 2, lambda on, a, b: on.fdiv(a, b))
_define(floor, 1, _llvm("floor"))
_define(sqrt, 1, _llvm("sqrt"))
_define(smaller, 2, lambda on, a, b: on.select(on.fcmp_ordered("<", a, b), a, b))
_define(larger, 2, lambda on, a, b: on.select(on.fcmp_ordered(">", a, b), a, b))
_define(if_greater, 4, lambda on, a, b, c, d: on.select(on.fcmp_ordered(">", a, b), c, d))


def aligned_zeros(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """Zeros that start on a cache line, with room on both sides for a vector to overrun."""
    size = math.prod(shape)
    spare: np.ndarray = np.zeros(size + 32 + 4 * WIDE, dtype)
    start = 2 * WIDE + -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size].reshape(shape)
