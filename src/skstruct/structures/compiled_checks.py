"""Checks of a compiled structure."""

from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.random import Stream
from skstruct.inference.space import MIN_GAIN
from skstruct.structures.compiling import Random, compile_structure, read_output
from skstruct.structures.own import defines
from skstruct.structures.trials import N_DRAWS, Trial, are_close, differ, show

_MOST_ROUNDS = 2000


class CompiledTrial(Trial):
    """Its `x` is the shape of the scores."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._own = compile_structure(self.structure, len(self.x))
        self._scores = self.rng.standard_normal(self.x)

    def run(self, truth: Any) -> None:
        outputs = self.check_moves(truth)
        self.note("count_parts", len(set(map(self._score, outputs))) > 1)
        if defines(self.structure, "argmax"):
            best = np.zeros_like(outputs[0])
            self._call("argmax", best, self._scores)
            self._require_valid("argmax", best)
            self.check_best("argmax", best, self._score, outputs)

    def check_moves(self, truth: Any) -> list[Ints]:
        """All but `argmax`, which a user may knowingly approximate. Returns the outputs tried."""
        outputs, name = [], f"the output of example {self.example}"
        if truth is not None:
            outputs.append(read_output(self.structure, self._own, truth, self.x, name))
        outputs += (self._draw() for _ in range(N_DRAWS))
        self.note("draw", differ(outputs[-N_DRAWS:]))
        outputs.append(self._climb(outputs[-1].copy()))
        self.check_distortion(lambda *pair: self._call("distortion", *pair), outputs)
        if defines(self.structure, "add_cost"):
            self._check_cost(outputs[0], outputs[1:])
        return outputs

    def _call(self, method: str, *arguments: Any) -> Any:
        """Only `y` in a search, `counts`, and `scores` in `add_cost` may be written to."""
        writable = {"count_parts": 1, "add_cost": 1, "distortion": None, "begin": None}.get(
            method, 0
        )
        arrays = (item for item in enumerate(arguments) if isinstance(item[1], np.ndarray))
        before = {place: array.copy() for place, array in arrays}
        given = show(before[0])
        try:
            result = getattr(self._own, method)(*arguments)
        except (IndexError, ValueError, ZeroDivisionError) as error:
            self.require(False, method, f"failed on {given} with the shape {self.x}: {error}")
        for place in before.keys() - {writable}:
            is_intact = np.array_equal(arguments[place], before[place])
            self.require(is_intact, method, "changed an argument that it may only read")
        return result

    def _require_valid(self, method: str, y: Ints, source: Ints | None = None) -> None:
        self.require_valid(self.structure.is_valid(y, self.x), method, y, source)

    def _draw(self) -> Ints:
        seed = int(self.rng.integers(2**32))
        draws = [np.full(self.structure.size(self.x), fill, np.int32) for fill in (0, 1)]
        for y in draws:
            self._call("draw", y, self.x, Random(Stream.create(seed)))
        fault = "gave two outputs for one seed; it must overwrite all of y, and use only its rng"
        self.require(np.array_equal(draws[0], y), "draw", fault)
        self._require_valid("draw", y)
        return y

    def _score(self, y: Ints, scores: Floats | None = None) -> float:
        counts = np.zeros(self.x)
        self._call("count_parts", y, counts)
        self.require(np.isfinite(counts).all(), "count_parts", f"is not finite for {show(y)}")
        return float((counts * (self._scores if scores is None else scores)).sum())

    def _climb(self, y: Ints) -> Ints:
        self._call("begin", y, self._scores)
        for _ in range(_MOST_ROUNDS):
            before = y.copy()
            gain = self._call("improve", y, self._scores)
            self._require_valid("improve", y, before)
            change = self._score(y) - self._score(before)
            move = f"from {show(before)} to {show(y)}"
            fault = f"reported a gain of {gain:.6g} {move}, but the score changed by {change:.6g}"
            self.require(are_close(gain, change), "improve", fault)
            self.require(change > -1e-7, "improve", f"lowered the score {move}")
            if gain <= MIN_GAIN:
                break
            self.note("improve", True)
        return y

    def _check_cost(self, truth: Ints, outputs: list[Ints]) -> None:
        scale, costs = 0.5, self._scores.copy()
        self._call("add_cost", truth, costs, scale)
        costs -= self._scores
        for y in outputs:
            added = (self._score(y, costs) - self._score(truth, costs)) / scale
            distortion = self._call("distortion", truth, y)
            fault = f"charges {added:.6g} for {show(y)} against {show(truth)}"
            wrong = f"{fault}, but the distortion is {distortion:.6g}"
            self.require(are_close(added, distortion), "add_cost", wrong)
