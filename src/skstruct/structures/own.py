"""The base classes of a user's own structure."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from skstruct.inference.given import Scored

ROUNDING = 1e-9  # a distortion this close to 0 or 1 counts as that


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

    One `x` is an array with a vector of features for each *part*, on its last axis. Methods see
    `scores`, which is `x @ weights`. An output `y` is a vector of 32-bit integers, and its score
    is the sum of the scores of its parts.

    Define `draw`, `improve`, `count_parts` and `distortion`; the rest is optional. Methods may
    call each other and read public attributes that are numbers, arrays or tuples of them. Each
    thread has its own copy of the arrays, so they can serve as scratch memory.
    """

    def draw(self, y: NDArray[np.int32], shape: tuple[int, ...], rng: Any) -> None:
        """Overwrite `y` with a random output for scores of this shape.

        `rng` has `random()`, `integers(low, high)` and `shuffle(vector)`, as NumPy's generators do.
        """
        raise NotImplementedError

    def improve(self, y: NDArray[np.int32], scores: NDArray[np.float64]) -> float:
        """Make one or more moves that raise the score of `y`, and return the gain, or else 0."""
        raise NotImplementedError

    def count_parts(self, y: NDArray[np.int32], counts: NDArray[np.float64]) -> None:
        """Add to `counts`, which are zeros shaped like the scores, how often `y` has each part."""
        raise NotImplementedError

    def distortion(self, y_true: NDArray[np.int32], y: NDArray[np.int32]) -> float:
        """How wrong `y` is, from 0 to 1. Outputs at distortion 0 count as the same."""
        raise NotImplementedError

    def begin(self, y: NDArray[np.int32], scores: NDArray[np.float64]) -> None:
        """Called before each local search, to set up whatever `improve` keeps up to date."""

    def add_cost(
        self, y_true: NDArray[np.int32], scores: NDArray[np.float64], scale: float
    ) -> None:
        """Raise each output's score, relative to that of `y_true`, by `scale` times its distortion.

        That is possible where the distortion is a sum over parts, and lets training use `argmax`.
        Without it, search in training is drawn to outputs whose parts differ from the true ones.
        """

    def argmax(self, y: NDArray[np.int32], scores: NDArray[np.float64]) -> None:
        """Overwrite `y` with an output of the highest score. It allows exact search."""

    def size(self, shape: tuple[int, ...]) -> int:
        """The length of `y` for scores of this shape. It runs in Python."""
        return shape[0]

    def outputs(self, shape: tuple[int, ...]) -> Iterable[Any]:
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
        from skstruct.structures.adapter import given

        return given(self, scores, lengths, n_jobs)

    def is_valid(self, y: NDArray[np.int32], shape: tuple[int, ...]) -> bool:
        """Whether `y` is an output for scores of this shape. It runs in Python."""
        return True

    def __repr__(self) -> str:
        return _signature(self)


def defines(structure: Structure | CompiledStructure, *methods: str) -> bool:
    """Whether a structure has its own version of each of these."""
    base = Structure if isinstance(structure, Structure) else CompiledStructure
    return all(getattr(type(structure), name) is not getattr(base, name) for name in methods)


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
        needed = ["draw", "improve", "count_parts", "distortion"]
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
