"""The decorators that compile the package.

Compiled code here allocates nothing: Python hands it every buffer. That lets Numba leave out
reference counting, whose atomic operations would otherwise cost more than a move does. It also
means that a function may pass a slice of an array on but not return one. With
`NUMBA_DISABLE_JIT=1` the same source runs in the interpreter.
"""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import types
from numba.core.typing import templates
from numba.extending import lower_builtin, overload, register_jitable

from skstruct.compiled.cache import KernelCache, read_sources
from skstruct.compiled.linking import LinkOnlyCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_CALLEE_OPTIONS = {**OPTIONS, "pipeline_class": LinkOnlyCompiler}

_methods: dict[tuple[type, str], Callable[..., Any]] = {}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    read_sources(function.__module__)
    dispatcher = numba.njit(function, nogil=True, **OPTIONS)
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = KernelCache(function, _methods)
    return cast(Function, dispatcher)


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
    """The decorated function stands in where its first argument has no method of this name."""

    def decorate(default: Function) -> Function:
        compiled = inline(default)

        def call(owner: Any, *arguments: Any) -> Any:
            method = getattr(owner, name, None)
            return default(owner, *arguments) if method is None else method(*arguments)

        @overload(call, jit_options={**_CALLEE_OPTIONS, "forceinline": True}, strict=False)  # type: ignore[untyped-decorator]
        def choose(owner: Any, *arguments: Any) -> Any:
            chosen = _methods.get((owner.instance_class, name), compiled)
            return lambda owner, *arguments: chosen(owner, *arguments)

        return cast(Function, call)

    return decorate


@optional_method("at")
def for_example(piece: Any, example: int) -> Any:
    """`piece.at(example)`, or else the piece itself, which is then the same for every example."""
    return piece


@inline
def widened(number: Any) -> int:
    """A 64-bit integer: compiled, `int` keeps a narrow or unsigned type, which mixes badly."""
    return np.int64(number)  # type: ignore[return-value]
