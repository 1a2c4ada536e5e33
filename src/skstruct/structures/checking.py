"""Finding the usual mistakes in a user's own structure, by trying it under random weights."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.random import Stream
from skstruct.inference.space import MIN_GAIN
from skstruct.structures.adapter import Wrapped
from skstruct.structures.compiling import Random, compile_structure, read_output
from skstruct.structures.inputs import count_axes, read_part_inputs
from skstruct.structures.own import (
    ROUNDING,
    CompiledStructure,
    Structure,
    check_complete,
    defines,
    naming,
)
from skstruct.structures.plain import Columns, JointFeatures
from skstruct.validation import options
from skstruct.validation.checks import (
    as_examples,
    check_same_count,
    check_some_examples,
    describe,
    require,
)

# Faults that no single trial can show, in the order that they cause one another.
_IF_INACTIVE = {
    "draw": "never gave two different outputs",
    "features": "never told two outputs apart; it must depend on y",
    "count_parts": "never told two outputs apart; it must depend on y",
    "distortion": "was 0 for all outputs",
    "neighbours": "never gave an output",
    "improve": "never made a move",
}
N_DRAWS = 4
_MOST_NEIGHBOURS = 200
_MOST_ROUNDS = 2000


def check_structure(
    structure: Structure | CompiledStructure,
    X: Any,
    y: Any = None,
    *,
    n_trials: int = 20,
    random_state: Any = 0,
) -> None:
    """Try a structure on some inputs, and raise a `ValueError` that shows the first fault.

    Each trial takes the next input, random weights and random outputs. It checks that draws, moves
    and the true outputs `y` pass `is_valid`, that gains and costs agree with the score, that the
    distortion is from 0 to 1, that no argument is changed, and that nothing beats `argmax`. Over
    all trials, outputs must differ and moves must be found.
    """
    if not isinstance(structure, Structure | CompiledStructure):
        raise ValueError(f"expected a Structure or a CompiledStructure, not {describe(structure)}")
    check_complete(structure)
    inputs = as_examples(X, "X")
    check_some_examples(len(inputs))
    truths = [None] * len(inputs) if y is None else as_examples(y, "y")
    check_same_count(len(inputs), len(truths))
    if isinstance(structure, CompiledStructure):
        wrapped = Wrapped(structure, count_axes(inputs[0]))
        inputs = read_part_inputs(inputs, wrapped).shapes.tuples(wrapped._axes)
    rng = np.random.default_rng(options.seed(random_state))
    kind, active = PlainTrial if isinstance(structure, Structure) else CompiledTrial, set[str]()
    for number in range(options.count("n_trials", n_trials)):
        example = number % len(inputs)
        trial = kind(structure, inputs[example], example, rng)
        with naming(structure, example):
            trial.run(truths[example])
        active |= trial.active_methods
    for method, fault in _IF_INACTIVE.items():
        is_used = hasattr(structure, method) and defines(structure, method)
        require(method in active or not is_used, f"{type(structure).__name__}.{method} {fault}")


class Trial:
    """One input, under one random set of weights."""

    def __init__(self, structure: Any, x: Any, example: int, rng: np.random.Generator) -> None:
        self.structure, self.x, self.example, self.rng = structure, x, example, rng
        self.active_methods: set[str] = set()  # the methods that were seen to do something

    def note(self, method: str, has_acted: Any) -> None:
        if has_acted:
            self.active_methods.add(method)

    def require(self, condition: Any, method: str, fault: str) -> None:
        if not condition:
            name = f"{type(self.structure).__name__}.{method}"
            raise ValueError(f"{name} {fault} (example {self.example})")

    def require_valid(self, is_valid: Any, method: str, y: Any, source: Any = None) -> None:
        origin = "" if source is None else f" from {show(source)}"
        self.require(is_valid, method, f"gave {show(y)}{origin}, which is_valid refuses")

    def check_distortion(self, function: Any, outputs: list[Any]) -> None:
        for y_true in outputs:
            for y in outputs:
                value = function(y_true, y)
                fault = f"gave {value!r} for {show(y)} against {show(y_true)}"
                is_number = isinstance(value, int | float | np.number | np.bool_)
                self.require(is_number, "distortion", f"{fault}, which is no number")
                self.require(
                    -ROUNDING <= value <= 1 + ROUNDING, "distortion", f"{fault}, outside [0, 1]"
                )
                self.require(y is not y_true or value <= ROUNDING, "distortion", f"{fault}, not 0")
                self.note("distortion", value > ROUNDING)

    def check_best(self, method: str, best: Any, score: Any, others: list[Any]) -> None:
        highest = score(best)
        fault = f"gave {show(best)}, which scores {highest:.6g}"
        for y in others:
            own = score(y)
            beaten = f"{fault}, but {show(y)} scores {own:.6g}"
            self.require(own <= highest or are_close(own, highest), method, beaten)


def differ(arrays: Iterable[Any]) -> bool:
    return len({array.tobytes() for array in arrays}) > 1


def are_close(first: float, second: float) -> bool:
    return bool(np.isclose(first, second, rtol=1e-6, atol=1e-7))


def show(y: Any) -> str:
    text = " ".join(repr(y.tolist() if isinstance(y, np.ndarray) else y).split())
    return text if len(text) <= 80 else f"{text[:77]}..."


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
        outputs.append(self._search(outputs[-1].copy()))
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

    def _search(self, y: Ints) -> Ints:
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
