"""The adaptive rule for restarts. Saved models depend on it.

On a large example, a restart wins in some places and loses in others, so the best of many is hardly
better than one. There the search starts from the space's guess if it has one, and stops when
restarts no longer gain.
"""

from skstruct.inference.search import DRAWN, GUESSED, LocalSearch, Proposer
from skstruct.inference.space import Space

_SMALL = 200  # unary scores. Up to here, every restart is made


def adaptive(proposer: Proposer, space: Space) -> Proposer:
    """A local search with at most as many restarts. Any other search stays as it is."""
    if not isinstance(proposer, LocalSearch) or proposer.max_rounds == 0:
        return proposer
    first, patience = (GUESSED, 0) if hasattr(space, "guess") else (DRAWN, proposer.restarts // 5)
    return proposer._replace(first=first, small=_SMALL, least_patience=patience)
