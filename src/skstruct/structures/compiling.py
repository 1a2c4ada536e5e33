"""From a user's `CompiledStructure` to a named tuple that kernels can call."""

import collections
import copyreg
import functools
import inspect
import itertools
import re
from numbers import Real
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numpy.typing import NDArray

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods, register_method
from skstruct.compiled.random import Stream
from skstruct.structures.own import CompiledStructure
from skstruct.validation.checks import describe, require

_definitions = itertools.count()
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_HINTS = {
    r"(of type|for) Random\(": "rng has only random(), integers(low, high) and shuffle(vector)",
    r"attribute '\w+' of type \w+\d\(": "attributes must be public numbers, arrays or tuples",
}


@compiled_methods
class Random(NamedTuple):
    """The engine's random stream, under the names that NumPy's generators use."""

    stream: Stream

    def random(self) -> float:
        return self.stream.uniform()

    def integers(self, low: int, high: int | None = None) -> int:
        start, stop = (0, low) if high is None else (low, high)
        if stop <= start:
            raise ValueError("rng.integers was given an empty range")
        return start + self.stream.below(stop - start)

    def shuffle(self, vector: Ints) -> None:
        self.stream.shuffle(vector, len(vector))


def compile_structure(structure: CompiledStructure, n_axes: int) -> Any:
    """Its attributes and methods. Each is compiled alone first, so that a fault has a name."""
    methods = tuple(inspect.getmembers(type(structure), inspect.isfunction))
    members = inspect.getmembers(structure, _is_compilable)
    fields = {"unused": 0} | {name: value for name, value in members if not name.startswith("_")}
    own = _tuple_class(type(structure).__name__, methods, tuple(fields))(**fields)
    y, scores = np.zeros(0, np.int32), np.zeros((0,) * n_axes)
    calls = {
        "draw": (y, scores.shape, Random(Stream.create())),
        "begin": (y, scores),
        "improve": (y, scores),
        "count_parts": (y, scores),
        "distortion": (y, y),
        "add_cost": (y, scores, 1.0),
        "argmax": (y, scores),
    }
    for name, arguments in calls.items() if not numba.config.DISABLE_JIT else ():
        _compile(f"{type(structure).__name__}.{name}", getattr(type(own), name), (own, *arguments))
    return own


def interpreted(own: Any) -> Any:
    """The same attributes, with the methods in plain Python."""
    return own._python(**own._asdict())


def _is_compilable(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_compilable, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biuf"
    return isinstance(value, bool | int | float)


@functools.cache
def _tuple_class(
    name: str, methods: tuple[tuple[str, FunctionType], ...], fields: tuple[str, ...]
) -> Any:
    # Numba tells tuples apart by name, and would run the old methods after a cell is run again.
    cls: Any = collections.namedtuple(f"{name}{next(_definitions)}", fields)  # type: ignore[misc]
    # Dask may move a shard to a process that has yet to make this class.
    copyreg.pickle(cls, lambda own: (_rebuild, (name, methods, fields, tuple(own))))
    functions = {method: function for method, function in methods if not method.startswith("__")}
    cls._python = type(name, (SimpleNamespace,), functions)  # type: ignore[attr-defined]
    for method, function in functions.items():
        # Unlike ours, a user's methods may allocate, and a wrong index raises an error.
        compiled = numba.njit(function, boundscheck=True)
        setattr(cls, method, compiled)
        register_method(cls, method, compiled)
    return cls


def _rebuild(name: str, methods: Any, fields: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return _tuple_class(name, methods, fields)(*values)


def _compile(name: str, method: Any, arguments: tuple[Any, ...]) -> None:
    parameters = inspect.signature(getattr(CompiledStructure, name.rpartition(".")[2])).parameters
    if len(inspect.signature(method.py_func).parameters) != len(parameters):
        raise ValueError(f"{name} must take the arguments ({', '.join(parameters)})")
    types = tuple(map(numba.typeof, arguments))
    try:
        method.compile(types)
    except (NumbaError, UnsupportedBytecodeError) as error:
        cause = _COLOURS.sub("", str(error))
        hint = next((f" ({hint})" for sign, hint in _HINTS.items() if re.search(sign, cause)), "")
        raise ValueError(f"{name} cannot be compiled{hint}: {cause}") from None
    result = method.overloads[types].signature.return_type
    if not name.endswith(("improve", "distortion")):
        if result != numba.types.none:
            raise ValueError(f"{name} must work in place and return nothing, but returns {result}")
    elif not isinstance(result, numba.types.Number | numba.types.Boolean):
        raise ValueError(f"{name} must always return a number, but returns {result}")


def read_vector(y: Any, size: int, name: str) -> NDArray[np.int32]:
    values = np.asarray(y, object)
    is_whole = all(
        isinstance(v, Real | np.bool_) and abs(float(v)) < 2**31 and v % 1 == 0 for v in values.flat
    )
    if not is_whole or values.shape != (size,):
        raise ValueError(f"{name} must be {size} whole numbers, not {describe(y)}")
    return values.astype(np.int32)


def read_output(
    structure: CompiledStructure, own: Any, y: Any, shape: tuple[int, ...], name: str
) -> Ints:
    """A true output, which must be valid and have parts that exist."""
    output = read_vector(y, structure.size(shape), name)
    require(structure.is_valid(output, shape), f"{name} is not valid: {describe(y)}")
    try:
        own.count_parts(output, np.zeros(shape))
    except IndexError:
        raise ValueError(
            f"{name} takes count_parts out of the shape {shape}: {describe(y)}"
        ) from None
    return output
