"""The base classes of a user's own structure."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from skstruct.validation import options
from skstruct.validation.checks import require

if TYPE_CHECKING:
    from skstruct.inference.given import Scored

ROUNDING = 1e-9  # a distortion this close to 0 or 1 counts as that
_COMMON_WORDS = {"read", "parts", "moves", "parts_at", "output_features", "favour", "propose"}


class Structure:
    """A structure in plain Python, whose inputs and outputs are any objects.

    Define `features` and `distortion`, and either `draw` and `neighbours`, or `argmax`. The rest
    is optional. No method may change its arguments.
    """

    def features(self, x: Any, y: Any) -> Any:
        """The features of an output: a dense or sparse vector, or a dict from names to numbers."""
        raise NotImplementedError

    def distortion(self, y_true: Any, y: Any) -> float:
        """How wrong `y` is, from 0 to 1. Outputs at distortion 0 count as the same."""
        raise NotImplementedError

    def draw(self, x: Any, rng: np.random.Generator) -> Any:
        """A random output, taking its randomness from `rng` alone."""
        raise NotImplementedError

    def neighbours(self, x: Any, y: Any) -> Iterable[Any]:
        """The outputs that are one move from `y`. Search takes the best while that gains."""
        raise NotImplementedError

    def argmax(self, x: Any, weights: Any) -> Any:
        """The output of the highest score, in place of `draw` and `neighbours`.

        `weights` is a vector, or for named features a mapping in which any other name has 0.
        """
        raise NotImplementedError

    def augmented_argmax(self, x: Any, y_true: Any, weights: Any) -> Any:
        """Beside `argmax`: the output whose score plus distortion is highest."""
        raise NotImplementedError

    def propose(self, x: Any, weights: Any, rng: np.random.Generator) -> Any:
        """One output from a proposal distribution of your own, for `search="proposal"`."""
        raise NotImplementedError

    def outputs(self, x: Any) -> Iterable[Any]:
        """Every output, once. It allows exhaustive search and `log_probability`."""
        raise NotImplementedError

    def is_valid(self, x: Any, y: Any) -> bool:
        """Whether `y` is an output for `x`. True outputs are held to it, and so are moves."""
        return True

    def __repr__(self) -> str:
        return _signature(self)


class CompiledStructure:
    """A structure whose methods Numba compiles.

    An output `y` is a vector of 32-bit integers, and its score is the sum of the scores of its
    *parts*. One `x` is an array with a vector of features for each part, on its last axis; or a
    `Table`; or a dict of tables and of the example's other data. With a dict, `scores`, `shape`,
    `parts` and `counts` have an attribute for each table, and `self.x` has one for each other key.

    Define `draw`, `parts`, `moves` and `distortion`; the rest is optional. Methods may call each
    other, and read `self.shape` and public attributes that are numbers, arrays or tuples of them.
    Each thread has its own copy of those arrays, so they can serve as scratch memory.
    """

    n_output_features: int = 0

    def read(self, x: Any) -> Any:
        """From an input of any kind to one of the forms above. It runs in Python."""
        return x

    def draw(self, y: NDArray[np.int32], shape: Any, rng: Any) -> None:
        """Overwrite `y` with a random output for scores of this shape.

        `rng` has `random()`, `integers(low, high)` and `shuffle(vector)`, as NumPy's generators do.
        """
        raise NotImplementedError

    def parts(self, y: NDArray[np.int32], parts: Any) -> None:
        """Call `parts.add(*index)` for each part of `y`, as often as `y` has it."""
        raise NotImplementedError

    def moves(self, y: NDArray[np.int32], place: int, moves: Any) -> None:
        """Call `moves.add(places, values)` for each move to try at this place. Leave `y` as it is.

        A move means `y[places] = values`, where each is a number, a tuple or a vector. Search
        visits the places in turn, and makes the best move of each if that gains.
        """
        raise NotImplementedError

    def parts_at(self, y: NDArray[np.int32], place: int, parts: Any) -> None:
        """As `parts`, but only those that depend on `y[place]`, so that moves are scored faster.

        A move is made one place at a time, so `y` may be halfway through one.
        """
        raise NotImplementedError

    def output_features(self, y: NDArray[np.int32], features: NDArray[np.float64]) -> None:
        """Write `n_output_features` numbers that describe the whole of `y`. It needs `moves`."""
        raise NotImplementedError

    def improve(self, y: NDArray[np.int32], scores: Any) -> float:
        """In place of `moves`: make moves that raise the score, and return the gain, or else 0."""
        raise NotImplementedError

    def count_parts(self, y: NDArray[np.int32], counts: Any) -> None:
        """In place of `parts`: add how often `y` has each to `counts`, zeros shaped like scores."""
        raise NotImplementedError

    def distortion(self, y_true: NDArray[np.int32], y: NDArray[np.int32]) -> float:
        """How wrong `y` is, from 0 to 1. Outputs at distortion 0 count as the same."""
        raise NotImplementedError

    def begin(self, y: NDArray[np.int32], scores: Any) -> None:
        """Called before each local search, to set up whatever `improve` keeps up to date."""

    def add_cost(self, y_true: NDArray[np.int32], scores: Any, scale: float) -> None:
        """Raise each output's score, relative to that of `y_true`, by `scale` times its distortion.

        That is possible where the distortion is a sum over parts, and lets training use `argmax`.
        Without it, search in training is drawn to outputs whose parts differ from the true ones.
        """

    def argmax(self, y: NDArray[np.int32], scores: Any) -> None:
        """Overwrite `y` with an output of the highest score. It allows exact search."""

    def favour(self, place: int, value: int, amount: float, scores: Any) -> None:
        """Add `amount` to the score of each output with `y[place] == value`.

        It lets `improve` and `argmax` keep to a partial output. `moves` needs no such help.
        """
        raise NotImplementedError

    def propose(self, y: NDArray[np.int32], scores: Any, rng: Any) -> None:
        """Overwrite `y` from a proposal distribution of your own, for `search="proposal"`."""
        raise NotImplementedError

    def size(self, shape: Any) -> int:
        """The length of `y`: by default, of the first table's first axis. It runs in Python."""
        return int(shape[0][0] if isinstance(shape[0], tuple) else shape[0])

    def outputs(self, shape: Any) -> Iterable[Any]:
        """Every output, once. It allows exact sums and exhaustive search.

        It runs in Python, but sees only the attributes that compiled methods do.
        """
        raise NotImplementedError

    def given(self, scores: Any, *, lengths: Any = None, n_jobs: int | None = None) -> "Scored":
        """The structure under a batch of scores, which is padded on the right.

        scores
            (batch, *shape). -inf forbids a part; your methods see a large finite penalty.
        lengths
            (batch, axes): the shape of each example. (batch,) gives just the first axis.
        """
        from skstruct.structures.wrapped import given

        return given(self, scores, lengths, n_jobs)

    def is_valid(self, y: NDArray[np.int32], shape: Any) -> bool:
        """Whether `y` is an output for scores of this shape. It runs in Python."""
        return True

    def __repr__(self) -> str:
        return _signature(self)


def defines(structure: Structure | CompiledStructure, *methods: str) -> bool:
    """Whether a structure has its own version of each of these."""
    base = Structure if isinstance(structure, Structure) else CompiledStructure
    return all(_overrides(structure, base, name) for name in methods)


def _overrides(structure: object, base: type, name: str) -> bool:
    own, usual = getattr(type(structure), name), getattr(base, name)
    if own is usual or name not in _COMMON_WORDS:
        return own is not usual
    if not inspect.isfunction(own) or name in vars(structure):
        return False
    # A structure that is complete without these may use their names for helpers of its own.
    is_complete = base is CompiledStructure and defines(structure, "count_parts", "improve")  # type: ignore[arg-type]
    return not is_complete or _parameters(own) == _parameters(usual)


def _parameters(function: Any) -> tuple[str, ...]:
    return tuple(function.__code__.co_varnames[1 : function.__code__.co_argcount])


@contextmanager
def naming(structure: object, example: int) -> Iterator[None]:
    """Say, on whatever the user's code raises, which example it was given."""
    try:
        yield
    except Exception as error:
        note = f"in {type(structure).__name__}, on example {example}"
        if note not in getattr(error, "__notes__", ()):
            error.add_note(note)
        raise


def check_complete(structure: Structure | CompiledStructure) -> None:
    if isinstance(structure, CompiledStructure):
        has_features = defines(structure, "output_features")
        moves = "improve" if defines(structure, "improve") and not has_features else "moves"
        parts = "count_parts" if defines(structure, "count_parts") else "parts"
        needed = ["draw", parts, moves, "distortion"]
        if has_features:
            name = type(structure).__name__
            options.count(f"{name}.n_output_features", structure.n_output_features)
            require(not defines(structure, "argmax"), f"{name}.argmax cannot see output_features")
    elif defines(structure, "argmax"):
        needed = ["features", "distortion"]
    else:
        needed = ["features", "distortion", "draw", "neighbours"]
    if missing := [name for name in needed if not defines(structure, name)]:
        hint = " (argmax may replace draw and neighbours)" * ("neighbours" in missing)
        raise ValueError(f"{type(structure).__name__} must define {' and '.join(missing)}{hint}")


def _signature(structure: object) -> str:
    plain = bool | int | float | str
    settings = (
        f"{name}={value!r}"
        for name, value in vars(structure).items()
        if isinstance(value, plain) and not name.startswith("_")
    )
    return f"{type(structure).__name__}({', '.join(settings)})"
