"""The features that a structure in plain Python gives, as the engine reads them."""

import math
import pickle
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import joblib
import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.lanes import LANES, padded
from skstruct.compiled.random import Hash
from skstruct.linear.gradient import Gradient, add_entries
from skstruct.structures.own import Structure
from skstruct.validation import options
from skstruct.validation.checks import describe, require

_KINDS = "features must give a vector of numbers, or a dict of them"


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
                raise ValueError(f"features gave {width} numbers, but {self.width} are expected")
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
    except (TypeError, ValueError):
        raise ValueError(f"{_KINDS}, not {describe(values)}") from None
