"""SIMD arithmetic on eight neighbouring numbers of a row.

Rows here hold a few dozen labels, too few for the compiler's own vectoriser, whose loops need
longer runs. So tables are padded to a multiple of `LANES` and kernels use vectors explicitly.
In the interpreter a vector is a NumPy array.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.extending import lower_builtin, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from skstruct.compiled.arrays import Floats

LANES = 8
ROUNDER = 1.5 * 2**52  # adding it rounds a number, and leaves the integer in the lowest bits
_CACHE_LINE = 64
_SMALL_BYTES = 2**16


def padded(width: int) -> int:
    """The least multiple of `LANES` that holds `width` numbers."""
    return max(1, -(-width // LANES)) * LANES


def table(rows: int, width: int, dtype: DTypeLike = np.float64) -> Floats:
    """A table of zeros with padded rows, starting on a cache line."""
    return _aligned_zeros((rows, padded(width)), dtype)


def private_copy(value: Any) -> Any:
    """A `NamedTuple` with its own arrays, on cache lines. Read-only arrays stay shared."""
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(private_copy, value))
    if not isinstance(value, np.ndarray) or not value.flags.writeable:
        return value
    copied = _aligned_zeros(value.shape, value.dtype)
    if value.nbytes < _SMALL_BYTES or value.any():  # large untouched zeros take no memory
        copied[...] = value
    return copied


def _aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    memory = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory.data))  # quicker than NumPy's
    return np.ndarray(shape, dtype, memory, -address % _CACHE_LINE)


def splat(value: float) -> Floats:
    """`value` in every lane."""
    return np.full(LANES, value, np.float64)


def load(array: Floats, row: int, column: int) -> Floats:
    """The numbers from `array[row, column]` on, in double precision."""
    return array[row, column : column + LANES].astype(np.float64)


def store(array: Floats, row: int, column: int, vector: Floats) -> None:
    """Write a vector from `array[row, column]` on."""
    array[row, column : column + LANES] = vector


def prefetch(array: Any, row: int) -> None:
    """Hint that a row will soon be read."""


def maximum(first: Floats, second: Floats) -> Floats:
    """The larger number of each lane."""
    return np.maximum(first, second)


def sqrt(vector: Floats) -> Floats:
    """The square root of each lane."""
    return np.sqrt(vector)


def total(vector: Floats) -> float:
    """The sum of the lanes."""
    return float(vector.sum())


def largest(vector: Floats) -> float:
    """The largest of the lanes."""
    return float(vector.max())


def power_of_two(rounded: Floats) -> Floats:
    """2ⁿ for each lane that holds n + `ROUNDER`. The least n is -1023, which gives 0."""
    return ((rounded.view(np.int64) + 1023) << 52).view(np.float64)


class _Vector(types.Type):  # type: ignore[misc]
    """Numba's name for a register of `LANES` doubles."""


_VECTOR = _Vector("Lanes")
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _DOUBLES)


def _compiles(function: Any, result: Any, *parameters: Any) -> Callable[[Any], Any]:
    """Register the decorated generator of machine code for `function`."""

    def result_type(*arguments: Any) -> Any:
        fits = len(arguments) == len(parameters) and all(map(isinstance, arguments, parameters))
        return result if fits else None

    typers = {
        1: lambda a: result_type(a),
        2: lambda a, b: result_type(a, b),
        3: lambda a, b, c: result_type(a, b, c),
        4: lambda a, b, c, d: result_type(a, b, c, d),
    }
    type_callable(function)(lambda context: typers[len(parameters)])
    register: Callable[[Any], Any] = lower_builtin(function, *parameters)
    return register


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to the vector at (array, row, column), the first three arguments."""
    array_type = signature.args[0]
    array = context.make_array(array_type)(context, builder, arguments[0])
    row, column = (
        context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2)
    )
    if context.enable_boundscheck:
        last = builder.add(column, column.type(LANES - 1))
        cgutils.get_item_pointer(context, builder, array_type, array, [row, last], boundscheck=True)
    first = cgutils.get_item_pointer(context, builder, array_type, array, [row, column])
    stored = ir.VectorType(context.get_data_type(array_type.dtype), LANES)
    return builder.bitcast(first, stored.as_pointer()), stored


@_compiles(load, _VECTOR, types.Array, types.Integer, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, stored = _address(context, builder, signature, arguments)
    vector = builder.load(address, align=4, typ=stored)
    return vector if stored == _DOUBLES else builder.fpext(vector, _DOUBLES)


@_compiles(store, types.none, types.Array, types.Integer, types.Integer, _Vector)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, stored = _address(context, builder, signature, arguments)
    vector = arguments[3] if stored == _DOUBLES else builder.fptrunc(arguments[3], stored)
    builder.store(vector, address, align=4)
    return context.get_dummy_value()


@_compiles(prefetch, types.none, types.Array, types.Integer)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Prefetch the row's first three cache lines; the hardware prefetcher fetches the rest."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    stride = builder.extract_value(array.strides, 0)
    start = builder.mul(row, stride)
    word = ir.IntType(32)
    prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
    for line in range(3):
        skip = stride.type(line * _CACHE_LINE)
        is_inside = builder.icmp_signed("<", skip, stride)
        offset = builder.add(start, builder.select(is_inside, skip, stride.type(0)))
        address = cgutils.pointer_add(builder, array.data, offset, cgutils.voidptr_t)
        builder.call(function, [address, word(0), word(3), word(1)])  # read, keep near, data
    return context.get_dummy_value()


@_compiles(splat, _VECTOR, types.Number)
def _splat(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value = context.cast(builder, arguments[0], signature.args[0], types.float64)
    vector = _DOUBLES(ir.Undefined)
    for lane in range(LANES):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


@_compiles(maximum, _VECTOR, _Vector, _Vector)
def _maximum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)


@_compiles(sqrt, _VECTOR, _Vector)
def _sqrt(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    prototype = ir.FunctionType(_DOUBLES, [_DOUBLES])
    function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.sqrt.v{LANES}f64")
    return builder.call(function, arguments)


@_compiles(power_of_two, _VECTOR, _Vector)
def _power_of_two(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    words = ir.VectorType(ir.IntType(64), LANES)
    biased = builder.add(builder.bitcast(arguments[0], words), words([1023] * LANES))
    return builder.bitcast(builder.shl(biased, words([52] * LANES)), _DOUBLES)


def _fold(builder: Any, vector: Any, join: Callable[[Any, Any], Any]) -> Any:
    """Reduce the lanes to one number, by joining the two halves again and again."""
    while (half := vector.type.count // 2) > 0:
        picks = ir.VectorType(ir.IntType(32), half)
        halves = (picks(list(range(start, start + half))) for start in (0, half))
        vector = join(*(builder.shuffle_vector(vector, vector, lanes) for lanes in halves))
    return builder.extract_element(vector, ir.IntType(32)(0))


@_compiles(total, types.float64, _Vector)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _fold(builder, arguments[0], builder.fadd)


@_compiles(largest, types.float64, _Vector)
def _largest(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _fold(builder, arguments[0], lambda *pair: _maximum(context, builder, signature, pair))


def _compile_operator(instruction: str, *operators: Any) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])  # allows FMA

    for function in operators:
        _compiles(function, _VECTOR, _Vector, _Vector)(generate)


_compile_operator("fadd", operator.add, operator.iadd)
_compile_operator("fsub", operator.sub, operator.isub)
_compile_operator("fmul", operator.mul, operator.imul)
_compile_operator("fdiv", operator.truediv)
