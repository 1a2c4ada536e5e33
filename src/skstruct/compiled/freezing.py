"""What a user's function compiles to: a description to cache it under, and a copy that stays so.

Numba builds the globals that a function reads into its machine code, and with them the compiled
functions that it calls. So the description covers those, at any depth.
"""

import builtins
import dis
import functools
import hashlib
import itertools
import sys
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

# The cache already depends on the versions of these.
_LIBRARIES = sys.stdlib_module_names | {"numba", "numpy"}
_LITERALS = bool, int, float, complex, str, bytes, type(None), type(...)


class OpaqueError(Exception):
    """The code uses something whose changes could not be noticed, so it must not be cached."""


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that it names, also in the functions that it defines."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


@functools.cache
def _globals_in(code: CodeType) -> tuple[str, ...]:
    """Only these, since a script may well have a variable with the name of some attribute."""
    own = (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    inner = (_globals_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return tuple(itertools.chain(own, *inner))


def description(value: Any, names: tuple[str, ...] = (), within: tuple[Any, ...] = ()) -> Any:
    """Nested plain values, equal in any two processes where `value` compiles alike.

    `names` are the attributes that may be read of a module, and `within` is the way here.
    """
    if any(value is outer for outer in within):
        raise OpaqueError
    within = (*within, value)
    if type(value) in _LITERALS or isinstance(value, np.dtype | numba.types.Number):
        return repr(value)
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        content = hashlib.sha256(value.tobytes()).hexdigest()
        return repr(value.dtype), type(value).__name__, value.shape, value.strides, content
    if type(value) in (tuple, frozenset):
        items = [description(item, names, within) for item in value]
        return items if type(value) is tuple else sorted(map(repr, items))
    if isinstance(value, CodeType):
        arguments = value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_varnames
        steps = value.co_code, value.co_exceptiontable, value.co_names, value.co_freevars
        return arguments, steps, description(value.co_consts)
    if name := _library_name(value):
        return name
    if isinstance(value, ModuleType):
        return _of_each(_named(vars(value), names), names, within)
    if is_jitted(value) and value._can_compile and not value.locals:
        options = description(tuple(sorted(_options(value).items())))
        return options, of_function(value.py_func, within)
    raise OpaqueError  # a plain function too, since Numba may run another in its place


def of_function(function: FunctionType, within: tuple[Any, ...] = ()) -> Any:
    names = tuple(names_in(function.__code__))
    try:
        cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
    except ValueError:
        raise OpaqueError from None
    fixed = function.__code__, cells, function.__defaults__
    used = _used_globals(function) | (function.__kwdefaults__ or {})
    return description(fixed, names, within), _of_each(used, names, within)


def frozen(function: FunctionType, module: str, name: str) -> FunctionType:
    """A copy of a function that has a description, under a new name.

    It keeps the present globals, and compiles its callees anew, since those may hold older ones.
    """
    names = tuple(names_in(function.__code__))

    def copy(key: object, value: Any) -> Any:
        if is_jitted(value):
            return numba.njit(frozen(value.py_func, module, f"{name}_{key}"), **_options(value))
        if isinstance(value, ModuleType) and not _library_name(value):
            twin = ModuleType(value.__name__)
            for attribute, member in _named(vars(value), names).items():
                setattr(twin, attribute, copy(f"{key}_{attribute}", member))
            return twin
        if type(value) is tuple:
            return tuple(copy(f"{key}_{index}", item) for index, item in enumerate(value))
        return value.copy("K") if isinstance(value, np.ndarray) else value

    scope = {key: copy(key, value) for key, value in _used_globals(function).items()}
    cells = copy("cell", tuple(cell.cell_contents for cell in function.__closure__ or ()))
    closure, defaults = tuple(map(CellType, cells)), function.__defaults__
    scope |= {"__name__": module, "__builtins__": vars(builtins)}
    twin = FunctionType(function.__code__, scope, name, defaults, closure)
    twin.__qualname__, twin.__kwdefaults__ = name, function.__kwdefaults__
    return twin


def _used_globals(function: FunctionType) -> dict[str, Any]:
    return _named(function.__globals__, _globals_in(function.__code__))


def _named(scope: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: scope[name] for name in names if name in scope}


def _of_each(values: dict[str, Any], names: tuple[str, ...], within: tuple[Any, ...]) -> Any:
    return [(name, description(value, names, within)) for name, value in values.items()]


def _options(dispatcher: Any) -> dict[str, Any]:
    return {key: value for key, value in dispatcher.targetoptions.items() if key != "nopython"}


def _library_name(value: Any) -> str | None:
    """Of a module, function or class of Python, NumPy or Numba."""
    if isinstance(value, ModuleType):
        return value.__name__ if value.__name__.partition(".")[0] in _LIBRARIES else None
    name = getattr(value, "__name__", None)
    module = getattr(value, "__module__", None) or "numpy"  # a ufunc may not name its own
    is_there = isinstance(name, str) and getattr(sys.modules.get(module), name, None) is value
    return f"{module}.{name}" if is_there and module.partition(".")[0] in _LIBRARIES else None
