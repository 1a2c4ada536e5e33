"""How the marginals change with the scores: the Hessian of log Z, times a direction.

That is the covariance of each part's count with the output's score under the direction. A space's
own algorithm gives it by the complex step (Squire and Trapp 1998): with a tiny imaginary part
along the direction, the imaginary part of each marginal is its derivative. Nothing is subtracted,
so it is exact to rounding, even for the marginals that are nearly 0.
"""

from typing import Any

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import for_example, kernel
from skstruct.compiled.threads import Threads
from skstruct.inference.batch import Batch, run
from skstruct.inference.candidates import CandidateSearch, Request
from skstruct.inference.marginals import add_counted, normalise
from skstruct.inference.scores import Scores
from skstruct.inference.search import Listing
from skstruct.inference.space import log_marginals
from skstruct.inference.tables import TableGradient, Tables

_STEP = 1e-20  # at most, so that its square is lost in rounding


def exact_curvature(
    batch: Batch, examples: Ints, tables: Tables, direction: Tables, threads: Threads
) -> TableGradient:
    """For examples whose space has `marginals`. The other examples get zeros."""
    largest = max(np.abs(own).max(initial=0) for own in (direction.unary, direction.pair))
    step = _STEP / (largest or 1.0)
    unary, pair = (
        tables.unary + 1j * step * direction.unary,
        tables.pair + 1j * step * direction.pair,
    )
    moved = tables._replace(unary=unary, pair=pair)
    counts: TableGradient = _complex(TableGradient.create(tables.layout))

    def work(thread: int, piece: Ints) -> None:
        memory = map(_complex, (batch.space, batch.space.new_scores(), batch.space.new_scores()))
        run(batch.space, _sum, batch.sizes, piece, moved, counts, *memory)

    threads.map(work, [own for own in np.array_split(examples, threads.count) if len(own)])
    return counts._replace(unary=counts.unary.imag / step, pair=counts.pair.imag / step)


def add_listed_curvature(
    batch: Batch,
    examples: Ints,
    tables: Tables,
    direction: Tables,
    listing: Listing,
    into: TableGradient,
    threads: Threads,
) -> None:
    """For examples whose outputs are listed."""
    first, second = (CandidateSearch(batch, listing, threads) for _ in range(2))
    pieces = first.find(examples, tables, Request(0)), second.find(examples, direction, Request(0))
    for found, along in zip(*pieces, strict=True):
        _, probabilities = normalise(-found.margins)
        changes = np.where(probabilities > 0, -along.margins, 0.0)
        changes -= (probabilities * changes).sum(axis=1, keepdims=True)
        space, counts = first.workspaces[0].space, batch.space.new_scores()
        run(space, add_counted, batch.examples, space, counts, found, probabilities * changes, into)


def _complex(value: Any) -> Any:
    """A private copy of a tuple, with complex numbers in its tables."""
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(_complex, value))
    if isinstance(value, np.ndarray) and value.flags.writeable:
        return value.astype(complex if value.dtype == float else value.dtype)
    return value


@kernel
def _sum(
    sizes: Ints,
    examples: Ints,
    tables: Tables,
    into: TableGradient,
    spaces: Any,
    scores: Scores,
    counts: Scores,
) -> None:
    for example in examples:
        space, size = for_example(spaces, example), sizes[example]
        log_marginals(space, size, tables.score_example(example, scores), counts)
        into.add_counts(example, counts, space.extents(size), 1.0)
