"""Checking constraints, turning them into the rules of a chain, and saying how one is broken."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Bools, Ints, bounds_of
from skstruct.constraints import Forbid, Restricted
from skstruct.inference.chain.constrained import Rules
from skstruct.metrics.entities import OUTSIDE, may_follow, scheme_of, standard_tag
from skstruct.validation.checks import as_examples, describe, require
from skstruct.validation.labels import ExampleError
from skstruct.wording import counted

Function: TypeAlias = Callable[[Any, list[Any]], Any]

_NAMES = "bio", "iob1", "contiguous"
_FIRST, _LAST = 1, 2  # the bits that choose a row of allowed labels for an end of a sequence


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
    if "bio" in entries_of(option) and scheme_of(tags := _standard_tags("bio", labels)) == "IOB2":
        for label, tag in zip(labels, tags, strict=True):
            fault = f"constraint 'bio' forbids {label!r}, for no tag begins it"
            require(tag[0] != "I" or f"B{tag[1:]}" in tags, f"{fault}; for IOB1, use 'iob1'")


def _standard_tags(name: str, labels: list[Any]) -> list[str]:
    tags = [standard_tag(label) or "" for label in labels]
    for label, tag in zip(labels, tags, strict=True):
        fault = f"constraint {name!r} needs tags such as 'B-PER' and 'O', not {describe(label)}"
        require(tag, fault)
    return tags


def _entity_tags(name: str, labels: list[Any]) -> Neighbours:
    tags = [*_standard_tags(name, labels), OUTSIDE]
    scheme = scheme_of(tags)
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


def unwrap(X: Any) -> tuple[list[Any], dict[int, Restricted]]:
    """The bare inputs, and the restrictions by example."""
    inputs = as_examples(X, "X")
    if not any(issubclass(kind, Restricted) for kind in set(map(type, inputs))):
        return inputs, {}
    wrapped = {index: x for index, x in enumerate(inputs) if isinstance(x, Restricted)}
    return [x.x if isinstance(x, Restricted) else x for x in inputs], wrapped


def chain_rules(
    constraints: Constraints, wrapped: dict[int, Restricted], labels: list[Any], lengths: Ints
) -> Rules:
    allowed = np.ones((len(labels) + 1, len(labels) + 1), bool)
    for neighbours in constraints.neighbours:
        allowed &= neighbours.allowed
    first, last, bounds = allowed[-1, :-1], allowed[:-1, -1], bounds_of(lengths)
    choices = [np.ones(len(labels), bool), first, last, first & last]
    rows = np.zeros(bounds[-1], np.int64)
    rows[bounds[:-1][lengths > 0]] |= _FIRST
    rows[bounds[1:][lengths > 0] - 1] |= _LAST
    for example, restricted in wrapped.items():
        for item, choice in _choices(restricted, example, int(lengths[example]), labels):
            choices.append(choice & choices[rows[bounds[example] + item]])
            rows[bounds[example] + item] = len(choices) - 1
    return Rules.create(allowed[:-1, :-1], np.array(choices), rows, constraints.is_contiguous)


def _choices(
    restricted: Restricted, example: int, length: int, labels: list[Any]
) -> Iterator[tuple[int, Bools]]:
    fixed = [(position, [label]) for position, label in restricted.fixed.items()]
    for position, wanted in [*fixed, *restricted.allowed.items()]:
        if not isinstance(position, Integral) or not -length <= position < length:
            cause = f"{describe(position)} is not a position among its {counted(length, 'item')}"
            raise ExampleError(cause, example)
        item, choice = int(position) % length, np.array([label in wanted for label in labels])
        if not choice.any():
            cause = f"the model has none of the labels allowed here, {list(wanted)!r}"
            raise ExampleError(cause, example, item)
        yield item, choice


def explain(constraints: Constraints, rules: Rules, y: Ints, labels: list[Any]) -> tuple[str, int]:
    """Why an output breaks the rules of its own positions, and at which item."""
    path = [-1, *y.tolist(), -1]
    for item, (previous, label) in enumerate(itertools.pairwise(path)):
        for name, allowed in constraints.neighbours:
            if not allowed[previous, label]:
                where = "at the start" if previous < 0 else f"after {labels[previous]!r}"
                shown = f"{labels[label]!r} {where}"
                shown = f"{labels[previous]!r} at the end" if label < 0 else shown
                return f"{shown} breaks the constraint {name}", min(item, len(y) - 1)
        if constraints.is_contiguous and label != previous and label in path[1 : item + 1]:
            return f"a second segment of {labels[label]!r} breaks the constraint 'contiguous'", item
    item = int(rules.masks[rules.rows, y].argmin())
    return f"{labels[y[item]]!r} is not among the labels allowed here", item
