"""The quantities of Honorio and Jaakkola (2016), for one model on one data set."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.guarantees import assumptions, theorems
from skstruct.guarantees.assumptions import Check, Proposal
from skstruct.guarantees.distortion import Truths
from skstruct.guarantees.seen import Seen
from skstruct.guarantees.theorems import TheoremBound
from skstruct.inference.chain.space import Chain
from skstruct.inference.search import TooManyOutputsError, output_counts
from skstruct.inference.shortlist import Shortlisted
from skstruct.inference.space import FullSpace
from skstruct.inference.subset import Subset
from skstruct.inference.tree import space as tree
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.parts import PartFeatures
from skstruct.linear.problem import Problem
from skstruct.validation import options
from skstruct.validation.options import check_delta

_DEFAULT_DRAWS = 1000
_LARGEST_T = 10_000  # the theorem asks for millions once ‖w‖ is in the hundreds


class Comparison(NamedTuple):
    """An output beside the true one. Each field has shape (examples,)."""

    margin: Floats  # m: the true output's score less the other's
    hamming: Floats  # H: the L1 distance between their feature vectors
    distortion: Floats  # d


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Analysis:
    """What an estimator's `analyze` returns.

    A `proposal` is "uniform", "greedy" or "augmented", of which `n_draws` outputs are drawn for
    each example; or "exhaustive", the uniform one computed exactly by listing every output.
    """

    _problem: Problem  # with its truths
    _truths: Truths
    _weights: Floats
    _trained_on: Seen
    _encode: Callable[[Any], Ints]  # from a user's outputs to the engine's, end to end
    _threads: Callable[[], Threads]
    _seed: int

    @property
    def n(self) -> int:
        return len(self._problem)

    @property
    def n_weights(self) -> int:
        """ℓ: the number of weights, without the cells of their table that no feature reaches."""
        features: object = self._problem.features
        if hasattr(features, "n_weights"):  # one vector, folded into a padded table
            return int(features.n_weights())
        if isinstance(features, NodeFeatures) and not features.is_ordered:
            n_pairs = features.pairs * math.comb(features.n_labels, 2)
            return int(features.nodes.n_columns * features.n_labels + n_pairs)
        return math.prod(self._problem.features.weights_shape())

    @property
    def squared_norm(self) -> float:
        return float(np.square(self._weights, dtype=float).sum())

    def compare(self, outputs: Any) -> Comparison:
        """The `margin`, `hamming` distance and `distortion` of one output for each example."""
        encoded, examples = self._encode(outputs), self._problem.examples
        margins, distances = np.zeros((2, self.n))
        with self._proposal("greedy", 1) as proposal:
            for example, candidates in enumerate(proposal.draws(self._weights)):
                y = encoded[examples.span(example)]
                candidates.outputs[0, 0, : len(y)] = y
                rows, values = proposal.difference(candidates, -np.ones((1, 1)))
                margins[example] = (values * self._weights[rows]).sum()
                distances[example] = np.abs(values).sum()
        return Comparison(margins, distances, self._truths.distortions(encoded, np.arange(self.n)))

    def theorem_1(
        self,
        proposal: str = "exhaustive",
        *,
        fixed_features: bool = False,
        delta: float = 0.05,
        n_draws: int = _DEFAULT_DRAWS,
    ) -> TheoremBound:
        """Only "exhaustive" finds the maximum that a guarantee needs.

        Give `fixed_features` if no vocabulary or scaling was learned from these examples. It is
        ignored if the model learned its features from them.
        """
        with self._proposal(proposal, n_draws) as outputs:
            return theorems.theorem_1(
                outputs.max_loss(self._weights),
                **self._sizes(),
                delta=delta,
                exact_maximum=outputs.is_exact,
                fixed_features=fixed_features and not self._features_came_from_these(),
            )

    def theorem_2(
        self, proposal: str = "greedy", *, beta: float, delta: float = 0.05, test_set: bool = False
    ) -> TheoremBound:
        """The paper's formula, with s the number of weights in use, or 3. It is no guarantee."""
        size = theorems.n_random_outputs(squared_norm=self.squared_norm, n=self.n, beta=beta)
        with self._proposal(proposal, min(max(size, 1), _LARGEST_T)) as outputs:
            empirical = outputs.max_loss(self._weights)
        bound = theorems.theorem_2(
            empirical,
            **self._sizes(),
            n_outputs=max(n for _, n in output_counts(self._problem.space, self._problem.sizes)),
            sparsity=max(int(np.count_nonzero(self._weights)), 3),
            beta=beta,
            delta=delta,
            test_set=test_set,
        )
        conditions = {
            f"T has all of its {size:,} outputs": size <= _LARGEST_T,
            "Assumption A": self.assumption_a(proposal, beta=beta, delta=delta).holds,
            "Assumption B": self.assumption_b(proposal, delta=delta).holds,
            "Assumption C": self.assumption_c(proposal, delta=delta).holds,
        }
        return replace(bound, conditions=bound.conditions | conditions)

    def assumption_a(
        self,
        proposal: str = "greedy",
        *,
        beta: float | None = None,
        delta: float = 0.05,
        n_draws: int = _DEFAULT_DRAWS,
    ) -> Check:
        """The chance that a draw has a distortion below 1 must be at most `beta`, or below 1."""
        with self._proposal(proposal, n_draws) as outputs:
            delta = check_delta(delta)
            return assumptions.check_a(outputs, self._weights, beta, delta)

    def assumption_b(
        self, proposal: str = "greedy", *, delta: float = 0.05, n_draws: int = _DEFAULT_DRAWS
    ) -> Check:
        """‖E μ(φ(x, truth) − φ(x, draw))‖₂ must be at most 1/(2√n), and ‖w‖² at most n."""
        with self._proposal(proposal, n_draws) as outputs:
            return assumptions.check_b(outputs, self._weights, check_delta(delta))

    def assumption_c(
        self, proposal: str = "greedy", *, delta: float = 0.05, n_draws: int = _DEFAULT_DRAWS
    ) -> Check:
        """The chance that rescaling the weights changes a draw must be 0.

        Draws can refute this and never prove it, so at best it is undecided.
        """
        with self._proposal(proposal, n_draws) as outputs:
            sizes = self._problem.sizes
            return assumptions.check_c(outputs, self._weights, sizes, check_delta(delta))

    def uniform_beta(self) -> float:
        """The true β of the uniform proposal: by formula if one is known, or else by listing."""
        betas = [
            _known_beta(self._problem.space_of(example), truth, self._truths.measure)
            for example, truth in enumerate(self._truths.outputs)
        ]
        known = [beta for beta in betas if beta is not None]
        if len(known) == self.n:
            return max(known)
        try:
            return self.assumption_a("exhaustive").estimate
        except TooManyOutputsError as error:
            raise ValueError(f'{error}; assumption_a("uniform") estimates β by drawing') from None

    def _features_came_from_these(self) -> bool:
        """Features of parts are used as the user gave them. All others are learned in training."""
        features: object = self._problem.features
        is_learned = not isinstance(features, PartFeatures)
        return is_learned and self._trained_on.covers(self._problem.examples.keys)

    def _sizes(self) -> dict[str, Any]:
        return {"squared_norm": self.squared_norm, "n": self.n, "n_weights": self.n_weights}

    @contextmanager
    def _proposal(self, name: str, n_draws: int) -> Iterator[Proposal]:
        n_draws, measure = options.count("n_draws", n_draws), self._truths.measure
        with self._threads() as threads:
            yield Proposal(self._problem, name, n_draws, measure, threads, self._seed)


def _known_beta(space: FullSpace, truth: Ints, measure: str) -> float | None:
    """The share of outputs whose distortion from `truth` is below 1, if a formula gives it."""
    n_outputs = space.n_outputs(len(truth))
    if measure == "binary" or n_outputs == 1:
        return 1 / n_outputs
    n_farthest = _count_farthest(space, truth)
    return None if n_farthest is None else (n_outputs - n_farthest) / n_outputs


def _count_farthest(space: object, truth: Ints) -> int | None:
    """The number of outputs at distortion 1 from `truth`."""
    size = len(truth)
    if isinstance(space, Chain):
        return int((space.n_labels() - 1) ** size)
    if isinstance(space, tree.Tree) and space.rooting == tree.ANY_ROOT:
        return int((size - 1) ** (size - 1))
    space = space.whole if isinstance(space, Shortlisted) else space
    if isinstance(space, Subset):  # none of the true elements, and as many others as fit
        n_others = size - int(truth.sum())
        n_chosen = min(n_others, space.most)
        return math.comb(n_others, n_chosen) if n_chosen >= space.least else 0
    return None
