import numpy as np
import pytest
from estimators.planted import candidates, plant
from estimators.samples import as_lists, refused, weights
from scipy import sparse

from skstruct import StructuredModel
from skstruct.structures import DAGs, Sets, Trees

STRUCTURES = [
    Sets(),
    Sets(cardinality=2),
    Sets(cardinality=(1, 2)),
    Trees(),
    Trees(root="fixed"),
    Trees(root="single"),
    DAGs(max_parents=1),
    DAGs(),
    DAGs(exact=True),
]
each_structure = pytest.mark.parametrize("structure", STRUCTURES, ids=repr)


def features(structure, n):
    return np.ones((n, 2) if isinstance(structure, Sets) else (n, n, 2))


@each_structure
@pytest.mark.parametrize("pairs", [False, True])
def test_a_planted_model_is_recovered(structure, pairs):
    X, y, planted = plant(structure, [3, 4] * 100, pairs=pairs)
    model = StructuredModel(structure).fit(X[:150], y[:150])
    learned = weights(model)
    assert learned @ planted / np.linalg.norm(learned) / np.linalg.norm(planted) > 0.98
    assert np.mean(list(map(np.array_equal, model.predict(X[150:]), y[150:]))) >= 0.8


@each_structure
def test_predictions_are_valid_at_sizes_that_training_lacked(structure):
    model = StructuredModel(structure).fit(*plant(structure, [3] * 10, pairs=True)[:2])
    model.set_params(predict_search="uniform", predict_restarts=1)
    for n in (2, 4):
        X, *_ = plant(structure, [n] * 20, pairs=True)
        valid = as_lists(candidates(structure, n)[0])
        assert all(y in valid for y in as_lists(model.predict(X)))


@pytest.mark.parametrize(("structure", "only"), [(Trees(root="single"), [-1]), (DAGs(), [[0]])])
def test_a_graph_of_one_node(structure, only):
    X = [features(structure, 1)]
    assert as_lists(StructuredModel(structure).fit(X, [only]).predict(X)) == [only]


def test_one_child_of_the_root_however_the_scores_favour_two():
    path, fork = np.zeros((2, 3, 3, 1))
    path[0, 1] = path[1, 2] = 1
    fork[0, 1], fork[0, 2] = 9, 8
    for root, expected in (("fixed", [-1, 0, 0]), ("single", [-1, 0, 1])):
        model = StructuredModel(Trees(root=root)).fit([path], [[-1, 0, 1]])
        assert as_lists(model.predict([fork])) == [expected]


def test_score_is_one_less_the_share_that_differs():
    x = np.array([[1], [1], [-1], [-1]])
    model = StructuredModel(Sets()).fit([x], [[1, 1, 0, 0]])
    assert model.score([x, x], [[1, 1, 0, 0], [1, 0, 0, 0]]) == (1 + 3 / 4) / 2


def test_edges_and_pairs_may_be_flat_and_sparse():
    X, y, _ = plant(Trees(), [3, 4] * 5, pairs=True)
    flat = [tuple(sparse.csr_array(part.reshape(-1, part.shape[-1])) for part in x) for x in X]
    model = StructuredModel(Trees())
    assert weights(model.fit(flat, y)) == weights(model.fit(X, y))


@pytest.mark.parametrize(
    ("structure", "output", "fault"),
    [
        (Sets(), [1, 0], "for each of 3 elements"),
        (Sets(), [0, 2, 0], "only 0 and 1"),
        (Sets(), {0, 1}, "array of 0 and 1"),
        (Sets(cardinality=2), [1, 0, 0], "at least 2"),
        (Sets(cardinality=(1, 2)), [1, 1, 1], "at most 2"),
        (Trees(), [-1, 0], "for each of 3 nodes"),
        (Trees(), 0, "for each of 3 nodes"),
        (Trees(), [-1, 0, 3], "node 2 is 3, which is no node"),
        (Trees(), [-1, 0, -2], "node 2 is -2, which is no node"),
        (Trees(), [-1, 0, 0.5], "node 2 is 0.5, which is no node"),
        (Trees(), [None, 0, "a"], "at place 2"),
        (Trees(), [-1, 0, np.array([0, 1])], "which is no node"),
        (Trees(), [-1, 2, 1], "cycle"),
        (Trees(), [-1, 1, 0], "node 1 is on a cycle"),
        (Trees(), [-1, -1, 0], "2 roots"),
        (Trees(root="fixed"), [1, -1, 1], "root must be node 0"),
        (Trees(root="single"), [-1, 0, 0], "just one child"),
        (DAGs(), np.zeros((4, 4)), "shape (3, 3)"),
        (DAGs(), np.eye(3), "cycle"),
        (DAGs(), np.roll(np.eye(3), 1, axis=1), "cycle"),
        (DAGs(max_parents=1), np.triu(np.ones((3, 3)), 1), "node 2 has 2 parents"),
        (DAGs(exact=True), np.zeros((3, 3)), "must be [0, 1, 2]"),
    ],
)
def test_an_invalid_output_is_refused(structure, output, fault):
    X, valid = [features(structure, 3)] * 2, candidates(structure, 3)[0][0]
    model = StructuredModel(structure).fit(X, [valid, valid])
    for method in (model.score, model.fit):
        with refused("example 1", fault):
            method(X, [valid, output])


EDGES, PAIRS = np.ones((2, 2, 3)), np.ones((4, 4, 1))


def spoiled(array, *place):
    array = array.copy()
    array[place] = np.nan
    return array


@pytest.mark.parametrize(
    ("x", "fault"),
    [
        ((EDGES[..., :2], PAIRS), "2 features, but 3"),
        ((EDGES, np.ones((4, 4, 2))), "2 features, but 1"),
        (EDGES, "0 features, but 1"),
        ((np.ones((2, 3, 3)), PAIRS), "shape (n, n, features)"),
        ((np.ones((0, 0, 3)), PAIRS), "n at least 1"),
        ((EDGES, PAIRS[1:]), "shape (4, 4, features)"),
        ((spoiled(EDGES, 0, 1, 2), PAIRS), "edge (0, 1): feature 2 is nan"),
        ((EDGES, spoiled(PAIRS, 1, 2, 0)), "pair (1, 2): feature 0 is nan"),
        ([[[1]], [[1], [1]]], "different lengths"),
        ("text", "not a matrix"),
    ],
)
def test_a_wrong_input_is_refused(x, fault):
    good, y = (EDGES, PAIRS), [[-1, 0]] * 2
    model = StructuredModel(Trees()).fit([good, good], y)
    with refused("example 1", fault):
        model.predict([good, x])
    with refused("example 1", fault):
        model.fit([good, x], y)


def test_too_few_elements_for_the_cardinality():
    model = StructuredModel(Sets(cardinality=2)).fit([np.eye(2)], [[1, 1]])
    with refused("example 0 has 1 element, too few to choose 2"):
        model.predict([np.ones((1, 2))])


@pytest.mark.parametrize(
    ("structure", "option"),
    [
        ("trees", "structure"),
        (Trees, "structure"),
        (Trees(root=0), "root"),
        (DAGs(max_parents=0), "max_parents"),
        (DAGs(exact="no"), "exact"),
        (Sets(cardinality=1.5), "cardinality"),
    ],
)
def test_wrong_options(structure, option):
    with refused(f"{option} must be"):
        StructuredModel(structure).fit([features(structure, 2)], [[-1, 0]])
