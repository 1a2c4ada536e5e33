"""Checks of a structure in plain Python."""

import itertools
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.structures.joint_features import Columns, JointFeatures
from skstruct.structures.own import defines
from skstruct.structures.trials import N_DRAWS, Trial, differ, show

_MOST_NEIGHBOURS = 200


class PlainTrial(Trial):
    def run(self, truth: Any) -> None:
        outputs = self.check_moves(truth)
        if defines(self.structure, "argmax"):
            self._check_argmax(outputs)  # which adds some
            self.check_distortion(self.structure.distortion, [outputs[0], *outputs[-N_DRAWS:]])
        self.note("features", differ(map(self._vector, outputs)))

    def check_moves(self, truth: Any) -> list[Any]:
        """All but `argmax`, which a user may knowingly approximate. Returns the outputs tried."""
        outputs = [] if truth is None else [truth]
        is_valid = truth is None or self.structure.is_valid(self.x, truth)
        self.require(is_valid, "is_valid", f"refuses the true output {show(truth)}")
        seeds = self.rng.integers(2**32, size=N_DRAWS * defines(self.structure, "draw")).tolist()
        outputs += (draws := list(map(self._draw, seeds)))
        self.note("draw", len(set(map(repr, draws))) > 1)
        self.require(outputs, "argmax", "can be checked only with true outputs, or with draw")
        columns = Columns.learn(self.structure.features(self.x, y) for y in outputs)
        self._features = JointFeatures(self.structure, {self.example: self.x}, columns)
        for seed, y in zip(seeds, outputs[-len(seeds) :], strict=False):
            is_same = np.array_equal(self._vector(self._draw(seed)), self._vector(y))
            self.require(is_same, "draw", "gave two outputs for one seed; use only its rng")
        if defines(self.structure, "neighbours"):
            outputs += self._check_neighbours(outputs[-1])
        self.check_distortion(self.structure.distortion, outputs)
        return outputs

    def _draw(self, seed: int) -> Any:
        y = self.structure.draw(self.x, np.random.default_rng(seed))
        self.require_valid(self.structure.is_valid(self.x, y), "draw", y)
        return y

    def _vector(self, y: Any) -> Floats:
        columns, values = self._features.vector(self.example, y)
        width = self._features.columns.width
        return np.bincount(np.arange(width)[columns], values, width).astype(float)

    def _check_neighbours(self, y: Any) -> list[Any]:
        """Returns one of them, if there are any."""
        shown, before = show(y), self._vector(y)
        neighbours = self.structure.neighbours(self.x, y)
        self.require(neighbours is not None, "neighbours", "must yield outputs, but gave None")
        seen = []
        for neighbour in itertools.islice(neighbours, _MOST_NEIGHBOURS):
            is_intact = np.array_equal(self._vector(y), before)
            self.require(is_intact, "neighbours", f"changed its argument {shown}; change a copy")
            self.require_valid(
                self.structure.is_valid(self.x, neighbour), "neighbours", neighbour, y
            )
            seen.append((neighbour, self._vector(neighbour)))
        self.note("neighbours", seen)
        for neighbour, vector in seen:
            is_intact = np.array_equal(self._vector(neighbour), vector)
            self.require(is_intact, "neighbours", "changed an output after yielding it")
        return [neighbour for neighbour, _ in seen[-1:]]

    def _check_argmax(self, outputs: list[Any]) -> None:
        columns, truth = self._features.columns, outputs[0]
        weights = self.rng.standard_normal(columns.width)
        if defines(self.structure, "outputs"):
            outputs += itertools.islice(self.structure.outputs(self.x), _MOST_NEIGHBOURS)
        others = self.rng.standard_normal((N_DRAWS, columns.width))
        outputs += (self.structure.argmax(self.x, columns.for_user(other)) for other in others)

        def score(y: Any) -> float:
            return float(self._vector(y) @ weights)

        def augmented(y: Any) -> float:
            return score(y) + float(self.structure.distortion(truth, y))

        best = self.structure.argmax(self.x, columns.for_user(weights))
        self.require_valid(self.structure.is_valid(self.x, best), "argmax", best)
        self.check_best("argmax", best, score, outputs)
        if defines(self.structure, "augmented_argmax"):
            weights /= 1 + np.ptp(list(map(score, outputs)))  # so that the distortion matters
            worst = self.structure.augmented_argmax(self.x, truth, columns.for_user(weights))
            self.require_valid(self.structure.is_valid(self.x, worst), "augmented_argmax", worst)
            self.check_best("augmented_argmax", worst, augmented, [best, *outputs])
