"""The decorators that compile the package, and how compiled functions call each other.

Compiled code here allocates nothing: Python hands it every buffer. That lets Numba leave out
reference counting, whose atomic operations would cost more than a step of local search. It also
means that a function may pass a slice of an array on but not return one. With
`NUMBA_DISABLE_JIT=1` the same source runs in the interpreter.
"""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.typing import templates
from numba.extending import lower_builtin, overload, register_jitable, type_callable

from skstruct.compiled.cache import KernelCache, read_sources
from skstruct.compiled.pipeline import CalleeCompiler, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)
Value = TypeVar("Value")

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_CALLEE_OPTIONS = {**OPTIONS, "pipeline_class": CalleeCompiler}

_methods: dict[tuple[type, str], Callable[..., Any]] = {}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    read_sources(function.__module__)
    compiled = numba.njit(function, nogil=True, pipeline_class=KernelCompiler, **OPTIONS)
    return cast(Function, cache_on_disk(compiled))


def cache_on_disk(dispatcher: Any) -> Any:
    """Give what `numba.njit` made our cache, which decides what it can keep."""
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = KernelCache(dispatcher, _methods)
    return dispatcher


def inline(function: Function) -> Function:
    """Let compiled code call a function. Called from Python, it stays plain Python."""
    return cast(Function, register_jitable(forceinline=True, **_CALLEE_OPTIONS)(function))


def outline(function: Function) -> Function:
    """As `inline`, but compiled once and not into each caller: for long functions called rarely."""
    return cast(Function, register_jitable(forceinline=False, **_CALLEE_OPTIONS)(function))


def compiled_methods(cls: Class) -> Class:
    """Let compiled code call the methods of a `NamedTuple`.

    A method is compiled when a kernel first calls it, so the others may use any Python.
    """
    read_sources(cls.__module__)
    for name, member in vars(cls).items():
        is_generated = name.startswith("__") or name in ("_asdict", "_replace")
        if isinstance(member, FunctionType) and not is_generated:
            register_method(cls, name, inline(member))
    return cls


def register_method(cls: type, name: str, compiled: Callable[..., Any]) -> None:
    """Make `value.name(...)` call `compiled` in compiled code, for values of this class."""
    _methods[cls, name] = compiled


def _callee(context: Any, owner: Any, name: str) -> Any:
    return context.resolve_value_type(_methods[owner.instance_class, name])


@templates.infer_getattr
class _MethodLookup(templates.AttributeTemplate):  # type: ignore[misc]
    """Types `value.method(...)` as a call of the class's function with `value` first."""

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        if (owner.instance_class, name) not in _methods:
            return None
        return types.BoundFunction(_call_template(name), owner)


@functools.cache
def _call_template(name: str) -> type:
    class Call(templates.AbstractTemplate):  # type: ignore[misc]
        key = (_MethodLookup, name)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            callee = _callee(self.context, self.this, name)
            return callee.get_call_type(self.context, (self.this, *arguments), keywords).as_method()

    @lower_builtin(Call.key, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = _callee(context.typing_context, signature.args[0], name)
        signature = callee.get_call_type(context.typing_context, signature.args, {})
        call = context.get_function(callee, signature)
        context.add_linking_libs(getattr(call, "libs", ()))
        return call(builder, arguments)

    return Call


def optional_method(name: str) -> Callable[[Function], Function]:
    """Call the first argument's method of this name if it has one, else the decorated function."""

    def decorate(default: Function) -> Function:
        compiled = inline(default)

        def call(owner: Any, *arguments: Any) -> Any:
            method = getattr(owner, name, None)
            return default(owner, *arguments) if method is None else method(*arguments)

        @overload(call, jit_options={**_CALLEE_OPTIONS, "forceinline": True}, strict=False)  # type: ignore[untyped-decorator]
        def choose(owner: Any, *arguments: Any) -> Any:
            chosen = _methods.get((owner.instance_class, name), compiled)
            if isinstance(chosen, FunctionType):  # a user's method is already compiled
                return chosen
            return lambda owner, *arguments: chosen(owner, *arguments)

        return cast(Function, call)

    return decorate


@optional_method("at")
def for_example(piece: Any, example: int) -> Any:
    """`piece.at(example)`, or else the piece itself, which is then the same for every example."""
    return piece


@inline
def widened(number: Any) -> int:
    """The number as an int64. In compiled code `int(number)` keeps a narrow or unsigned type."""
    return np.int64(number)  # type: ignore[return-value]


class Reference(NamedTuple, Generic[Value]):
    """What a reference is in the interpreter. In compiled code it is a pointer."""

    value: Value


def refer(value: Value) -> Reference[Value]:
    """The address of a large tuple, valid only until the calling function returns.

    Numba passes a tuple of twenty arrays as some two hundred numbers. Where calls nest deeply, that
    takes the compiler minutes.
    """
    return Reference(value)


def follow(reference: Reference[Value]) -> Value:
    """The value that `refer` was given."""
    return reference.value


type_callable(refer)(lambda context: lambda value: types.CPointer(value))
type_callable(follow)(lambda context: lambda reference: reference.dtype)


@lower_builtin(refer, types.Any)  # type: ignore[untyped-decorator]
def _refer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = cgutils.alloca_once(builder, context.get_data_type(signature.args[0]))
    context.pack_value(builder, signature.args[0], arguments[0], address)
    return address


@lower_builtin(follow, types.CPointer)  # type: ignore[untyped-decorator]
def _follow(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.unpack_value(builder, signature.return_type, arguments[0])
