"""Compiled structures with listed moves, several tables and data, against enumeration."""

import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from estimators.samples import refused
from scipy import sparse, special
from structures.mine import CompiledRankings, Groups, Tags, rankings, sentences

from skstruct import StructuredModel, load
from skstruct.guarantees import n_random_outputs
from skstruct.structures import CompiledStructure, Table, check_structure

X, Y = sentences(80)


@pytest.fixture(scope="module")
def tagger():
    return StructuredModel(Tags()).fit(X[:60], Y[:60])


def ranked(model, x):
    """Every output with its score, from the named weights."""
    weights, found = dict(zip(model.feature_names_, model.coef_, strict=True)), []
    for y in itertools.product(*map(np.flatnonzero, x[1])):
        tags = [("tag", name, tag) for word, tag in zip(x[0], y, strict=True) for name in word]
        steps = [("step", 0, *pair) for pair in itertools.pairwise(y)]
        found.append((sum(float(weights.get(name, 0)) for name in tags + steps), list(y)))
    return sorted(found, reverse=True)


def test_sound_structures_pass():
    check_structure(Tags(), X, Y)
    check_structure(Groups(), rankings([4, 5])[0])


def test_tables_are_learned(tagger):
    assert tagger.score(X[60:], Y[60:]) > 0.9


def test_the_k_best_are_those_of_enumeration(tagger):
    for x, found in zip(X[60:], tagger.predict_top_k(X[60:], 6), strict=True):
        expected = ranked(tagger, x)
        assert [score for _, score in found] == pytest.approx(
            [score for score, _ in expected[:6]], abs=1e-5
        )
        assert len({tuple(y) for y, _ in found}) == len(found)


def test_methods_see_their_examples_data(tagger):
    words, masks = [["w0"], ["w0"], ["unseen"]], [np.eye(3), np.eye(3)[::-1]]
    inputs = [(words, mask) for mask in masks]
    assert np.array(tagger.predict(inputs)).tolist() == [[0, 1, 2], [2, 1, 0]]
    assert tagger.log_probability(inputs, [[0, 1, 2], [2, 1, 0]]) == pytest.approx([0, 0])
    with refused("example 1", "not valid"):
        tagger.score(inputs, [[0, 1, 2]] * 2)


def test_threads_files_and_pickles_change_nothing(tagger, tmp_path):
    threaded = StructuredModel(Tags(), n_jobs=3).fit(X[:60], Y[:60])
    tagger.save(tmp_path / "model")
    for model in (
        threaded,
        load(tmp_path / "model", structure=Tags()),
        pickle.loads(pickle.dumps(tagger)),
    ):
        assert model.coef_.tolist() == tagger.coef_.tolist()
        assert list(map(list, model.predict(X[60:]))) == list(map(list, tagger.predict(X[60:])))
    assert tagger.predict([]) == []


def test_a_saved_model_and_a_pickle_still_open():
    saved = Path(__file__).parents[1] / "saved_models/later-structures/own-tables"
    expected = json.loads(saved.with_suffix(".json").read_text())
    pickled = pickle.loads(saved.with_suffix(".pickle").read_bytes())
    for model in load(saved.with_suffix(".model"), structure=Tags()), pickled:
        assert [y.tolist() for y in model.predict(X[60:66])] == expected["outputs"]
        assert model.log_probability(X[60:66], Y[60:66]) == pytest.approx(expected["numbers"])


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_numbers_and_names_give_the_same_weights(tagger, convert):
    names = list(dict.fromkeys(name for words, _ in X[:60] for (name,) in words))
    numbered = [(convert(np.array(words) == names), allowed) for words, allowed in X[:60]]
    assert StructuredModel(Tags()).fit(numbered, Y[:60]).coef_.tolist() == tagger.coef_.tolist()


def test_a_table_without_labels_agrees_with_an_array():
    inputs, orders = rankings([3, 4] * 4)
    named = [[[dict(enumerate(part)) for part in row] for row in x] for x in inputs]
    flat = [Table(sparse.csr_array(x.reshape(-1, 3)), shape=x.shape[:2]) for x in inputs]
    options = {"solver": "subgradient", "learning_rate": 0.1, "l2": 0.1, "n_restarts": 200}
    weights = [
        StructuredModel(CompiledRankings(), max_iter=3, **options).fit(own, orders).coef_
        for own in (inputs, named, flat)
    ]
    assert weights[1] == pytest.approx(weights[0], rel=1e-4) == weights[2]


def test_partial_outputs(tagger):
    rng = np.random.default_rng(0)
    partial = [[(tag, None, {tag, (tag + 1) % 3})[rng.integers(3)] for tag in y] for y in Y[:60]]
    assert StructuredModel(Tags()).fit(X[:60], partial).score(X[60:], Y[60:]) > 0.85
    x, y = (X[0][0], np.ones((len(Y[0]), 3), bool)), [{0, 2}, *[None] * (len(Y[0]) - 2), 1]
    scores, outputs = map(np.array, zip(*ranked(tagger, x), strict=True))
    expected = special.softmax(scores)[(outputs[:, 0] != 1) & (outputs[:, -1] == 1)].sum()
    assert np.exp(tagger.log_probability([x], [y])) == pytest.approx([expected], rel=1e-4)
    with refused("example 1", "satisfies"):
        StructuredModel(Tags()).fit([X[0], ([["a"], ["b"]], np.eye(3)[:2])], [Y[0], [1, None]])
    with refused("example 0", "must define moves or favour"):
        StructuredModel(CompiledRankings()).fit(rankings([3])[0], [[0, None, None]])


class Sides(CompiledStructure):
    """`y` is a class and a hidden side. Each pair of the two has a linear score."""

    def read(self, x):
        return Table(x, labels=(2, 2))

    def size(self, shape):
        return 2

    def draw(self, y, shape, rng):
        y[0], y[1] = rng.integers(2), rng.integers(2)

    def parts(self, y, parts):
        parts.add(y[0], y[1])

    def improve(self, y, scores):
        before = scores[y[0], y[1]]
        self.argmax(y, scores)
        return scores[y[0], y[1]] - before

    def argmax(self, y, scores):
        y[0], y[1] = divmod(scores.argmax(), 2)

    def favour(self, place, value, amount, scores):
        for other in range(2):
            scores[(value, other) if place == 0 else (other, value)] += amount

    def distortion(self, y_true, y):
        return (y_true != y).mean()


def test_a_hidden_part_separates_what_no_line_can():
    points = np.random.default_rng(0).normal(size=(120, 1))
    inputs, y = (
        np.hstack([points, np.ones((120, 1))]),
        [[int(abs(x) > 0.7), None] for (x,) in points],
    )
    check_structure(Sides(), inputs, y)
    model = StructuredModel(Sides(), max_iter=30).fit(inputs, y)
    assert model.score(inputs, y) > 0.9
    scores = np.sort(inputs[0] @ model.coef_.reshape(2, 4))[::-1]
    assert [own.score for own in model.predict_top_k(inputs[:1], 9)[0]] == pytest.approx(scores)
    with refused("example 0", "takes favour out of the shape", "place 0"):
        model.score(inputs[:1], [[5, None]])


def test_features_of_a_whole_output():
    """Pairs say little, but there are always two clusters."""
    rng = np.random.default_rng(0)
    y = [rng.permutation([0, 1, *rng.integers(2, size=3)]) for _ in range(40)]
    inputs = [((own[:, None] == own) - 0.5 + rng.normal(size=(5, 5)))[..., None] for own in y]
    model = StructuredModel(Groups()).fit(inputs, y)
    assert model.feature_names_[1:] == [("output_features", 0), ("output_features", 1)]
    assert np.mean([len(set(own)) == 2 for own in model.predict(inputs)]) > 0.9
    scores = {}
    for own in map(np.array, itertools.product(range(5), repeat=5)):
        pairs, count = np.triu(own[:, None] == own, 1), len(set(own))
        scores[pairs.tobytes()] = model.coef_ @ [inputs[0][pairs].sum(), count, count == 2]
    found = [score for _, score in model.predict_top_k(inputs[:1], 60)[0]]
    assert found == pytest.approx(sorted(scores.values(), reverse=True), abs=1e-5)  # all 52


def test_renumbering_clusters_changes_no_confidence():
    rng = np.random.default_rng(0)
    y = list(rng.integers(3, size=(40, 5)))
    inputs = [((own[:, None] == own) - 0.5 + rng.normal(0, 0.3, (5, 5)))[..., None] for own in y]
    model, found = StructuredModel(Groups(), predict_restarts=3).fit(inputs[:20], y[:20]), []
    for truths in y[20:], [4 - own for own in y[20:]]:
        found.append(
            model.calibrate(inputs[20:], truths).predict_confidence(inputs[20:], n_draws=20)
        )
    assert np.array_equal(*found)
    pairs = zip(model.predict(inputs[20:]), y[20:], strict=True)
    is_right = np.array([(a[:, None] == a) == (b[:, None] == b) for a, b in pairs])
    upper = np.triu(np.ones((5, 5), bool), 1)
    assert np.array(found[0])[:, upper].mean() == pytest.approx(is_right[:, upper].mean(), abs=0.04)


def test_a_clustering_without_moves_is_compared_by_parts_too():
    class Unmoved(CompiledStructure):
        draw, parts, distortion = Groups.draw, Groups.parts, Groups.distortion

        def improve(self, y, scores):
            return 0.0

    rng = np.random.default_rng(0)
    y = list(rng.integers(3, size=(20, 4)))
    inputs = [(own[:, None] == own)[..., None] - rng.normal(0.5, 0.3, (4, 4, 1)) for own in y]
    model = StructuredModel(Unmoved(), max_iter=2).fit(inputs[:10], y[:10])
    model.calibrate(inputs[10:], y[10:])
    assert model.predict_confidence(inputs[:1], n_draws=3)[0].shape == (4, 4)


def test_confidence_has_the_shape_of_each_table(tagger):
    model = pickle.loads(pickle.dumps(tagger)).calibrate(X[60:], Y[60:], allow_repeats=True)
    for found, y in zip(model.predict_confidence(X[:3], n_draws=3), Y, strict=False):
        assert {name: own.shape for name, own in found.items()} == {
            "tag": (len(y), 3),
            "step": (3, 3),
        }


def test_a_proposal_and_the_papers_number_of_outputs():
    model = StructuredModel(Tags(), search="proposal", n_restarts={"beta": 0.8}).fit(X[:60], Y[:60])
    assert model.settings_["n_restarts"] == n_random_outputs(squared_norm=0, n=60, beta=0.8) == 10
    assert model.score(X[60:], Y[60:]) > 0.85
    assert model.analyze(X[:3], Y[:3]).assumption_a("proposal").estimate > 0.9
    with refused("'proposal' does not work"):
        StructuredModel(CompiledRankings(), search="proposal").fit(*rankings([3]))
    for option in {"b": 0.5}, {"beta": 1}, {"beta": 0.5, "squared_norm": 1e6}:
        with refused("beta"):
            model.set_params(n_restarts=option).fit(X[:60], Y[:60])


def unread():
    """It has the name and the methods of `Tags`, so it is not compiled again."""
    return type("Tags", (Tags,), {"read": CompiledStructure.read})()


def given(words=(["a"], ["b"]), **changes):
    x = {
        "tag": Table(words, labels=3),
        "step": Table(labels=(3, 3)),
        "allowed": np.ones((2, 3), bool),
    }
    return {key: value for key, value in (x | changes).items() if value is not None}


@pytest.mark.parametrize(
    ("x", "fault"),
    [
        (given(step=None), "tables ['tag'] and the data ['allowed'], but must be"),
        (np.ones((2, 3)), "is one table, but must be a dict"),
        (given(**{"a b": 1}), "the key 'a b'"),
        (given(np.ones((2, 4))), "table 'tag': its features must be a list"),
        (given([["a"], 3]), "item 1: expected a dict or a list"),
        (given([{"a": np.nan}, {}]), "feature 'a' is nan"),
        (given([[["a"]], [["b"]]]), "the shape (2, 1)"),
        (given(step=Table(labels=(3, 4))), "labels=(3, 4), not"),
        (given(step=Table(labels=(3, 0))), "each length in labels"),
        (given(step=Table([np.inf], labels=(3, 3))), "feature 0 is inf"),
        (given(step=Table([1, 2], labels=(3, 3))), "2 features, but 1"),
        (given(step=Table("text", labels=(3, 3))), "must be an array of numbers"),
        (given(tag=Table([["a"], ["b"]], labels=3, shape=3)), "(3,) does not fit its 2 rows"),
        (given(allowed=[True, True]), "'allowed' has 1 axis, not 2"),
        (given(allowed=[[True], []]), "different lengths"),
        (given(allowed="all"), "must be a Table, a number or an array"),
        (given(allowed=np.full((2, 3), 0.5)), "of type float64, not bool"),
        (given([["a"]] * 3), "wrong shape of x"),
        (given([]), "the size of y"),
    ],
)
def test_a_wrong_form_of_x_is_named(x, fault):
    model = StructuredModel(unread(), max_iter=1).fit([given()], [[0, 1]])
    with refused(fault) as raised:
        model.predict([given(), x])
    assert "example 1" in str(raised.value)


@pytest.mark.parametrize(
    ("structure", "x", "fault"),
    [
        (unread(), {"tag": np.ones((3, 2))}, "without a Table"),
        (unread(), np.ones((3, 3, 2)), "x must be a dict"),
        (CompiledRankings(), np.ones((3, 2)), "x has the wrong form"),
        (CompiledRankings(), (np.ones((3, 3, 2)), np.ones(2)), "one x must be"),
        (CompiledRankings(), np.ones((3, 2, 2)), "out of the shape (3, 2)"),
    ],
)
def test_a_wrong_form_of_the_first_x_is_named(structure, x, fault):
    with refused(fault):
        StructuredModel(structure).fit([x], [[0, 1, 2]])


def forget_the_steps(self, y, place, parts):
    parts.tag.add(place, y[place])


def ignore_the_mask(self, y, place, moves):
    for tag in range(3):
        moves.add(place, tag)


@pytest.mark.parametrize(
    ("method", "function", "fault"),
    [
        ("parts_at", forget_the_steps, "but the score changes by"),
        ("moves", ignore_the_mask, "is_valid refuses"),
        ("parts", lambda self, y, parts: parts.tag.add(y[0]), "an index for each axis"),
        ("favour", lambda self, place, value, amount, scores: None, "ahead of"),
    ],
)
def test_mistakes(method, function, fault):
    with refused(f"Broken.{method}", fault):
        check_structure(type("Broken", (Tags,), {method: function})(), X)


def test_older_structures_may_use_the_names_of_optional_methods():
    class Older(CompiledRankings):
        def __init__(self):
            self.parts, self.shape, self.x = np.ones(1), 1, 0

        def moves(self, y):
            return self.parts[0] * self.shape + self.x

        def read(self, path):
            raise AssertionError

        def n_pairs(self, y):
            return self.moves(y) * len(y) * (len(y) - 1) / 2

    check_structure(Older(), *rankings([4]))


def test_a_negative_label_does_not_pass_for_the_last():
    class Unchecked(Tags):
        def is_valid(self, y, shape):
            return True

    with refused("example 0", "takes parts out of the shape"):
        StructuredModel(Unchecked()).fit(X[:1], [[-1, *Y[0][1:]]])
