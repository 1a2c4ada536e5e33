"""A user's functions of (x, y), applied to the engine's outputs."""

import functools
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.estimators.tagger.constraints import Function, name_of
from skstruct.validation.checks import describe
from skstruct.validation.labels import ExampleError, label_array
from skstruct.wording import counted

_KEPT_BYTES = 2**26
_BYTES_AN_ANSWER = 400  # besides its output


class Input(NamedTuple):
    number: int  # as the user counts
    x: Any


class OutputFunctions:
    """Training meets the same outputs again and again, so answers are kept."""

    def __init__(
        self,
        constraints: list[Function],
        features: list[Function],
        n_features: int,
        inputs: list[Input],
        labels: list[Any],
        max_length: int,
    ) -> None:
        self._constraints, self._features, self._n_features = constraints, features, n_features
        self._inputs, self._labels = inputs, label_array(labels)
        n_kept = _KEPT_BYTES // (_BYTES_AN_ANSWER + 4 * max_length)
        self._answer = functools.lru_cache(n_kept)(self._ask)

    def __call__(self, example: int, y: Ints) -> Floats | None:
        """The features of an output, or `None` if it breaks a constraint."""
        if len(y) == 0:
            return np.zeros(self._n_features)
        return self._answer(int(example), y.astype(np.int32, copy=False).tobytes())

    def _ask(self, example: int, output: bytes) -> Floats | None:
        y = np.frombuffer(output, np.int32)
        if self.broken(example, y) is not None:
            return None
        values = feature_values(self._features, self._inputs[example], self._labels[y])
        if len(values) != self._n_features:
            given = counted(len(values), "number")
            cause = f"output_features gave {given}, not {self._n_features} as before"
            raise ExampleError(cause, self._inputs[example].number)
        return values

    def broken(self, example: int, y: Ints) -> str | None:
        """The name of the first constraint that an output breaks."""
        given = self._inputs[example]
        for function in self._constraints:
            answer = _call(function, given, self._labels[y])
            if not isinstance(answer, bool | np.bool_):
                cause = f"must give True or False, not {describe(answer)}"
                raise ExampleError(f"the constraint {name_of(function)} {cause}", given.number)
            if not answer:
                return name_of(function)
        return None


def feature_values(functions: list[Function], given: Input, y: Any) -> Floats:
    pieces = [np.zeros(0)]
    for function in functions:
        answer = _call(function, given, y)
        values = np.asarray(answer)
        if values.dtype.kind not in "biuf" or values.ndim > 1 or not np.isfinite(values).all():
            cause = f"must give a finite number or a list of them, not {describe(answer)}"
            raise ExampleError(f"the feature {name_of(function)} {cause}", given.number)
        pieces.append(values.ravel())
    return np.concatenate(pieces)


def _call(function: Function, given: Input, y: Any) -> Any:
    try:
        return function(given.x, list(y))
    except Exception as error:
        error.add_note(f"in {name_of(function)}, on example {given.number} with labels {list(y)}")
        raise
