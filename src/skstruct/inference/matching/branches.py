"""The best score of every branch of a matching's k-best search, from one table of exchanges.

Another matching differs from a best one by cycles, in which each left node takes the partner of the
next. No cycle gains, so the best matching that changes a node needs only the best cycle through it.
The Floyd-Warshall algorithm, run from the last node, gives each node's best cycle among later ones.
"""

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import kernel
from skstruct.inference.lawler import Branch
from skstruct.inference.matching.hungarian import UNMATCHED


def best_exchanges(scores: Floats, partial: bool, branch: Branch) -> Floats:
    """As `Brancher.split`, under `scores[left, right]`. `UNMATCHED` gets a last column."""
    y, table = branch.parent, np.column_stack([scores, np.zeros(len(scores))])
    held = table[np.arange(len(y)), y]
    is_free = np.ones(table.shape[1], bool)
    is_free[y], is_free[UNMATCHED] = False, partial
    gains, y = (table - held[:, None])[branch.depth :], y[branch.depth :]
    gains[np.arange(len(y)), y] = gains[0, branch.banned] = -np.inf
    # Taking a free partner leaves the cycle free to go on at any node.
    cycles = np.maximum(gains.take(y, 1), gains[:, is_free].max(1, initial=-np.inf, keepdims=True))
    _close_cycles(cycles)
    best: Floats = held.sum() + cycles.diagonal()
    return best


@kernel
def _close_cycles(gains: Floats) -> None:
    for node in range(len(gains) - 1, 0, -1):
        onward = gains[node]
        for source in range(node):
            first, known = gains[source, node], gains[source]
            for target in range(node):
                gain = first + onward[target]
                known[target] = gain if gain > known[target] else known[target]
