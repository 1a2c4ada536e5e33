"""The features of a chain's nodes, and below their weights a row for each of the whole output."""

from dataclasses import dataclass

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import kernel
from skstruct.compiled.random import Hash
from skstruct.inference.chain.reranked import RerankedScores
from skstruct.inference.scores import Scores
from skstruct.linear.gradient import Gradient
from skstruct.linear.nodes import NodeFeatures


@dataclass(frozen=True)
class OutputFeatures:
    """Plain Python, as the space is, but the loops over features stay compiled."""

    chain: NodeFeatures
    n_features: int  # each uses the first column of its row

    def weights_shape(self) -> tuple[int, int]:
        n_rows, width = self.chain.weights_shape()
        return n_rows + self.n_features, width

    def typical_norm(self) -> float:
        return self.chain.typical_norm()

    def score_shared(self, weights: Floats, scores: RerankedScores) -> None:
        first, stop = self.chain.nodes.n_columns, len(weights) - self.n_features
        scores.parts.pair[:], scores.whole = weights[first:stop], weights[stop:, 0].astype(float)

    def score_example(
        self, example: int, weights: Floats, scores: RerankedScores
    ) -> RerankedScores:
        _score(self.chain, example, weights, scores.parts)
        scores.restart(int(self.chain.bounds[example + 1] - self.chain.bounds[example]))
        return scores

    def add_unary(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        _add_unary(self.chain, int(example), row, column, float(amount), gradient)

    def add_pair(
        self, example: int, first: int, second: int, amount: float, gradient: Gradient
    ) -> None:
        self.chain.add_pair(example, first, second, amount, gradient)

    def fingerprint(self, example: int) -> Hash:
        return _fingerprint(self.chain, example)


@kernel
def _score(features: NodeFeatures, example: int, weights: Floats, scores: Scores) -> None:
    features.score_example(example, weights, scores)


@kernel
def _add_unary(
    features: NodeFeatures, example: int, row: int, column: int, amount: float, gradient: Gradient
) -> None:
    features.add_unary(example, row, column, amount, gradient)


@kernel
def _fingerprint(features: NodeFeatures, example: int) -> Hash:
    return features.fingerprint(example)
