"""Sequences as sklearn-crfsuite takes them, and the engine's problem for them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import scipy

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.inference.chain.costs import Costs
from skstruct.inference.chain.space import Chain
from skstruct.linear.attributes import Items, as_text
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.problem import Problem
from skstruct.linear.rows import Rows
from skstruct.validation.checks import as_examples, describe
from skstruct.validation.labels import distinct_labels, read_label_sequences

Sequences = list[Any]  # each a list of items or of labels, or else `Items`


def read_items(X: Any) -> Sequences:
    return [as_items(x, index) for index, x in enumerate(as_examples(X, "X"))]


def as_items(x: Any, index: int = 0) -> list[Any] | Items:
    if type(x) is list or isinstance(x, Items):
        return x
    if type(x).__name__ == "ItemSequence":  # python-crfsuite's, which cannot be iterated
        return list(x.items())
    if isinstance(x, str | bytes | Mapping) or not isinstance(x, Iterable):
        raise ValueError(f"example {index} must be a list of items, not {describe(x)}")
    return list(x)


def read_labels(y: Any, sequences: Sequences) -> Sequences:
    """Check labels against their items. As in CRFsuite, bytes and text are the same label."""
    truths = read_label_sequences(y, lengths_of(sequences))
    if any(isinstance(label, bytes | np.str_) for label in distinct_labels(truths)):
        return [list(map(_plain_label, labels)) for labels in truths]
    return truths


def _plain_label(label: Any) -> Any:
    return as_text(label) if isinstance(label, bytes | np.str_) else label


def lengths_of(sequences: Sequences) -> Ints:
    return np.array(list(map(len, sequences)), np.int64)


def chain_problem(items: scipy.sparse.csr_array, lengths: Ints, n_labels: int) -> Problem:
    """Chains of these `lengths` over `items`, of shape (all items, attributes).

    The features are used as they are: CRFsuite neither scales them nor adds any.
    """
    rows = Rows.from_matrix(items)
    if (rows.values == 1).all():
        rows = rows._replace(values=np.empty(0, np.float32))
    space = Chain.create(Costs.uniform(n_labels), int(lengths.max(initial=0)))
    return Problem(space, NodeFeatures(rows, bounds_of(lengths), n_labels), lengths)
