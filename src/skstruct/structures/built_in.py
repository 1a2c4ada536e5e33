"""Sets, trees and DAGs, in the form that their outputs take for users."""

import math
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from skstruct.compiled.arrays import Ints
from skstruct.inference.dag import Dag
from skstruct.inference.space import Space
from skstruct.inference.subset import Subset
from skstruct.inference.tree import space as tree
from skstruct.validation import options
from skstruct.validation.checks import describe, require
from skstruct.validation.labels import as_indicators, check_set_size


class BuiltIn(BaseEstimator):  # type: ignore[misc]
    """Ties a space to the form that its outputs take for users.

    It is an estimator only so that searches can set its options, as in `structure__max_parents`.
    """

    _n_axes: ClassVar[int]  # how many nodes name one element

    def _space(self, max_nodes: int, pairs: bool) -> Space:
        raise NotImplementedError

    def _size(self, n_nodes: int, name: str) -> int:
        """The size of the outputs over this many nodes; an error if there are none."""
        return n_nodes

    def _encode(self, y: Any, size: int, name: str) -> Ints:
        """Check that `y` is in the space, and give it the engine's form."""
        raise NotImplementedError

    def _decode(self, y: Ints) -> Ints:
        return y.astype(int)


@dataclass(kw_only=True, repr=False, eq=False)
class Sets(BuiltIn):
    """Subsets of n elements. `x` is (n, features), and `y` is n values of 0 or 1.

    `cardinality` is the size of every set, or `(least, most)`, where `most` may be `None`.
    """

    cardinality: int | tuple[int, int | None] | None = None

    _n_axes = 1

    def _space(self, max_nodes: int, pairs: bool) -> Space:
        least, most = options.size_range(self.cardinality)
        return Subset.create(np.ones((2, max_nodes)), least=least, most=most, pairs=pairs)

    def _size(self, n_nodes: int, name: str) -> int:
        least, _ = options.size_range(self.cardinality)
        require(n_nodes >= least, f"{name} has {n_nodes} elements, too few to choose {least}")
        return n_nodes

    def _encode(self, y: Any, size: int, name: str) -> Ints:
        chosen = as_indicators(y, name)
        require(chosen.shape == (size,), f"{name} must have a 0 or 1 for each of {size} elements")
        check_set_size(int(chosen.sum()), options.size_range(self.cardinality), name)
        return chosen


@dataclass(kw_only=True, repr=False, eq=False)
class Trees(BuiltIn):
    """Directed spanning trees over n nodes.

    `x[parent, child]` holds the features of an edge, and `y[node]` is a node's parent, or -1 for
    the root. `root` is "any"; "fixed", for node 0; or "single", for node 0 with just one child.
    """

    root: str = "any"

    _n_axes = 2
    _ROOTINGS: ClassVar = {
        "any": tree.ANY_ROOT,
        "fixed": tree.FIXED_ROOT,
        "single": tree.SINGLE_CHILD,
    }

    def _space(self, max_nodes: int, pairs: bool) -> Space:
        is_known = isinstance(self.root, str) and self.root in self._ROOTINGS
        require(is_known, f"root must be 'any', 'fixed' or 'single', not {self.root!r}")
        return tree.Tree.create(max_nodes, rooting=self._ROOTINGS[self.root], pairs=pairs)

    def _encode(self, y: Any, size: int, name: str) -> Ints:
        parents = np.asarray(y, object).tolist()
        fits = isinstance(parents, list) and len(parents) == size
        require(fits, f"{name} must give a parent for each of {size} nodes, not {describe(y)}")
        for node, parent in enumerate(parents):
            exists = isinstance(parent, Real) and parent in range(tree.NO_PARENT, size)
            require(exists, f"{name}: the parent of node {node} is {parent!r}, which is no node")
        parents = tuple(map(int, parents))
        looped = tree.first_on_cycle(parents)
        require(looped is None, f"{name} is not a tree: node {looped} is on a cycle")
        n_roots = parents.count(tree.NO_PARENT)
        require(n_roots == 1, f"{name} is not a tree: it has {n_roots} roots")
        if self.root != "any":
            require(parents[0] == tree.NO_PARENT, f"{name}: the root must be node 0")
        if self.root == "single":
            require(parents.count(0) <= 1, f"{name}: the root must have just one child")
        return np.array(parents, np.int32)


@dataclass(kw_only=True, repr=False, eq=False)
class DAGs(BuiltIn):
    """Directed acyclic graphs over n nodes, each with at most `max_parents` parents.

    `x[parent, child]` holds the features of an edge, and `y[parent, child]` is 1 for an edge. With
    `exact`, the i-th node of some order has exactly min(i − 1, `max_parents`) parents.
    """

    max_parents: int = 2
    exact: bool = False

    _n_axes = 2

    def _space(self, max_nodes: int, pairs: bool) -> Space:
        max_parents = options.count("max_parents", self.max_parents)
        is_flag = isinstance(self.exact, bool | np.bool_)
        require(is_flag, f"exact must be True or False, not {self.exact!r}")
        return Dag.create(max_nodes, max_parents=max_parents, exact=self.exact, pairs=pairs)

    def _size(self, n_nodes: int, name: str) -> int:
        return n_nodes**2

    def _encode(self, y: Any, size: int, name: str) -> Ints:
        edges, n = as_indicators(y, name), math.isqrt(size)
        require(edges.shape == (n, n), f"{name} must be an adjacency matrix of shape ({n}, {n})")
        parents = {node: np.flatnonzero(edges[:, node]).tolist() for node in range(n)}
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            raise ValueError(f"{name} has the cycle {error.args[1]}") from None
        counts = edges.sum(axis=0)
        crowded = f"node {counts.argmax()} has {counts.max()} parents"
        require(counts.max() <= self.max_parents, f"{name}: {crowded}, more than max_parents")
        if self.exact:
            expected = [min(place, self.max_parents) for place in range(n)]
            fault = f"{name}: the numbers of parents must be {expected}, in some order"
            require(sorted(counts) == expected, fault)
        return edges.ravel()

    def _decode(self, y: Ints) -> Ints:
        return y.astype(int).reshape(math.isqrt(len(y)), -1)
