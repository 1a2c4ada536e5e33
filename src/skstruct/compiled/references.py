"""Passing a large tuple by its address.

Numba passes a tuple of twenty arrays as some two hundred numbers. Where calls nest deeply, that
takes the compiler minutes. A reference is valid only until the function that made it returns.
"""

from typing import Any, Generic, NamedTuple, TypeVar

from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable

Value = TypeVar("Value")


class Reference(NamedTuple, Generic[Value]):
    """What a reference is in the interpreter. In compiled code it is a pointer."""

    value: Value


def refer(value: Value) -> Reference[Value]:
    return Reference(value)


def follow(reference: Reference[Value]) -> Value:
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
