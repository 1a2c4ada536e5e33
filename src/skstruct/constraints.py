"""What a `Tagger` may be told about its outputs, besides names and functions."""

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from skstruct.validation.checks import describe, require

__all__ = ["Forbid", "Restricted"]


@dataclass(frozen=True, kw_only=True)
class Forbid:
    """An entry of `Tagger(constraints=...)`.

    transitions
        Pairs `(label, next label)` that may not be neighbours.
    first, last
        Labels that may not begin a sequence, and that may not end one.
    """

    transitions: Collection[tuple[Any, Any]] = ()
    first: Collection[Any] = ()
    last: Collection[Any] = ()

    def __post_init__(self) -> None:
        for name in ("transitions", "first", "last"):
            object.__setattr__(self, name, _as_tuple(getattr(self, name), name))
        for pair in self.transitions:
            is_pair = isinstance(pair, tuple | list) and len(pair) == 2
            require(is_pair, f"transitions must be pairs of labels, not {describe(pair)}")
        object.__setattr__(self, "transitions", tuple(map(tuple, self.transitions)))


@dataclass(frozen=True)
class Restricted:
    """Stands in `X` for one input `x`, some of whose labels are known or narrowed down.

    fixed
        `{position: label}`. Positions count from 0, or back from -1.
    allowed
        `{position: labels}`.
    """

    x: Any
    _: KW_ONLY
    fixed: Mapping[int, Any] = field(default_factory=dict)
    allowed: Mapping[int, Collection[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, given in (("fixed", self.fixed), ("allowed", self.allowed)):
            fault = f"{name} must be a dict by position, not {describe(given)}"
            require(isinstance(given, Mapping), fault)
        allowed = {at: _as_tuple(labels, f"allowed[{at!r}]") for at, labels in self.allowed.items()}
        object.__setattr__(self, "allowed", allowed)


def _as_tuple(values: Any, name: str) -> tuple[Any, ...]:
    if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__iter__"):
        raise ValueError(f"{name} must be a list or a set, not {describe(values)}")
    return tuple(sorted(values, key=repr) if isinstance(values, set | frozenset) else values)
