"""64 float32 values as one value in compiled code. LLVM lowers it to AVX-512, AVX2 or NEON registers.

A block is a C-contiguous ``(rows, 64)`` float32 array. Kernels read a row with `load_row`, apply ``+``, ``-``,
``*`` and the functions here, and write it with `store_row`. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANE_COUNT = 64
VALUES_PER_CACHE_LINE = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)


def allocate_block(row_count: int) -> np.ndarray:
    """An uninitialized block whose rows start on cache lines."""
    raw = np.empty(row_count * LANE_COUNT + VALUES_PER_CACHE_LINE, np.float32)
    start = -raw.ctypes.data % 64 // 4
    return raw[start : start + row_count * LANE_COUNT].reshape(row_count, LANE_COUNT)


class Lanes(types.Type):
    """The numba type of a row held in registers."""


lanes = Lanes("Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, value_type: Any) -> None:
        super().__init__(manager, value_type, _VECTOR)


def _get_row_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [args[1]])


def _shuffle_lanes(builder: Any, vector: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(indices))(indices))


def _make_selector(comparison: str) -> Callable[..., Any]:
    return lambda builder, x, y: builder.select(builder.fcmp_ordered(comparison, x, y), x, y)


def _make_elementwise(emit_code: Callable[..., Any]) -> Any:
    @intrinsic
    def apply_operation(typing: Any, x: Any, y: Any) -> Any:
        return lanes(lanes, lanes), lambda context, builder, signature, args: emit_code(builder, *args)

    return apply_operation


def _make_reduction(emit_code: Callable[..., Any]) -> Any:
    def emit_reduction(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        while (half := vector.type.count // 2) > 0:
            low, high = list(range(half)), list(range(half, 2 * half))
            vector = emit_code(
                builder, _shuffle_lanes(builder, vector, low), _shuffle_lanes(builder, vector, high)
            )
        return builder.extract_element(vector, ir.IntType(32)(0))

    @intrinsic
    def apply_operation(typing: Any, x: Any) -> Any:
        return types.float32(lanes), emit_reduction

    return apply_operation


@intrinsic
def load_row(typing: Any, block: Any, row: Any) -> Any:
    """``block[row]``."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_get_row_pointer(context, builder, signature, args), typ=_VECTOR, align=4)

    return lanes(block, types.intp), emit_code


@intrinsic
def store_row(typing: Any, block: Any, row: Any, x: Any) -> Any:
    """``block[row] = x``."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _get_row_pointer(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    return types.void(block, types.intp, lanes), emit_code


@intrinsic
def broadcast_scalar(typing: Any, number: Any) -> Any:
    """One number in every lane."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _shuffle_lanes(
            builder, builder.insert_element(_VECTOR(None), args[0], ir.IntType(32)(0)), [0] * LANE_COUNT
        )

    return lanes(types.float32), emit_code


@intrinsic
def is_any_less(typing: Any, x: Any, y: Any) -> Any:
    """``(x < y).any()``."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(LANE_COUNT))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(lanes, lanes), emit_code


@intrinsic
def select_where_equal(typing: Any, x: Any, y: Any, values: Any) -> Any:
    """``np.where(x == y, values, 0)``."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("==", args[0], args[1]), args[2], _VECTOR(None))

    return lanes(lanes, lanes, lanes), emit_code


@intrinsic
def prefetch_element(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching the cache line of ``array.flat[index]``. An index out of bounds is harmless."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), ir.IntType(8).as_pointer())
        int32 = ir.IntType(32)
        value_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], value_type)
        builder.call(function, [address, int32(0), int32(2), int32(1)])
        return context.get_dummy_value()

    return types.void(array, types.intp), emit_code


select_minimum = _make_elementwise(_make_selector("<"))
select_maximum = _make_elementwise(_make_selector(">"))
reduce_minimum = _make_reduction(_make_selector("<"))
reduce_maximum = _make_reduction(_make_selector(">"))


def _register_operator(symbol: Any, apply_operation: Any) -> None:
    @overload(symbol)
    def select_implementation(x, y):  # type: ignore[no-untyped-def]  # must match the lambda
        return (lambda x, y: apply_operation(x, y)) if x == y == lanes else None


_register_operator(operator.add, _make_elementwise(ir.IRBuilder.fadd))
_register_operator(operator.sub, _make_elementwise(ir.IRBuilder.fsub))
_register_operator(operator.mul, _make_elementwise(ir.IRBuilder.fmul))
