"""The options `constraints` and `output_features`, checked and sorted by kind."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Bools
from skstruct.constraints import Forbid
from skstruct.metrics.entities import is_tag, may_follow, scheme_of
from skstruct.validation.checks import describe, require

Function: TypeAlias = Callable[[Any, list[Any]], Any]

_NAMES = "bio", "iob1", "contiguous"


class Neighbours(NamedTuple):
    """A constraint that a first-order chain can express."""

    name: str  # as a message shows it
    allowed: Bools  # (previous, label); after the labels comes the edge of the sequence


class Constraints(NamedTuple):
    neighbours: list[Neighbours]
    is_contiguous: bool
    functions: list[Function]


def entries_of(option: Any) -> list[Any]:
    if option is None:
        return []
    return list(option) if isinstance(option, list | tuple) else [option]


def name_of(entry: Any) -> str:
    if callable(entry):
        return str(getattr(entry, "__name__", type(entry).__name__))
    return repr(entry) if isinstance(entry, str) else "Forbid(...)"


def check_constraints(option: Any) -> list[Any]:
    for entry in entries_of(option):
        if isinstance(entry, str):
            fault = f"unknown constraint {entry!r}; use 'bio', 'iob1' or 'contiguous'"
            require(entry in _NAMES, fault)
        elif not (isinstance(entry, Forbid) or callable(entry)):
            raise ValueError(
                f"a constraint must be a name, a Forbid or a function of (x, y), "
                f"not {describe(entry)}"
            )
    schemes = {entry for entry in entries_of(option) if entry in ("bio", "iob1")}
    require(len(schemes) < 2, "constraints 'bio' and 'iob1' together let no entity begin")
    return entries_of(option)


def read_constraints(option: Any, labels: list[Any]) -> Constraints:
    entries = check_constraints(option)
    neighbours = [
        _forbidden(entry, labels) if isinstance(entry, Forbid) else _entity_tags(entry, labels)
        for entry in entries
        if not callable(entry) and entry != "contiguous"
    ]
    return Constraints(neighbours, "contiguous" in entries, list(filter(callable, entries)))


def check_output_features(option: Any) -> list[Function]:
    for entry in entries_of(option):
        fault = f"output_features must be functions of (x, y), not {describe(entry)}"
        require(callable(entry), fault)
    return entries_of(option)


def check_entities_can_begin(option: Any, labels: list[Any]) -> None:
    """On a model of IOB1 tags, "bio" would quietly forbid whole types of entity."""
    if "bio" in entries_of(option) and scheme_of(labels) == "IOB2":
        for tag in labels:
            fault = f"constraint 'bio' forbids {tag!r}, for no tag begins it; for IOB1, use 'iob1'"
            require(tag[0] != "I" or f"B{tag[1:]}" in labels, fault)


def _entity_tags(name: str, labels: list[Any]) -> Neighbours:
    for label in labels:
        fault = f"constraint {name!r} needs tags such as 'B-PER' and 'O', not {describe(label)}"
        require(is_tag(label), fault)
    scheme, tags = scheme_of(labels), [*labels, "O"]
    if name == "iob1":
        require(scheme == "IOB2", f"constraint 'iob1' does not suit {scheme} tags; use 'bio'")
        scheme = "IOB1"
    allowed = np.array([[may_follow(previous, tag, scheme) for tag in tags] for previous in tags])
    hint = {"IOB2": " (IOB2; for IOB1 tags, use 'iob1')", "IOB1": ""}.get(scheme, f" ({scheme})")
    return Neighbours(f"{name!r}{hint}", allowed)


def _forbidden(forbid: Forbid, labels: list[Any]) -> Neighbours:
    """An unknown label gives only a warning, since a fold of the data may lack a rare one."""

    def places(label: Any) -> list[int]:
        if label not in labels:
            warnings.warn(f"Forbid names {label!r}, which is not a label of y", stacklevel=1)
        return [labels.index(label)] if label in labels else []

    allowed = np.ones((len(labels) + 1, len(labels) + 1), bool)
    for previous, label in forbid.transitions:
        allowed[places(previous), places(label)] = False
    for label in forbid.first:
        allowed[-1, places(label)] = False
    for label in forbid.last:
        allowed[places(label), -1] = False
    return Neighbours(name_of(forbid), allowed)
