"""SIMD arithmetic on eight 64-bit hashes, as `lanes` has for scores.

A vector takes `+` with another, and `*`, `&` and `>>` with one unsigned number on the right.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models
from numba.extending import register_model

from skstruct.compiled.arrays import Ints
from skstruct.compiled.lanes import LANES, _address, _compiles


def load_hashes(array: Ints, row: int, column: int) -> Ints:
    """The unsigned numbers from `array[row, column]` on, in 64 bits."""
    return array[row, column : column + LANES].astype(np.uint64)


def store_hashes(array: Ints, row: int, column: int, vector: Ints) -> None:
    """Write a vector, or its low bits, from `array[row, column]` on."""
    array[row, column : column + LANES] = vector


class _Hashes(types.Type):  # type: ignore[misc]
    """Numba's name for a register of `LANES` hashes."""


_HASHES = _Hashes("Hashes")
_WORDS = ir.VectorType(ir.IntType(64), LANES)


@register_model(_Hashes)
class _HashesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _WORDS)


@_compiles(load_hashes, _HASHES, types.Array, types.Integer, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, stored = _address(context, builder, signature, arguments)
    return builder.zext(builder.load(address, align=4, typ=stored), _WORDS)


@_compiles(store_hashes, types.none, types.Array, types.Integer, types.Integer, _Hashes)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, stored = _address(context, builder, signature, arguments)
    builder.store(builder.trunc(arguments[3], stored), address, align=4)
    return context.get_dummy_value()


def _compile_operator(instruction: str, function: Any, second_type: Any) -> None:
    @_compiles(function, _HASHES, _Hashes, second_type)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, second = arguments
        if second_type is not _Hashes:
            number = context.cast(builder, second, signature.args[1], types.uint64)
            second = _WORDS(ir.Undefined)
            for lane in range(LANES):
                second = builder.insert_element(second, number, ir.IntType(32)(lane))
        return getattr(builder, instruction)(first, second)


_compile_operator("add", operator.add, _Hashes)
_compile_operator("mul", operator.mul, types.Integer)
_compile_operator("and_", operator.and_, types.Integer)
_compile_operator("lshr", operator.rshift, types.Integer)
