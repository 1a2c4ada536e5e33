"""A structure in plain Python, as features and a space. An output is one object and one part."""

import hashlib
import math
import pickle
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import joblib
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.lanes import LANES, padded
from skstruct.compiled.random import Hash, Stream
from skstruct.inference.k_best import Lead
from skstruct.inference.scores import Extents
from skstruct.inference.search import count_outputs
from skstruct.inference.space import MIN_GAIN, Ability
from skstruct.linear.gradient import Gradient, add_entries
from skstruct.structures.own import ROUNDING, Structure, defines, naming
from skstruct.validation import options
from skstruct.validation.checks import describe, require
from skstruct.wording import are, counted

_KINDS = "features must give a vector of numbers, or a dict of them"
_NOISE_SCALES = np.geomspace(0.05, 50, 30)  # over the mean size of a weight
Boxes = NDArray[np.object_]


class Vector(NamedTuple):
    columns: Ints | slice
    values: Floats


@dataclass(frozen=True)
class Columns:
    """Where each feature's weight is: by position, or by name."""

    width: int
    names: list[Any] | None

    def __post_init__(self) -> None:
        require(options.count("the width", self.width, least=0), "features gives no features")
        require(self.names is None or len(self._places) == self.width, "feature names repeat")

    @classmethod
    def learn(cls, samples: Iterable[Any]) -> "Columns":
        """From the first vector, or from the names in all dicts."""
        names: dict[Any, Any] = {}
        for features in samples:
            if not isinstance(features, Mapping):
                require(not names, f"{_KINDS}, but not now one and now the other")
                return cls(_as_vector(features)[1], None)
            names |= features
        return cls(len(names), list(names))

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {name: place for place, name in enumerate(self.names or [])}

    def vector(self, features: Any) -> Vector:
        """Names that training never met have no weight, and are dropped."""
        if self.names is None:
            vector, width = _as_vector(features)
            if width != self.width:
                raise ValueError(
                    f"features gave {counted(width, 'number')}, but {are(self.width)} expected"
                )
            return vector
        if not isinstance(features, Mapping):
            raise ValueError(f"features gave {describe(features)}, but a dict is expected")
        known = [name for name in features if name in self._places]
        columns = np.array([self._places[name] for name in known], np.int64)
        return Vector(columns, _as_numbers([features[name] for name in known]))

    def for_user(self, weights: Floats) -> Any:
        return weights.astype(float) if self.names is None else _Named(self._places, weights)

    def name(self, column: int) -> Any:
        return column if self.names is None else self.names[column]

    def weights_shape(self) -> tuple[int, int]:
        return padded(self.width) // LANES, LANES


@dataclass(frozen=True, eq=False)
class _Named(Mapping[Any, float]):
    places: dict[Any, int]
    weights: Floats

    def __getitem__(self, name: Any) -> float:
        return float(self.weights[self.places[name]]) if name in self.places else 0.0

    def __contains__(self, name: object) -> bool:
        return name in self.places

    def __iter__(self) -> Iterator[Any]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)


@dataclass(frozen=True)
class JointFeatures:
    """A feature map whose one part is the whole output."""

    structure: Structure
    inputs: list[Any] | dict[int, Any] = field(repr=False)  # by example
    columns: Columns = field(repr=False)

    def vector(self, example: int, y: Any) -> Vector:
        features = self.structure.features(self.inputs[example], y)
        try:
            vector = self.columns.vector(features)
            if not math.isfinite(vector.values.sum()):
                self._check_finite(vector)
        except ValueError as error:
            raise ValueError(f"example {example}, with {describe(y)}: {error}") from None
        return vector

    def _check_finite(self, vector: Vector) -> None:
        for entry in np.flatnonzero(~np.isfinite(vector.values)):
            name = self.columns.name(int(np.arange(self.columns.width)[vector.columns][entry]))
            raise ValueError(f"feature {name!r} is {vector.values[entry]}, not a finite number")

    def weights_shape(self) -> tuple[int, int]:
        return self.columns.weights_shape()

    def n_weights(self) -> int:
        return self.columns.width

    def score_shared(self, weights: Floats, scores: None) -> None:
        pass

    def score_example(self, example: int, weights: Floats, scores: None) -> "JointScores":
        return JointScores(self, int(example), weights.ravel()[: self.columns.width])

    def add_part(
        self, example: int, kind: int, output: Any, amount: float, gradient: Gradient
    ) -> None:
        columns, values = output.vector_under(self, example)
        if isinstance(columns, slice):
            columns = np.flatnonzero(values)
            values = values[columns]
        add_entries(gradient, columns // LANES, columns % LANES, amount * values)

    def fingerprint(self, example: int) -> Hash:
        """Inputs that cannot be pickled all count as the same, which only `certify` minds."""
        try:
            return np.uint64(int(joblib.hash(self.inputs[example])[:16], 16))
        except (pickle.PicklingError, AttributeError, TypeError):
            return np.uint64(0)


@dataclass
class JointScores:
    """One example under one set of weights, and the cost that search is to add."""

    features: JointFeatures
    example: int
    weights: Floats
    truth: Any = None
    cost_scale: float = 0.0
    best: Any = None  # what the structure's own argmax gave, under that cost

    def of(self, output: Any) -> float:
        columns, values = output.vector_under(self.features, self.example)
        return float(values @ self.weights[columns])


def _as_vector(features: Any) -> tuple[Vector, int]:
    """A copy, since the structure may use its array again; and its width."""
    if isinstance(features, np.ndarray | list | tuple) or not sparse.issparse(features):
        values = _as_numbers(features).ravel()
        return Vector(slice(None), values), len(values)
    width = math.prod(features.shape)
    entries = sparse.coo_array(features).reshape((1, width))
    return Vector(entries.col.astype(np.int64), _as_numbers(entries.data)), width


def _as_numbers(values: Any) -> Floats:
    try:
        if values is None:
            raise TypeError
        return np.array(values, np.float64)
    except (OverflowError, TypeError, ValueError):
        raise ValueError(f"{_KINDS}, not {describe(values)}") from None


class Box:
    """A user's output, which the engine can compare and hash whatever it is."""

    __slots__ = "_structure", "_vector", "value"

    def __init__(self, structure: Structure, value: Any) -> None:
        self._structure, self.value = structure, value
        self._vector: Vector | None = None

    def vector_under(self, features: JointFeatures, example: int) -> Vector:
        if self._vector is None:
            self._vector = features.vector(example, self.value)
        return self._vector

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Box) and distortion(self._structure, other.value, self.value) == 0

    def __int__(self) -> int:
        """A hash of the features, which have been found by the time that search asks for it."""
        assert self._vector is not None
        columns, values = self._vector
        content = values.tobytes() + (b"" if isinstance(columns, slice) else columns.tobytes())
        return int.from_bytes(hashlib.blake2b(content, digest_size=7).digest())


def distortion(structure: Structure, y_true: Any, y: Any) -> float:
    value = structure.distortion(y_true, y)
    if not isinstance(value, Real | np.bool_) or not -ROUNDING <= float(value) <= 1 + ROUNDING:
        raise ValueError(
            f"distortion must be a number from 0 to 1, but gave {describe(value)} for "
            f"{describe(y)} against {describe(y_true)}"
        )
    return 0.0 if float(value) <= ROUNDING else min(float(value), 1.0)


@dataclass(frozen=True)
class Objects:
    """Where the structure has an `argmax`, a local search is one call of that."""

    structure: Structure
    inputs: list[Any]
    example: int = 0  # the one at hand

    output_type: ClassVar = object

    def at(self, example: int) -> "Objects":
        return replace(self, example=int(example))

    @property
    def x(self) -> Any:
        return self.inputs[self.example]

    def draw(self, y: Boxes, random: Stream) -> None:
        if defines(self.structure, "draw"):
            rng = np.random.default_rng(random.below(2**53))
            with naming(self.structure, self.example):
                y[0] = Box(self.structure, self.structure.draw(self.x, rng))

    def propose(self, y: Boxes, scores: JointScores, random: Stream) -> None:
        rng = np.random.default_rng(random.below(2**53))
        weights = scores.features.columns.for_user(scores.weights)
        with naming(self.structure, self.example):
            y[0] = Box(self.structure, self.structure.propose(self.x, weights, rng))

    def begin(self, y: Boxes, scores: JointScores) -> None:
        if defines(self.structure, "argmax"):
            self.argmax(y, scores)

    def improve(self, y: Boxes, scores: JointScores) -> float:
        if defines(self.structure, "argmax"):
            return 0.0
        with naming(self.structure, self.example):
            start = best = self._score(y[0], scores)
            for value in self.structure.neighbours(self.x, y[0].value):
                neighbour = Box(self.structure, value)
                if (score := self._score(neighbour, scores)) > best + MIN_GAIN:
                    best, y[0] = score, neighbour
        return best - start

    def argmax(self, y: Boxes, scores: JointScores) -> None:
        if scores.best is None:
            # Dividing the weights gives the cost its scale.
            weights = scores.features.columns.for_user(scores.weights / (scores.cost_scale or 1))
            with naming(self.structure, self.example):
                if scores.cost_scale:
                    value = self.structure.augmented_argmax(self.x, scores.truth, weights)
                else:
                    value = self.structure.argmax(self.x, weights)
            scores.best = Box(self.structure, value)
        y[0] = scores.best

    def score(self, y: Boxes, scores: JointScores) -> float:
        with naming(self.structure, self.example):
            return self._score(y[0], scores)

    def _score(self, output: Box, scores: JointScores) -> float:
        cost = distortion(self.structure, scores.truth, output.value) if scores.cost_scale else 0.0
        return scores.of(output) + scores.cost_scale * cost

    def visit(self, y: Boxes, other: Boxes, amount: float, visitor: Any) -> None:
        visitor.part(0, y[0], amount)

    def loss(self, truth: Boxes, y: Boxes) -> float:
        return distortion(self.structure, truth[0].value, y[0].value)

    def worst_loss(self, truth: Boxes) -> float:
        return 1.0

    def add_cost(self, truth: Boxes, scores: JointScores, scale: float) -> None:
        scores.truth, scores.best = truth[0].value, None
        scores.cost_scale += scale

    def extents(self, size: int) -> Extents:
        return 0, 0, 0, 0

    def abilities(self) -> Ability:
        has_argmax = defines(self.structure, "argmax")
        able = {
            Ability.DRAW: defines(self.structure, "draw"),
            Ability.COST: not has_argmax or defines(self.structure, "augmented_argmax"),
            Ability.LIST: defines(self.structure, "outputs"),
            Ability.ARGMAX: has_argmax,
            Ability.PROPOSE: defines(self.structure, "propose"),
        }
        return Ability(sum(ability.value for ability, has in able.items() if has))

    def new_scores(self) -> None:
        pass

    def alternatives(
        self, lead: Lead, scores: JointScores, relaxed: JointScores, is_exact: bool
    ) -> Iterator[Lead]:
        """The neighbours, or else the best outputs under more and more noise in the weights."""
        with naming(self.structure, self.example):
            if defines(self.structure, "neighbours"):
                values = self.structure.neighbours(self.x, lead.y[0].value)
            else:
                rng = np.random.default_rng(int(lead.y[0]))
                scales = _NOISE_SCALES * (np.abs(scores.weights).mean() or 1.0)
                noisy = (rng.normal(scores.weights, scale) for scale in scales)
                given = map(scores.features.columns.for_user, noisy)
                values = (self.structure.argmax(self.x, weights) for weights in given)
            boxes = (Box(self.structure, value) for value in values)
            leads = [Lead(scores.of(box), np.array([box], object)) for box in boxes]
        return iter(sorted(leads, key=lambda own: -own.score))

    def outputs(self, size: int) -> Iterator[tuple[Box]]:
        return ((Box(self.structure, value),) for value in self.structure.outputs(self.x))

    def n_outputs(self, size: int) -> float:
        require(defines(self.structure, "outputs"), "the structure does not list its outputs")
        return count_outputs(self.structure.outputs(self.x))
