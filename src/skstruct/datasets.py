"""The synthetic problems of Honorio and Jaakkola (2016, section 5), at any size.

An input switches each pair of elements (in graphs, of edges) on or off at random. Its true output
is the one whose switched-on pairs weigh most, under hidden weights. All generators take:

truth
    How the hidden weights are drawn: "uniform" on [0, 1], or standard "gaussian".
density
    The chance that a pair is switched on.
n_features
    `None` gives the paper's features: one for each pair, and none for single elements. Those are
    too many to learn at large sizes. With a number, each element has that many Gaussian features,
    and each pair that is switched on is of one of that many kinds, drawn at random.
n_restarts
    Where outputs are too many to list, the true one is the best of this many local searches.
random_state
    The seed of the weights and the inputs. Split one data set into training and test examples,
    since another seed hides other weights.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.estimators.structured.parts import BuiltInTask
from skstruct.inference.search import SEARCHES, Proposer, TooManyOutputsError, list_outputs
from skstruct.inference.structure import BuiltIn
from skstruct.linear.prediction import decode
from skstruct.structures import DAGs, Sets, Trees
from skstruct.structures.inputs import MAX_PAIRED_ELEMENTS
from skstruct.validation import options
from skstruct.validation.checks import require

__all__ = ["Synthetic", "make_dags", "make_sets", "make_trees"]

Truth: TypeAlias = Literal["uniform", "gaussian"]
Input: TypeAlias = tuple[Floats, sparse.coo_array]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Synthetic:
    """Examples for `StructuredModel(structure)`, and the hidden weights that gave their outputs."""

    X: list[Input]
    y: list[Ints]
    structure: BuiltIn
    coef: Floats  # to compare with the model's `coef_`
    pair_coef: Floats  # and with its `pair_coef_`
    is_exact: bool  # whether each `y` is sure to score highest, since all outputs were listed


def make_trees(
    n_samples: int = 100,
    *,
    n_nodes: int = 6,
    truth: Truth = "uniform",
    density: float = 0.5,
    n_features: int | None = None,
    n_restarts: int = 1000,
    random_state: Any = 0,
) -> Synthetic:
    """Directed spanning trees with any root. See `skstruct.datasets` for the options."""
    inputs = _Inputs(_edges(n_nodes), density, n_features)
    return _generate(Trees(), inputs, n_samples, truth, n_restarts, random_state)


def make_dags(
    n_samples: int = 100,
    *,
    n_nodes: int = 5,
    max_parents: int = 2,
    truth: Truth = "uniform",
    density: float = 0.5,
    n_features: int | None = None,
    n_restarts: int = 1000,
    random_state: Any = 0,
) -> Synthetic:
    """DAGs in which, in some order, the i-th node has min(i − 1, `max_parents`) parents.

    See `skstruct.datasets` for the options.
    """
    structure = DAGs(max_parents=options.count("max_parents", max_parents), exact=True)
    inputs = _Inputs(_edges(n_nodes), density, n_features)
    return _generate(structure, inputs, n_samples, truth, n_restarts, random_state)


def make_sets(
    n_samples: int = 100,
    *,
    n_elements: int = 15,
    cardinality: int = 4,
    truth: Truth = "uniform",
    density: float = 0.5,
    n_features: int | None = None,
    n_restarts: int = 1000,
    random_state: Any = 0,
) -> Synthetic:
    """Sets of `cardinality` out of `n_elements`. See `skstruct.datasets` for the options."""
    structure = Sets(cardinality=options.count("cardinality", cardinality, least=2))
    n_elements = _size("n_elements", n_elements, cardinality, MAX_PAIRED_ELEMENTS)
    inputs = _Inputs(np.ones(n_elements, bool), density, n_features)
    return _generate(structure, inputs, n_samples, truth, n_restarts, random_state)


def _size(name: str, value: Any, least: int, most: int) -> int:
    size = options.count(name, value, least=least)
    require(size <= most, f"{name} must be at most {most:,}, since every pair has a score")
    return size


def _edges(n_nodes: Any) -> Bools:
    """(parent, child): whether there can be such an edge."""
    return ~np.eye(_size("n_nodes", n_nodes, 3, math.isqrt(MAX_PAIRED_ELEMENTS)), dtype=bool)


class _Inputs:
    """The distribution of inputs over the elements that `is_possible` marks."""

    def __init__(self, is_possible: Bools, density: float, n_features: int | None) -> None:
        self._density = options.amount("density", density)
        require(self._density <= 1, f"density must be at most 1, not {density!r}")
        self._shape, self._n_elements = is_possible.shape, is_possible.size
        both = np.outer(is_possible, is_possible)
        self._pairs = np.flatnonzero(np.triu(both, k=1))
        self.n_features = 0 if n_features is None else options.count("n_features", n_features)
        self.n_pair_features = self.n_features or len(self._pairs)

    def draw(self, rng: np.random.Generator) -> Input:
        on = np.flatnonzero(rng.random(len(self._pairs)) < self._density)
        kinds = rng.integers(self.n_features, size=len(on)) if self.n_features else on
        shape = self._n_elements**2, self.n_pair_features
        pairs = sparse.coo_array((np.ones(len(on)), (self._pairs[on], kinds)), shape)
        return rng.standard_normal((*self._shape, self.n_features)), pairs


def _generate(
    structure: BuiltIn,
    inputs: _Inputs,
    n_samples: int,
    truth: str,
    n_restarts: int,
    random_state: Any,
) -> Synthetic:
    rng = np.random.default_rng(options.seed(random_state))
    n_restarts = options.count("n_restarts", n_restarts)
    task = BuiltInTask(structure, inputs.n_features, inputs.n_pair_features)
    hidden = _draw_weights(truth, task.n_features + task.n_pair_features, rng)
    seed = int(rng.integers(2**63))
    X = [inputs.draw(rng) for _ in range(options.count("n_samples", n_samples))]
    y, is_exact = _best_outputs(task, X, hidden, n_restarts, seed)
    coef, pair_coef = np.split(hidden, [task.n_features])
    return Synthetic(
        X=X, y=y, structure=structure, coef=coef, pair_coef=pair_coef, is_exact=is_exact
    )


def _draw_weights(truth: str, count: int, rng: np.random.Generator) -> Floats:
    is_known = isinstance(truth, str) and truth in ("uniform", "gaussian")
    require(is_known, f"truth must be 'uniform' or 'gaussian', not {truth!r}")
    return rng.random(count) if truth == "uniform" else rng.standard_normal(count)


def _best_outputs(
    task: BuiltInTask, X: list[Input], hidden: Floats, n_restarts: int, seed: int
) -> tuple[list[Ints], bool]:
    problem = task.problem(X)
    weights = problem.new_weights()
    weights.ravel()[: len(hidden)] = hidden
    proposer: Proposer
    try:
        proposer, is_exact = list_outputs(problem.space, problem.sizes), True
    except TooManyOutputsError:
        proposer = SEARCHES["greedy"].proposer(problem.space, problem.sizes, n_restarts)
        is_exact = False
    with Threads(1) as threads:
        decoded = decode(problem, weights, proposer, threads, seed)
    return task.outputs(decoded, problem.sizes), is_exact
