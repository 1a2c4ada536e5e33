"""A network's factors as the features of trees, and the gradient that goes back to the network.

The weights are one row of scales, which are 1 but for the Gibbs decoder's noise. Rows are numbered
as `HeadCandidates` expects: row 0 is unused, and each sentence starts with one for its root.
"""

from typing import Any, NamedTuple

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, widened
from skstruct.estimators.parser.pruning import HeadCandidates
from skstruct.estimators.parser.scorers import CachedScores, PartCache
from skstruct.inference.scores import Extents, Scores
from skstruct.inference.tree.factors import Factors
from skstruct.inference.tree.high_order import Dependency
from skstruct.inference.tree.parts import ARC, NOBODY, Part, unpacked

_NEGLIGIBLE = 1e-6  # of an arc's expected count


@compiled_methods
class ArcFactors(NamedTuple):
    factors: Factors
    bounds: Ints  # where each sentence's rows start
    slopes: Floats  # in the shape of the factors, if this is for training

    def weights_shape(self) -> tuple[int, int]:
        return 1, self.factors.values.shape[1]

    def backward(self) -> "FactorGradient":
        return FactorGradient(self)

    def score_shared(self, weights: Floats, scores: Scores) -> None:
        pass

    def score_example(self, example: int, weights: Floats, scores: Scores) -> Scores:
        start, n = self.rows(example)
        for head in range(n):
            for word in range(n):
                arc = head, word, NOBODY, NOBODY
                is_used = word > 0 and word != head
                score = self.factors.score(start, ARC, arc, weights) if is_used else 0.0
                scores.unary[0, head * n + word] = score
        return scores

    def rows(self, example: int) -> tuple[int, int]:
        """The first, and how many."""
        return widened(self.bounds[example]), self.bounds[example + 1] - self.bounds[example]


@compiled_methods
class HighOrderFactors(NamedTuple):
    arcs: ArcFactors
    candidates: HeadCandidates

    def weights_shape(self) -> tuple[int, int]:
        return self.arcs.weights_shape()

    def backward(self) -> "FactorGradient":
        return self.arcs.backward()

    def new_memory(self, space: Dependency) -> PartCache:
        return PartCache.create(space.max_nodes())

    def score_shared(self, weights: Floats, cache: PartCache) -> None:
        pass

    def score_example(self, example: int, weights: Floats, cache: PartCache) -> CachedScores:
        start, size = self.arcs.rows(example)
        cache.start(size)
        return CachedScores(self, weights, start, size, cache, cache.extra)

    def score_part(self, start: int, kind: int, words: Part, weights: Floats) -> float:
        return self.arcs.factors.score(start, kind, words, weights)

    def score_parts(self, start: int, codes: Ints, weights: Floats, cache: PartCache) -> None:
        for place in range(len(codes)):
            kind, words = unpacked(codes[place])
            cache.fresh[place] = self.score_part(start, kind, words, weights)


@compiled_methods
class FactorGradient(NamedTuple):
    """The `Backward` half of both."""

    arcs: ArcFactors

    def add_counts(self, example: int, counts: Scores, extents: Extents, amount: float) -> None:
        visitor = _FactorVisitor(self.arcs, *self.arcs.rows(example))
        for arc in range(extents[1]):
            if abs(counts.unary[0, arc]) > _NEGLIGIBLE:
                visitor.add_unary(0, arc, amount * counts.unary[0, arc])

    def add_difference(self, example: int, space: Any, y: Ints, truth: Ints, amount: float) -> None:
        visitor = _FactorVisitor(self.arcs, *self.arcs.rows(example))
        space.visit(y, truth, amount, visitor)
        space.visit(truth, y, -amount, visitor)

    def distance(self, example: int, space: Any, y: Ints, truth: Ints) -> float:
        """The number of arcs that just one of the trees has."""
        return 2.0 * float(space.loss(truth, y))


@compiled_methods
class _FactorVisitor(NamedTuple):
    arcs: ArcFactors
    start: int
    size: int

    def add_unary(self, row: int, column: int, amount: float) -> None:
        self.part(ARC, (column // self.size, column % self.size, NOBODY, NOBODY), amount)

    def add_pair(self, row: int, column: int, amount: float) -> None:
        pass

    def part(self, kind: int, words: Part, amount: float) -> float:
        self.arcs.factors.add_gradient(self.start, kind, words, amount, self.arcs.slopes)
        return 0.0
