"""What a transducer knows besides its weights: its graphones and its templates."""

import itertools
import operator
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.compiled.lanes import LANES
from skstruct.estimators.task import Tallies, Task, passes_for
from skstruct.estimators.transducer.features import Hashing, TransducerFeatures
from skstruct.estimators.transducer.graphones import Graphones
from skstruct.estimators.transducer.symbols import UNSEEN, Strings, read_strings
from skstruct.estimators.transducer.templates import TEMPLATES, Templates, properties
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import Defaults
from skstruct.validation import options
from skstruct.validation.checks import check_same_count, check_some_examples, require
from skstruct.validation.labels import ExampleError

MAX_INPUT = 10_000  # a beam sets aside 8 kB for each symbol

_WEIGHTS_FOR_EACH_SYMBOL = 32
_LEAST_BITS, _MOST_BITS = 12, 24


@dataclass(frozen=True, kw_only=True)
class StringProblem(Problem):
    inputs: list[list[Any]]
    strings: Strings


class TrueStrings(list[list[Any]]):
    """True outputs, with the inputs that they are to be aligned to."""

    inputs: Strings


@dataclass(frozen=True)
class Transducing(Task):
    graphones: Graphones
    templates: list[str]
    bits: int  # of the index of a weight

    def __post_init__(self) -> None:
        require(options.count("bits", self.bits, least=_LEAST_BITS) <= _MOST_BITS, "too many bits")
        require(self._hashing.templates.n_unary, "there are no templates")

    @classmethod
    def learn(cls, X: Any, y: Any) -> tuple["Transducing", Problem]:
        inputs, outputs = read_strings(X, "X"), read_strings(y, "y")
        check_same_count(len(inputs), len(outputs))
        check_some_examples(len(inputs))
        require(any(inputs), "every input is empty")
        graphones, truths = Graphones.learn(inputs, outputs)
        bits = (_WEIGHTS_FOR_EACH_SYMBOL * len(truths)).bit_length()
        task = cls(graphones, list(TEMPLATES), min(max(bits, _LEAST_BITS), _MOST_BITS))
        return task, replace(task.problem(inputs), truths=truths)

    @cached_property
    def _hashing(self) -> Hashing:
        mask = np.uint64(2**self.bits - 1)
        return Hashing(Templates.create(self.templates), self.graphones.labels, mask)

    def problem(self, X: Any) -> Problem:
        inputs, alphabet = read_strings(X, "X"), self.graphones.inputs
        strings = alphabet.encode(inputs)
        for example in np.flatnonzero(strings.sizes - 1 > MAX_INPUT).tolist():
            raise ExampleError(f"its input has more than {MAX_INPUT:,} symbols", example)
        space: Any = self.graphones.space(strings)
        known = strings.symbols, properties(strings, alphabet.is_vowel)
        features: Any = TransducerFeatures(self._hashing, *known, space.choices, space.bounds)
        return StringProblem(space, features, strings.sizes, inputs=inputs, strings=strings)

    def outputs(self, decoded: Ints, sizes: Ints) -> list[list[Any]]:
        """A copy of an unseen symbol is `None` here, since only the input tells it."""
        chunks = list(map(self.graphones.written.__getitem__, decoded.tolist()))
        spans = itertools.pairwise(bounds_of(sizes).tolist())
        return [list(itertools.chain(*chunks[start:stop])) for start, stop in spans]

    def predictions(self, problem: Problem, decoded: Ints, examples: Ints | None = None) -> Any:
        assert isinstance(problem, StringProblem)
        inputs = problem.inputs if examples is None else [problem.inputs[i] for i in examples]
        self._warn_of_unseen(problem)
        return self._with_copies(inputs, super().predictions(problem, decoded, examples))

    def _with_copies(self, inputs: list[list[Any]], outputs: list[list[Any]]) -> list[list[Any]]:
        """Put the unseen symbols of each input where its output has `None`."""
        for x, y in zip(inputs, outputs, strict=True):
            if None in y:
                unseen = (symbol for symbol in x if symbol not in self.graphones.inputs.numbers)
                y[:] = [next(unseen) if symbol is None else symbol for symbol in y]
        return outputs

    def _warn_of_unseen(self, problem: StringProblem) -> None:
        """Only a copied character is unremarkable. A longer symbol may well be a tag."""
        symbols, bounds = problem.strings
        are_copied = bool(self.graphones.written[self.graphones.choices[UNSEEN, 0]])
        for place in np.flatnonzero(symbols == UNSEEN).tolist():
            example = int(np.searchsorted(bounds, place, "right")) - 1
            symbol = problem.inputs[example][place - bounds[example]]
            if not (are_copied and isinstance(symbol, str) and len(symbol) == 1):
                fate = "are copied" if are_copied else "write nothing"
                first = f"{symbol!r} in example {example}"
                warnings.warn(f"symbols unseen in training {fate}, such as {first}", stacklevel=5)
                return

    def check_truths(self, y: Any, problem: Problem) -> TrueStrings:
        assert isinstance(problem, StringProblem)
        truths = TrueStrings(read_strings(y, "y"))
        check_same_count(len(problem), len(truths))
        truths.inputs = problem.strings
        return truths

    def encode(self, truths: TrueStrings) -> tuple[Ints, Bools]:
        return self.graphones.align(truths.inputs, truths)

    def check_has_probabilities(self) -> None:
        raise ValueError(
            "a Transducer cannot sum over all its outputs, so it has no exact probabilities; "
            "use predict_top_k or predict_confidence"
        )

    def marginals(self, problem: Problem, cells: Floats, bounds: Ints) -> Any:
        self.check_has_probabilities()

    def confidences(self, problem: Problem, decoded: Ints, values: Floats) -> list[Floats]:
        """Each output symbol has that of the graphone that wrote it."""
        lengths = np.count_nonzero(self.graphones.chunks[decoded], axis=1)
        ends = bounds_of(lengths)[bounds_of(problem.sizes)[1:]]
        return np.split(values.repeat(lengths), ends)[:-1]

    def tallies(self, problem: Problem, truths: Any, predicted: Any) -> Tallies:
        assert isinstance(problem, StringProblem)
        predicted = self._with_copies(problem.inputs, predicted)
        return Tallies.of((is_right, 1) for is_right in map(operator.eq, truths, predicted))

    def defaults(self, problem: Problem) -> Defaults:
        norm = problem.features.typical_norm()
        l2 = 0.01 * norm**2 / len(problem)
        passes = passes_for(problem.sizes.sum(), scale=1600, least=6, most=30)
        return Defaults(l2, online_l2=0.0, learning_rate=0.13 / norm, passes=passes)

    def weights_shape(self) -> tuple[int, int]:
        return 2**self.bits // LANES, LANES
