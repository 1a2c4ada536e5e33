"""Finding the usual mistakes in a user's own structure, by trying it under random weights."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.random import Stream
from skstruct.inference.scores import Scores
from skstruct.inference.space import MIN_GAIN
from skstruct.structures.compiling import Random
from skstruct.structures.moves import BestMoves, count_features, offer_moves
from skstruct.structures.outputs import Example
from skstruct.structures.own import (
    ROUNDING,
    CompiledStructure,
    Structure,
    check_complete,
    defines,
    naming,
)
from skstruct.structures.plain import Columns, JointFeatures
from skstruct.structures.tables import read_tables
from skstruct.structures.wrapped import make_space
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
    "parts": "never told two outputs apart; it must depend on y",
    "output_features": "never told two outputs apart; it must depend on y",
    "distortion": "was 0 for all outputs",
    "neighbours": "never gave an output",
    "moves": "never gave a move that changes y",
    "improve": "never made a move",
}
# The one argument that each method may write to.
_WRITABLE = dict.fromkeys(["draw", "propose", "improve", "argmax"], 0)
_WRITABLE |= {"count_parts": 1, "add_cost": 1, "favour": 3}
N_DRAWS = 4
_MOST_NEIGHBOURS = 200
_MOST_ROUNDS = 2000
_N_PLACES, _MOST_MOVES = 8, 25  # that a trial tries, and of each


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
        space, _ = make_space(structure, read_tables(structure, inputs).inputs)
        inputs = list(map(space.at, range(len(inputs))))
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
        if defines(self.structure, "propose"):
            columns = self._features.columns
            weights = columns.for_user(self.rng.standard_normal(columns.width))
            proposed = self.structure.propose(self.x, weights, self.rng)
            self.require_valid(self.structure.is_valid(self.x, proposed), "propose", proposed)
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
    """Its `x` is the `Adapter` of the example. Scores and counts are flat."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._example = Example(self.structure, self.x)
        self._parts = "parts" if defines(self.structure, "parts") else "count_parts"
        self.active_methods = {"parts", "count_parts"} - {self._parts}  # that one is never called

    @cached_property
    def _scores(self) -> Floats:
        return self.rng.standard_normal(int(self.x.n_cells()))

    def run(self, truth: Any) -> None:
        outputs = self.check_moves(truth)
        self.note(self._parts, differ(self._counts(y)[: self.x.n_parts] for y in outputs))
        self.note("output_features", differ(self._counts(y)[self.x.n_parts :] for y in outputs))
        if defines(self.structure, "argmax"):
            best = np.zeros_like(outputs[0])
            self._call("argmax", best, self._scores)
            self._require_valid("argmax", best)
            self.check_best("argmax", best, self._score, outputs)

    def check_shape(self) -> None:
        """That the parts of some output fit this example's tables."""
        y = np.zeros(self._example.size, np.int32)
        self._call("draw", y, self.x.shape, Random(Stream.create()))
        self._counts(y)

    def check_moves(self, truth: Any) -> list[Ints]:
        """All but `argmax`, which a user may knowingly approximate. Returns the outputs tried."""
        outputs, name = [], f"the output of example {self.example}"
        if truth is not None and not (truth := self._example.read(truth, name)).dtype.hasobject:
            outputs.append(truth)
        outputs += (self._draw("draw", self.x.shape) for _ in range(N_DRAWS))
        self.note("draw", differ(outputs[-N_DRAWS:]))
        if defines(self.structure, "propose"):
            outputs.append(self._draw("propose", self._scores))
        if defines(self.structure, "moves"):
            outputs += self._check_listed_moves(outputs[-1].copy())
        if defines(self.structure, "improve"):
            outputs.append(self._search(outputs[-1].copy()))
        self.check_distortion(lambda *pair: self._call("distortion", *pair), outputs)
        if defines(self.structure, "add_cost"):
            self._check_cost(outputs[0], outputs[1:])
        if defines(self.structure, "favour"):
            self._check_favour(outputs)
        return outputs

    def _call(self, method: str, *arguments: Any) -> Any:
        """Flat scores and counts are passed as tables."""
        before = [own.copy() if isinstance(own, np.ndarray) else own for own in arguments]
        shaped = (
            self.x.own.hook_tables(own, self.x.shape)[0] if _are_cells(own) else own
            for own in arguments
        )
        with self._blaming(method, before[0]):
            result = getattr(self.x.own, f"hook_{method}")(*shaped)
        for place, own in enumerate(arguments):
            if isinstance(own, np.ndarray) and place != _WRITABLE.get(method):
                is_intact = np.array_equal(own, before[place])
                self.require(is_intact, method, "changed an argument that it may only read")
        return result

    @contextmanager
    def _blaming(self, method: str, given: Any) -> Iterator[None]:
        try:
            yield
        except (IndexError, ValueError, ZeroDivisionError) as error:
            where = f"on {show(given)} with the shape {self._example.describe_shape()}"
            hint = "; that may be a wrong shape of x" * isinstance(error, IndexError)
            self.require(False, method, f"failed {where}: {error}{hint}")

    def _require_valid(self, method: str, y: Any, source: Ints | None = None) -> None:
        is_valid = self._example.structure.is_valid(y, self._example.shape)
        self.require_valid(is_valid, method, y, source)

    def _draw(self, method: str, argument: Any) -> Ints:
        seed = int(self.rng.integers(2**32))
        draws = [np.full(self._example.size, fill, np.int32) for fill in (0, 1)]
        for y in draws:
            self._call(method, y, argument, Random(Stream.create(seed)))
        fault = "gave two outputs for one seed; it must overwrite all of y, and use only its rng"
        self.require(np.array_equal(draws[0], y), method, fault)
        self._require_valid(method, y)
        return y

    def _counts(self, y: Ints) -> Floats:
        """Of the parts, and then the output's features."""
        space, counts = self.x, np.zeros(self.x.n_cells())
        if self._parts == "parts":
            self._call("parts", y, space.own.hook_visitor(counts, space.shape, counts, True))
        else:
            self._call("count_parts", y, counts)
        self.require(np.isfinite(counts).all(), self._parts, f"is not finite for {show(y)}")
        with self._blaming("output_features", y):
            count_features(space.own, y, counts[space.n_parts :])
        return counts

    def _score(self, y: Ints, scores: Floats | None = None) -> float:
        return float(self._counts(y) @ (self._scores if scores is None else scores))

    def _check_listed_moves(self, y: Ints) -> list[Ints]:
        """Returns the output that the last one leads to, if there is any."""
        scoring = self.x.scoring(Scores(self._scores[None], np.zeros((0, 0))))
        before, start, moved = y.copy(), self._score(y), []
        for place in self.rng.permutation(len(y))[:_N_PLACES].tolist():
            if defines(self.structure, "parts_at"):
                with self._blaming("parts_at", y):
                    scoring.around(y, place)
            with self._blaming("moves", before):
                offer_moves(scoring, y, place, best := BestMoves.create(_MOST_MOVES, len(y)))
            self.require(np.array_equal(y, before), "moves", "changed y, which it may only read")
            for move in np.flatnonzero(best.lengths).tolist():
                best.apply(move, after := y.copy())
                self._require_valid("moves", after, y)
                gain, change = best.gains[move], self._score(after) - start
                fault = (
                    f"makes the move from {show(y)} to {show(after)} gain {gain:.6g}, but the "
                    f"score changes by {change:.6g}"
                )
                method = "parts_at" if defines(self.structure, "parts_at") else "moves"
                self.require(are_close(gain, change), method, fault)
                moved = [after]
        self.note("moves", moved)
        return moved

    def _search(self, y: Ints) -> Ints:
        scores = np.where(np.arange(len(self._scores)) < self.x.n_parts, self._scores, 0.0)
        self._call("begin", y, scores)
        for _ in range(_MOST_ROUNDS):
            before = y.copy()
            gain = self._call("improve", y, scores)
            self._require_valid("improve", y, before)
            change = self._score(y, scores) - self._score(before, scores)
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

    def _check_favour(self, outputs: list[Ints]) -> None:
        place, added = int(self.rng.integers(len(first := outputs[0]))), self._scores.copy()
        self._call("favour", place, value := int(first[place]), 0.5, added)
        added -= self._scores
        for y in outputs[1:]:
            lead = self._score(first, added) - self._score(y, added)
            fault = f"of 0.5 for the value {value} at place {place} puts {show(first)} ahead of"
            is_right = are_close(lead, 0.5 * (y[place] != value))
            self.require(is_right, "favour", f"{fault} {show(y)} by {lead:.6g}")


def _are_cells(argument: Any) -> bool:
    return isinstance(argument, np.ndarray) and argument.dtype == float
