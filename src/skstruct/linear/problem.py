"""A data set in the form that linear models work on."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.compiled.jit import for_example, kernel
from skstruct.compiled.lanes import padded, table
from skstruct.inference.batch import Batch, Examples, run
from skstruct.inference.completion import completed
from skstruct.inference.kept import cached_property
from skstruct.inference.shortlist import Shortlisted
from skstruct.inference.space import FullSpace, Space
from skstruct.inference.targets import Masks
from skstruct.linear.dense import Products
from skstruct.linear.gradient import Gradient
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.scorer import Features, Linear
from skstruct.linear.sparse_scorer import SparseLinear
from skstruct.linear.sparse_weights import COLUMN, MANY_LABELS, SparseWeights

Result = TypeVar("Result")
Text: TypeAlias = tuple[str, ...]  # the words of a sentence, or a whole document as one item

# Multiplications in a step of training. For fewer, calling BLAS costs more than it saves.
LEAST_PRODUCT = 2**19


@dataclass(frozen=True)
class Problem:
    """Validated inputs, the space of their outputs and, for training, the true outputs."""

    space: Space
    features: Features
    sizes: Ints  # of each example's output
    truths: Ints | None = None  # end to end
    importances: Floats | None = None  # of each example
    # These two are as in `Batch`.
    task_loss: Callable[[Ints, Ints], Floats] | None = None
    patience: int = 0
    free: Bools | None = None  # which weights may leave 0, if not all
    # The weights that make scores the log-probabilities of a generative model.
    estimate: Callable[["Problem"], Floats] | None = None
    texts: list[Text] | None = None  # if a network made the features, what it read
    masks: Masks | None = None  # as in `Batch`
    bias_row: int | None = None  # of the weights, if each label is taken or left by its own score

    def __len__(self) -> int:
        return len(self.sizes)

    def keys(self) -> Ints:
        """An example's key is a hash of its input, so its prediction ignores the other examples."""
        keys = np.empty(len(self), np.uint64)
        if self.texts is None:
            run(self.space, _fingerprint_all, self.features, keys)
        else:
            keys[:] = list(map(_fingerprint, self.texts))
        return keys

    @cached_property
    def batch(self) -> Batch:
        training = self.truths, self.task_loss, self.patience, self.masks
        return Batch(self.space, self.sizes, self.keys(), *training)

    def compares_parts(self) -> bool:
        """Whether confidence compares the parts of outputs, rather than their entries."""
        space: Any = self.space
        is_unique = hasattr(space, "has_unique_vectors") and space.has_unique_vectors(self.sizes)
        return hasattr(space, "parts_of") and not is_unique

    def with_targets(self, truths: Ints, masks: Masks | None) -> Self:
        """With these truths. Where they are partial, some allowed output replaces them."""
        problem = replace(self, truths=truths, masks=masks)
        if masks is None:
            return problem
        unscored = self.scorer(
            self.no_weights() if self.suits_sparse() else self.new_weights(np.float32)
        )
        return replace(problem, truths=completed(problem.batch, unscored))

    @property
    def examples(self) -> Examples:
        return self.batch.examples

    @cached_property
    def _products(self) -> Products:
        return Products(self.features)

    def scorer(self, weights: Floats | SparseWeights, examples: Ints | None = None) -> Any:
        """If it is to score just some `examples`, dense features can go through BLAS."""
        features = self.features
        if isinstance(weights, SparseWeights):
            if isinstance(features, NodeFeatures):
                return SparseLinear(features, weights.cells)
            weights = weights[:]
        if examples is None or not Products.suit(features):
            return Linear(features, weights)
        # In single precision, the rounding of BLAS would depend on the rest of the batch.
        return self._products.scorer(weights, self._products.nodes_of(examples), np.float64)

    def differentiate(
        self,
        examples: Ints,
        weights: Floats,
        gradient: Gradient,
        work: Callable[[Any, Any], Result],
    ) -> Result:
        """Call `work` with a scorer of these examples, and a `Backward` half for `gradient`."""
        if isinstance(weights, SparseWeights) or not self._pays_for_products(len(examples)):
            scorer = self.scorer(weights)
            return work(scorer, scorer.backward(gradient))
        nodes = self._products.nodes_of(examples)
        scorer = self._products.scorer(weights, nodes, weights.dtype)
        own = Gradient.create(*scorer.features.weights_shape())
        result = work(scorer, scorer.backward(own))
        self._products.pass_back(own, nodes, weights.dtype, gradient)
        return result

    def _pays_for_products(self, n_examples: int) -> bool:
        features: Any = self.features
        if not Products.suit(features):
            return False
        n_values = features.nodes.values.size * n_examples / len(self)
        return bool(n_values * padded(features.n_labels) >= LEAST_PRODUCT)

    def space_of(self, example: int) -> FullSpace:
        space: FullSpace = for_example(self.space, example)
        return space

    # A subclass whose examples are in other processes overrides the next two.

    def satisfies(self, test: Callable[["Problem"], bool]) -> bool:
        return test(self)

    def typical(self, measure: Callable[["Problem"], float]) -> float:
        return measure(self)

    def relative_importances(self) -> Floats:
        """Each example's importance, scaled to a mean of 1."""
        if self.importances is None:
            return np.ones(len(self))
        relative: Floats = self.importances / (self.importances.mean() or 1.0)
        return relative

    def typical_worst_loss(self) -> float:
        examples, some = self.examples, range(0, len(self), max(len(self) // 30, 1))
        losses = [self.space_of(i).worst_loss(examples.truths[examples.span(i)]) for i in some]
        return max(float(np.mean(losses)), 1.0)

    def free_weights(self) -> Bools:
        """Which cells of the padded table of weights are learned."""
        n_rows, width = self.features.weights_shape()
        free = np.zeros((n_rows, padded(width)), bool)
        free[:, :width] = True if self.free is None else self.free
        return free

    def new_weights(self, dtype: DTypeLike = np.float64) -> Floats:
        return table(*self.features.weights_shape(), dtype)

    def suits_sparse(self) -> bool:
        """Whether there are many labels, and `SparseWeights` could score them."""
        features = self.features
        if not isinstance(features, NodeFeatures) or features.n_labels <= MANY_LABELS:
            return False
        reads_pairs = features.is_ordered or isinstance(self.space, Shortlisted)
        needs_table = self.free is not None or self.texts is not None or Products.suit(features)
        return (reads_pairs or not features.pairs) and not needs_table

    def no_weights(self) -> SparseWeights:
        n_rows, width = self.features.weights_shape()
        nothing = np.zeros(0, COLUMN), np.zeros(0, np.float32)
        return SparseWeights.packed(np.zeros(n_rows + 1, np.int64), *nothing, width)

    def new_gradient(self) -> Gradient:
        return Gradient.create(*self.features.weights_shape())


def _fingerprint(text: Text) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(text).encode(), digest_size=8).digest())


@kernel
def _fingerprint_all(features: Features, keys: Ints) -> None:
    for example in range(len(keys)):
        keys[example] = features.fingerprint(example)
