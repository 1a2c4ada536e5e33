"""From constraints and restricted inputs to the rules of a chain; and why an output breaks them."""

import itertools
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Bools, Ints, bounds_of
from skstruct.constraints import Restricted
from skstruct.estimators.tagger.options import Constraints
from skstruct.inference.chain.constrained import Rules
from skstruct.validation.checks import as_examples, describe
from skstruct.validation.labels import ExampleError

_FIRST, _LAST = 1, 2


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
            cause = f"{describe(position)} is not a position among its {length} items"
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
    item = int(rules.bars[rules.rows, y].argmin())
    return f"{labels[y[item]]!r} is not among the labels allowed here", item
