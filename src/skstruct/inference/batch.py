"""A batch of examples as inference sees it: a space, the size of each output, and the truths."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, for_example, kernel
from skstruct.compiled.lanes import private_copy
from skstruct.compiled.random import Stream
from skstruct.inference.kept import cached_property
from skstruct.inference.scores import Backward, Scorer, Scores
from skstruct.inference.space import Space, output_type
from skstruct.inference.targets import Masks, Targets, WholeTargets

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@compiled_methods
class Examples(NamedTuple):
    """The part of a batch that kernels read. Outputs are laid end to end."""

    bounds: Ints  # (example + 1,): where each output starts
    truths: Ints  # empty in prediction
    keys: Ints  # (example,): with the seed, it picks the example's random stream

    def output_size(self, example: int) -> int:
        return int(self.bounds[example + 1] - self.bounds[example])

    def span(self, example: int) -> slice:
        return slice(self.bounds[example], self.bounds[example + 1])


@compiled_methods
class NoDistances(NamedTuple):
    """Stands in for a `Backward`, which would be a third of what a search has to compile."""

    nothing: float = 0.0

    def distance(self, example: int, space: Any, y: Ints, truth: Ints) -> float:
        return self.nothing


@compiled_methods
class Workspace(NamedTuple):
    """What each thread has for itself."""

    space: Any  # a `Space`, with whichever optional methods the kernel at hand needs
    scores: Scores
    backward: Backward | NoDistances
    random: Stream

    def reading(self, example: int, scores: Scores) -> "Workspace":
        """For one example, with the scores that the scorer returned in place of its memory."""
        return Workspace(for_example(self.space, example), scores, self.backward, self.random)


@dataclass(frozen=True)
class Batch:
    space: Space
    sizes: Ints  # (example,): the length of each output
    keys: Ints
    truths: Ints | None = None  # end to end
    # In place of the space's loss: from the truth (size,) and outputs (n, size) to losses (n,).
    task_loss: Callable[[Ints, Ints], Floats] | None = None
    # If not 0, local search stops after this many restarts in a row that find nothing better.
    patience: int = 0
    # If some targets are partial. Each of their truths is then an output that its mask allows.
    masks: Masks | None = None

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def examples(self) -> Examples:
        truths: Ints = np.array([] if self.truths is None else self.truths, output_type(self.space))
        return Examples(bounds_of(self.sizes), truths, self.keys)

    @property
    def targets(self) -> Targets:
        return WholeTargets() if self.masks is None else self.masks

    @cached_property
    def are_partial(self) -> Bools:
        """(example,)."""
        if self.masks is None:
            return np.zeros(len(self), bool)
        return self.masks.are_partial(self.examples.bounds)

    def new_workspace(self, scorer: Scorer, *, distances: bool = False) -> Workspace:
        space = private_copy(self.space)
        backward = scorer.new_backward(space) if distances else NoDistances()
        return Workspace(space, scorer.new_memory(space), backward, Stream.create())

    def scores_of(self, outputs: Ints, scorer: Scorer) -> Floats:
        """(example,): the score of one output for each example. They are given end to end."""
        scores, examples = np.empty(len(self)), self.examples._replace(truths=outputs)
        run(self.space, _score_truths, examples, scorer, self.new_workspace(scorer), scores)
        return scores


def run(
    space: Space,
    kernel: Callable[Arguments, Result],
    *given: Arguments.args,
    **named: Arguments.kwargs,
) -> Result:
    """Call a kernel that works on this space: in the interpreter, if the space is plain Python."""
    if isinstance(space, tuple):
        return kernel(*given, **named)
    with np.errstate(over="ignore"):  # hashes wrap around
        result: Result = getattr(kernel, "py_func", kernel)(*given, **named)
    return result


def extents_of(space: Space, sizes: Ints) -> Ints:
    """(example, 4): the `Extents` of each example."""
    if hasattr(space, "at"):
        rows = [space.at(example).extents(size) for example, size in enumerate(sizes.tolist())]
    else:
        rows = list(map(space.extents, sizes.tolist()))
    return np.array(rows, np.int64).reshape(-1, 4)


@kernel
def _score_truths(examples: Examples, scorer: Scorer, workspace: Workspace, into: Floats) -> None:
    scorer.score_shared(workspace.scores)
    for example in range(len(into)):
        scores = scorer.score_example(example, workspace.scores)
        truth = examples.truths[examples.span(example)]
        into[example] = for_example(workspace.space, example).score(truth, scores)
