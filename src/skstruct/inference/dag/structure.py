"""DAGs as users see them."""

import math
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.inference.dag.space import Dag
from skstruct.inference.shapes import LABELS, Axes, Shapes, read_table
from skstruct.inference.space import Space
from skstruct.inference.structure import BuiltIn
from skstruct.inference.tree.space import ROOTINGS
from skstruct.validation import options
from skstruct.validation.checks import require
from skstruct.validation.labels import as_indicators
from skstruct.wording import counted


@dataclass(kw_only=True, repr=False, eq=False)
class DAGs(BuiltIn):
    """Directed acyclic graphs over n nodes, each with at most `max_parents` parents.

    `x[parent, child]` holds the features of an edge, and `y[parent, child]` is 1 for an edge. For
    `given`, the elements are (parent, child).

    min_parents, exact
        The i-th node of some order has at least min(i − 1, `min_parents`) parents, or with `exact`,
        exactly min(i − 1, `max_parents`).
    root
        If given, every node but the root has a parent. It is "any"; "fixed", for node 0; or
        "single", for node 0 with just one child. That child is then the first of the order.
    n_labels
        If given, each edge has one of this many labels. The elements are (parent, child, label),
        and `y[parent, child]` is 1 + the label, or 0 without an edge.

    >>> DAGs(root="fixed").given([[[0, -1, 2], [0, 0, 1], [0, -3, 0]]]).argmax()[0].tolist()
    [[0, 1, 1], [0, 0, 1], [0, 0, 0]]
    """

    max_parents: int = 2
    exact: bool = False
    min_parents: int = 0
    root: str | None = None
    n_labels: int | None = None

    _part_name = "edge"

    @property
    def _axes(self) -> Axes:  # type: ignore[override]
        return ("n", "n") if self.n_labels is None else ("n", "n", LABELS)

    def _space(self, shapes: Shapes) -> Space:
        most = options.count("max_parents", self.max_parents)
        least = options.count("min_parents", self.min_parents, least=0)
        require(least <= most, f"min_parents is {least}, more than max_parents, which is {most}")
        is_flag = isinstance(self.exact, bool | np.bool_)
        require(is_flag, f"exact must be True or False, not {self.exact!r}")
        is_known = self.root is None or (isinstance(self.root, str) and self.root in ROOTINGS)
        require(is_known, f"root must be None, 'any', 'fixed' or 'single', not {self.root!r}")
        n_labels = None if self.n_labels is None else options.count("n_labels", self.n_labels)
        if n_labels and len(shapes):
            fault = (
                f"n_labels is {n_labels}, but the edges have {counted(shapes[LABELS][0], 'label')}"
            )
            require(shapes[LABELS][0] == n_labels, fault)
        return Dag.create(
            shapes.most("n"),
            max_parents=most,
            exact=self.exact,
            pairs=bool(shapes.pair_axes),
            min_parents=self._least_parents(),
            rooting=ROOTINGS.index(self.root or "any"),
            n_labels=n_labels,
        )

    def _least_parents(self) -> int:
        return max(int(self.min_parents), int(self.root is not None))

    def _output_shapes(self, shapes: Shapes) -> Ints:
        return shapes.of(("n", "n"))

    def _unflattened(self, n_entries: int) -> tuple[int, ...]:
        labels = () if self.n_labels is None else (options.count("n_labels", self.n_labels),)
        n = math.isqrt(n_entries // math.prod(labels))
        return n, n, *labels

    def _values(self, shape: tuple[int, ...]) -> range:
        return range(1 + (self.n_labels or 1))

    def _encode(self, y: Any, shape: tuple[int, ...], name: str) -> Ints:
        values, n = self._read_values(y, name), shape[0]
        fits = values.shape == (n, n) or values.size == n == 0
        require(fits, f"{name} must be an adjacency matrix of shape ({n}, {n})")
        edges = values.reshape(n, n) > 0
        parents = {node: np.flatnonzero(edges[:, node]).tolist() for node in range(n)}
        try:
            order = list(TopologicalSorter(parents).static_order())
        except CycleError as error:
            raise ValueError(f"{name} has the cycle {error.args[1]}") from None
        for node, own in parents.items():
            fault = f"{name}: node {node} has {len(own)} parents, more than max_parents"
            require(len(own) <= self.max_parents, fault)
        if self.root in ("fixed", "single") and n > 1:
            require(not parents[0], f"{name}: node 0 is the root, but has the parents {parents[0]}")
            for node in range(1, n):
                require(parents[node], f"{name}: node {node} has no parent")
        if self.root == "single" and n > 1:
            fault = f"{name}: the root must have one child, not {edges[0].sum()}"
            require(edges[0].sum() == 1, fault)
            order.remove(0)
        self._check_enough_parents({node: len(parents[node]) for node in order}, name)
        return values.ravel()

    def _read_values(self, y: Any, name: str) -> Ints:
        if self.n_labels is None:
            return as_indicators(y, name)
        values = read_table(y.toarray() if hasattr(y, "toarray") else y, name)
        for place in np.argwhere(~np.isin(values, range(self.n_labels + 1))):
            raise ValueError(
                f"{name} must hold 0 for no edge or 1 to {self.n_labels} for a label, "
                f"but has {values[*place]:g} at {place.tolist()}"
            )
        return values.astype(np.int32)

    def _check_enough_parents(self, counts: dict[int, int], name: str) -> None:
        """`counts` has each node's number of parents, in a topological order."""
        least = self.max_parents if self.exact else self._least_parents()
        expected = [min(place, least) for place in range(len(counts))]
        for (node, count), needed in zip(counts.items(), expected, strict=True):
            if count < needed and self.exact:
                raise ValueError(
                    f"{name}: the numbers of parents must be {expected}, in some order"
                )
            fault = f"{name}: node {node} has {counted(count, 'parent')}, but needs {needed}"
            require(count >= needed, fault)

    def _decode(self, y: Ints) -> Ints:
        return y.astype(int).reshape([math.isqrt(len(y))] * 2)
