"""`given` as users meet it: the forms of its input, its errors, and what must not matter."""

import pickle
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone
from space_cases.trees import tree_case
from structures.mine import CompiledRankings

from skstruct import StructuredModel
from skstruct.structures import Chains, DAGs, Labelings, Matchings, Sets, Trees

RNG = np.random.default_rng(0)
UNARY, TRANSITIONS, LENGTHS = RNG.normal(size=(3, 4, 2)), RNG.normal(size=(2, 2)), [4, 0, 2]
SQUARE, PAIRWISE = RNG.normal(size=(3, 4, 4)), RNG.normal(size=(3, 2, 2, 2))
Y, EDGES = [[0, 1, 1, 0], [], [1, 0]], [(0, 1), (3, 1)]


def chains(unary=UNARY, transitions=TRANSITIONS, lengths=LENGTHS, **options):
    return Chains().given(unary, transitions, lengths=lengths, **options)


def spoiled(array, *index, value=np.nan):
    array = array.copy()
    array[index] = value
    return array


def results(scored, y):
    """Everything that it can say, as plain lists."""
    arrays = [scored.log_partition(), scored.entropy(), scored.log_probability(y), *scored.argmax()]
    arrays += [
        *scored.marginals(),
        *scored.loss_and_gradient(y)[1],
        *map(np.array, scored.sample(3, random_state=0)),
    ]
    arrays += [np.array([score for _, score in own]) for own in scored.top_k(3)]
    return [array.tolist() for array in arrays]


def test_results_have_the_shapes_of_the_tables():
    unary, transitions = chains().marginals()
    assert unary.sum(axis=2) == pytest.approx(1.0 * (np.arange(4) < np.c_[LENGTHS]))
    assert transitions.shape == (2, 2)
    assert transitions.sum() == pytest.approx(3 + 0 + 1)
    assert [table.shape for table in Chains().given(UNARY).marginals()] == [UNARY.shape]


def test_shared_transitions_are_those_of_every_step():
    stepwise = chains(transitions=np.broadcast_to(TRANSITIONS, (3, 3, 2, 2)))
    assert stepwise.log_partition() == pytest.approx(chains().log_partition())
    assert stepwise.marginals()[1].sum(axis=(0, 1)) == pytest.approx(chains().marginals()[1])


def test_containers_padding_and_threads_change_nothing():
    unary = UNARY.astype(np.float32)
    expected, read_only = results(chains(unary.astype(float)), Y), np.asfortranarray(unary)
    read_only.setflags(write=False)
    padded_y = np.array([[0, 1, 1, 0], [-100] * 4, [1, 0, -100, 7]])
    assert results(chains(read_only, lengths=np.uint8(LENGTHS)), padded_y) == expected
    assert results(chains(spoiled(unary, 2, 3).tolist(), n_jobs=3), tuple(Y)) == expected


def test_the_arrays_are_neither_changed_nor_kept():
    unary = UNARY.copy()
    scored = chains(unary)
    expected = results(chains(), Y)
    assert results(scored, Y) == expected
    assert (unary == UNARY).all()
    scored = chains(unary)
    unary[:] = 0
    assert results(scored, Y) == expected


@pytest.mark.parametrize("structure", [Chains(), Sets(), Trees(), DAGs(), Matchings()], ids=repr)
def test_an_empty_batch_gives_empty_results(structure):
    table = np.zeros((0, *[3] * len(structure._axes)))
    scored = structure.given(table)
    assert scored.argmax() == scored.top_k(2) == scored.sample(2) == []
    assert scored.entropy().shape == scored.loss([]).shape == (0,)
    assert scored.marginals()[0].shape == table.shape


@pytest.mark.parametrize("structure", [Chains(), Sets(), DAGs(), Matchings()], ids=repr)
def test_an_empty_example_has_one_output(structure):
    scored = structure.given(np.ones((2, *[3] * len(structure._axes))), lengths=[0, 3])
    y = scored.argmax()
    assert y[0].size == scored.sample(1)[0][0].size == 0
    assert [score for _, score in scored.top_k(2)[0]] == [0]
    assert scored.log_probability(y)[0] == scored.entropy()[0] == scored.loss(y)[0] == 0


def test_an_example_is_searched_alike_in_any_batch():
    rng, lengths = np.random.default_rng(1), [3, 14, 9]
    scores, pairs = rng.normal(size=(3, 14)), rng.normal(size=(3, 14, 14))
    together = Sets().given(scores, pairs, lengths=lengths).argmax(n_restarts=1)
    for example, n in enumerate(lengths):
        alone = Sets().given(scores[None, example, :n], pairs[None, example, :n, :n])
        assert alone.argmax(n_restarts=1)[0].tolist() == together[example].tolist()


def test_equal_examples_are_sampled_independently():
    for scored in (Chains().given(np.zeros((2, 6, 3))), Matchings().given(np.zeros((2, 4, 4)))):
        first, second = scored.sample(10, random_state=0)
        assert not np.array_equal(first, second)
        assert not np.array_equal(first, scored.sample(10)[0])
        seeded = [scored.sample(10, random_state=np.random.default_rng(1)) for _ in range(2)]
        assert np.array_equal(*seeded)


def test_pairs_of_arcs_may_be_given_by_element():
    pairs = RNG.normal(size=(3, 4, 4, 4, 4))
    by_node, by_element = (
        Trees().given(SQUARE, pairs=table, lengths=[4, 2, 3]).marginals()[1]
        for table in (pairs, pairs.reshape(3, 16, 16))
    )
    assert by_element.tolist() == by_node.reshape(3, 16, 16).tolist()


def test_edges_may_be_shared_listed_or_padded():
    expected = Labelings().given(UNARY, PAIRWISE, EDGES).log_partition().tolist()
    assert Labelings().given(UNARY, PAIRWISE, [EDGES] * 3).log_partition().tolist() == expected
    listed, padded = [EDGES, [], EDGES[:1]], np.array([EDGES, [(-1, -1)] * 2, [EDGES[0], (-1, -1)]])
    found = [Labelings().given(UNARY, PAIRWISE, own).log_partition() for own in (listed, padded)]
    assert found[0].tolist() == found[1].tolist() != expected


@pytest.mark.parametrize("mask", [-1e9, -1e30, float(np.finfo(np.float32).min)])
def test_large_finite_masks_leave_top_k_exact(mask):
    case = tree_case(5, "any", pairs=False)
    scores = case.random_scores(0, forbid=0.3)
    expected = np.sort(case.all_scores(scores))[::-1][:10]
    found = case.given(np.maximum(scores, mask)).top_k(10)[1]
    assert [score for _, score in found] == pytest.approx(expected)


@pytest.mark.parametrize("root", ["single", "any"])
@pytest.mark.parametrize("mask", [-1e12, -1e30, float(np.finfo(np.float32).min)])
def test_large_finite_masks_leave_the_sums_of_trees_exact(root, mask):
    rng = np.random.default_rng(0)
    arcs = np.where(rng.random((100, 12, 12)) < 0.85, -np.inf, rng.normal(size=(100, 12, 12)))
    for child in range(1, 12):  # so that some tree is allowed
        arcs[range(100), rng.integers(min(child - 1, 1), child, 100), child] = 0
    order = [0, *1 + rng.permutation(11)]
    arcs = arcs[:, order][:, :, order]
    exact, masked = (Trees(root=root).given(own) for own in (arcs, np.maximum(arcs, mask)))
    assert masked.log_partition() == pytest.approx(exact.log_partition(), abs=1e-9)
    assert masked.entropy() == pytest.approx(exact.entropy(), abs=1e-9)
    np.testing.assert_allclose(masked.marginals(), exact.marginals(), 0, 1e-9)


@pytest.mark.parametrize("root", ["single", "any"])
def test_samples_of_trees_are_right_where_cycles_trap_a_walk(root):
    arcs = np.random.default_rng(0).normal(size=(1, 8, 8))
    arcs[0, [2, 3, 5, 6, 7], [3, 2, 6, 7, 5]] += 20
    scored = Trees(root=root).given(arcs)
    parents = np.array(scored.sample(5000, random_state=0)[0])
    seen = (parents[:, None] == np.arange(8)[:, None]).mean(axis=0)
    np.testing.assert_allclose(seen, scored.marginals()[0][0], 0, 0.03)


@pytest.mark.parametrize("cardinality", [1, 7, 150, 299])
def test_selection_takes_the_highest_scores(cardinality):
    scores = np.random.default_rng(0).integers(-40, 40, (20, 300))
    best = np.array(Sets(cardinality=cardinality).given(scores).argmax())
    assert (best.sum(axis=1) == cardinality).all()
    assert ((best * scores).sum(axis=1) == np.sort(scores)[:, -cardinality:].sum(axis=1)).all()


def test_shared_transitions_are_stored_once():
    unary, transitions = np.zeros((200, 2, 100)), np.zeros((100, 100))
    tracemalloc.start()
    Chains().given(unary, transitions)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(unary) * transitions.nbytes / 4


def test_the_conditional_loss_is_exact_or_says_that_it_is_not():
    scored, y = Matchings().given([0.1 * np.eye(7)]), [range(7)]
    assert scored.loss(y, objective="conditional") == pytest.approx(-scored.log_probability(y))
    y = [range(3), range(12)]
    with pytest.warns(UserWarning, match="example 1 cannot be summed exactly"):
        losses = BIG.loss(y, objective="conditional")
    assert losses[0] == pytest.approx(np.log(6))
    assert losses[1] == BIG.loss(y, objective="conditional", search="augmented")[1] > 0


def test_a_compiled_structure_says_how_many_axes_it_was_given():
    with pytest.raises(ValueError, match="one example's scores are 1-dimensional"):
        CompiledRankings().given(SQUARE[0])


def test_the_tables_of_one_input_must_be_a_tuple():
    x = [np.zeros((4, 2, 3)), np.zeros((3, 2, 2, 1))]
    with pytest.raises(ValueError, match="example 0 is a list of different tables"):
        StructuredModel(Chains()).fit([x], [Y[0]])


def test_a_compiled_structure_without_a_list_still_searches():
    items = np.array([3.0, 1, 4, 1.5, 9, 2])
    scored = CompiledRankings().given([items[:, None] - items] * 2, lengths=[(6, 6), (3, 3)])
    best = scored.argmax()
    assert [y.tolist() for y in best] == [[4, 2, 0, 5, 3, 1], [2, 0, 1]]
    assert scored.loss(best, objective="perceptron").tolist() == [0, 0]
    assert scored.loss([best[0], [1, 0, 2]], objective="perceptron")[1] == pytest.approx(12)
    with pytest.raises(ValueError, match=r"no method outputs.*that take a maximum work"):
        scored.log_partition()


BIG = Matchings().given(np.zeros((2, 12, 12)), lengths=[3, 12])
FAULTS = [
    (lambda: chains(UNARY[0]), "unary must have the shape (batch, n, labels), not (4, 2)"),
    (lambda: chains([UNARY[0], UNARY[1, :2]]), "example 1 has (2, 2); pad them"),
    (lambda: chains(UNARY.astype(str)), "unary must be an array of numbers"),
    (lambda: chains(spoiled(UNARY, 2, 1, 0)), "example 2: unary[1, 0] is nan"),
    (lambda: chains(spoiled(UNARY, 0, 3, 1, value=np.inf)), "example 0: unary[3, 1] is inf"),
    (lambda: chains(transitions=spoiled(TRANSITIONS, 1, 0)), "transitions[1, 0] is nan"),
    (
        lambda: chains(transitions=np.zeros((3, 2, 2))),
        "(batch, n - 1, labels, labels) = (3, 3, 2, 2)",
    ),
    (lambda: chains(transitions=TRANSITIONS > 0), "transitions is True or False"),
    (lambda: chains(np.ma.masked_less(UNARY, 0)), "unary has a mask, but must be scores"),
    (lambda: chains(UNARY + 0j), "not of type complex128"),
    (lambda: chains(lengths=np.ones((3, 4), bool)), "give mask.sum(axis=1)"),
    (
        lambda: chains(transitions=spoiled(TRANSITIONS, 1, 1, value=-np.inf)).loss(Y),
        "example 0 has the part transitions[1, 1], which is -inf",
    ),
    (
        lambda: chains(spoiled(UNARY, 2, 1, 0, value=-np.inf)).loss(Y),
        "example 2 has the part unary[1, 0], which is -inf",
    ),
    (lambda: Labelings().given(UNARY, PAIRWISE, np.zeros((2, 3), int)), "not (2, 3)"),
    (lambda: chains(lengths=[4, 5, 1]), "example 1 has the length 5"),
    (lambda: chains(lengths=[4, 1, -1]), "example 2 has the length -1"),
    (lambda: chains(lengths=[4, 1]), "lengths must be whole numbers of the shape (3,)"),
    (lambda: chains(lengths=[4.0, 1.5, 1]), "lengths must be whole numbers"),
    (lambda: chains().loss(Y[:2]), "the scores have 3 examples, but y has 2"),
    (lambda: chains().loss([*Y[:2], [1, 0, 1]]), "example 2 must be 2 numbers of labels"),
    (lambda: chains().loss([*Y[:2], [1, 2]]), "example 2 has 2 at place 1, but labels are 0 to 1"),
    (lambda: chains().loss(Y, objective="hinge"), "unknown objective 'hinge'"),
    (lambda: chains().loss(Y, objective="generative"), "needs a model of inputs; use 'margin'"),
    (lambda: chains().loss(Y, objective="slack", search="exact"), "use 'augmented'"),
    (lambda: chains().argmax(search="tabu"), "unknown search 'tabu'"),
    (lambda: chains().top_k(0), "k must be a whole number of at least 1"),
    (lambda: Trees().given(UNARY), "arcs must have the shape (batch, n, n), not (3, 4, 2)"),
    (lambda: Trees().given(SQUARE, lengths=LENGTHS), "example 1 has no nodes"),
    (lambda: Trees().given(SQUARE[:1]).loss([[-1, 2, 1, 0]]), "example 0 is not a tree"),
    (lambda: Trees(root="top").given(SQUARE), "root must be"),
    (lambda: DAGs().given(SQUARE).argmax(search="exact"), "search 'exact' does not work"),
    (lambda: Sets(cardinality=3).given(SQUARE[0, :3], lengths=[4, 3, 2]), "example 2 has 2"),
    (lambda: Sets().given(SQUARE[0], SQUARE), "pairs must have the shape (batch, n, n)"),
    (lambda: Labelings().given(UNARY, PAIRWISE, EDGES, lengths=[4, 3, 4]), "example 1: edge 1"),
    (lambda: Labelings().given(UNARY, PAIRWISE, [EDGES] * 2), "edges for 2"),
    (lambda: Labelings().given(UNARY, PAIRWISE, [*EDGES, (1, 2)]), "= (3, 3, 2, 2), not"),
    (lambda: Labelings().given(UNARY, PAIRWISE, EDGES[:1]), "= (3, 1, 2, 2), not"),
    (lambda: Labelings().given(UNARY, None, EDGES), "pairwise must be an array"),
    (lambda: CompiledRankings().given(SQUARE, lengths=[4, 2, 3]), "a length for each axis"),
    (BIG.log_partition, "example 1 has more than 100,000 outputs"),
    (lambda: BIG.sample(1), "that take a maximum work at any size"),
    (lambda: BIG.argmax(search="exhaustive"), "choose another search"),
]


@pytest.mark.parametrize(("call", "fault"), FAULTS, ids=[fault for _, fault in FAULTS])
def test_a_fault_is_named(call, fault):
    with pytest.raises(ValueError, match=re.escape(fault)):
        call()


def test_structures_have_options_as_estimators_do():
    structure = clone(DAGs(exact=True)).set_params(max_parents=3)
    assert repr(pickle.loads(pickle.dumps(structure))) == "DAGs(exact=True, max_parents=3)"
    assert (repr(Chains()), Sets().get_params()) == ("Chains()", {"cardinality": None})
    with pytest.raises(ValueError, match="DAGs has no option 'depth'"):
        structure.set_params(depth=1)


def test_it_needs_no_scikit_learn():
    program = "import sys, skstruct.structures; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
