import numpy as np
import pytest
from estimators.samples import refused
from scipy import sparse

from skstruct import StructuredModel
from skstruct.structures import Trees, possible_edges

NODES = np.random.default_rng(0).normal(size=(3, 2))
OWN = np.arange(9.0).reshape(3, 3, 1)


def test_each_edge_has_the_documented_features():
    expected = [
        [1, *a, *b, *abs(a - b), *np.outer(a, b).ravel(), *OWN[i, j]]
        for i, a in enumerate(NODES)
        for j, b in enumerate(NODES)
    ]
    for nodes in (NODES, sparse.csr_array(NODES)):
        np.testing.assert_allclose(
            possible_edges(nodes, features=OWN, products=True).toarray(), expected
        )


def test_listed_edges():
    own = possible_edges(NODES, [(2, 0), (0, 1)], [[7], [8]]).toarray()[:, 7:]
    assert {edge: list(row) for edge, row in enumerate(own) if row.any()} == {1: [1, 8], 6: [1, 7]}
    assert possible_edges(NODES, [], []).shape == (9, 8)


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ((NODES, [(0, 3)]), "edge 0 is [0, 3], but the graph has 3 nodes"),
        ((NODES, OWN), "pairs of node numbers"),
        ((NODES, [(0, 1)], [[1], [2]]), "a row for each of 1 edge"),
        ((NODES, None, OWN[1:]), "shape (3, 3, features)"),
        ((NODES * np.nan,), "node 0: feature 0 is nan"),
    ],
)
def test_faults(arguments, fault):
    with refused(fault):
        possible_edges(*arguments)


def test_a_feature_that_dwarfs_the_others_earns_a_warning():
    years = possible_edges([[2001], [2002], [2003]])
    with pytest.warns(UserWarning, match="feature 1 reaches 2e.03.*standardise"):
        StructuredModel(Trees(), max_iter=1).fit([years], [[-1, 0, 1]])
