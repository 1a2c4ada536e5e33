"""Hashed features of every arc of a sentence, for first-order parsing and for pruning."""

import math
from typing import NamedTuple

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.lanes import LANES
from skstruct.compiled.random import Word
from skstruct.features.gradient import Gradient
from skstruct.features.syntax import Words
from skstruct.features.templates import Reader, Templates, Writer
from skstruct.spaces.scores import Scores

_NEGLIGIBLE = 1e-9  # of an arc's expected count


@compiled_methods
class ArcFeatures(NamedTuple):
    words: Words
    templates: Templates

    def weights_shape(self) -> tuple[int, int]:
        return self.templates.n_weights() // LANES, LANES

    def typical_norm(self) -> float:
        return math.sqrt(len(self.templates.salts))

    def score_shared(self, weights: Floats, scores: Scores) -> None:
        pass

    def score_example(self, example: int, weights: Floats, scores: Scores) -> Scores:
        start, n = self.words.bounds[example], self.words.size(example)
        for head in range(n):
            for word in range(n):
                score = 0.0
                if word > 0 and word != head:
                    score = self.words.arc(self.templates, start, head, word, 0, Reader(weights))
                scores.unary[0, head * n + word] = score
        return scores

    def credit_unary(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        start, n = self.words.bounds[example], self.words.size(example)
        self.words.arc(self.templates, start, column // n, column % n, 0, Writer(gradient, amount))

    def credit_pair(
        self, example: int, first: int, second: int, amount: float, gradient: Gradient
    ) -> None:
        pass

    def credit_counts(
        self, example: int, counts: Scores, amount: float, gradient: Gradient
    ) -> None:
        for arc in range(self.words.size(example) ** 2):
            if abs(counts.unary[0, arc]) > _NEGLIGIBLE:
                self.credit_unary(example, 0, arc, amount * counts.unary[0, arc], gradient)

    def fingerprint(self, example: int) -> Word:
        return self.words.keys[example]
