"""A user's own structure, at both levels, against enumeration and against each other."""

import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest
from estimators.samples import refused
from scipy import sparse, special
from sklearn.base import BaseEstimator
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from structures.mine import (
    PLANTED,
    AugmentedClasses,
    Classes,
    CompiledRankings,
    Hyphenations,
    Rankings,
    kendall,
    rankings,
    words,
)

from skstruct import StructuredModel, load
from skstruct.formats import FormatError
from skstruct.structures import CompiledStructure, Structure

X, Y = rankings([3, 4] * 25)
BLOBS = make_blobs(60, centers=[[5, 0], [0, 5], [-5, -5]], random_state=0)
both_levels = pytest.mark.parametrize("structure", [Rankings(), CompiledRankings()], ids=repr)


def fitted(structure, n=20, **options):
    return StructuredModel(structure, **{"max_iter": 3, **options}).fit(X[:n], Y[:n])


def ranked(x, weights):
    orders = list(map(list, itertools.permutations(range(len(x)))))
    scores = [Rankings().features(x, y) @ weights for y in orders]
    return sorted(zip(scores, orders, strict=True), reverse=True)


@both_levels
@pytest.mark.parametrize("objective", ["margin", "slack", "max-loss", "conditional", "perceptron"])
def test_every_objective_finds_the_planted_weights(structure, objective):
    weights = fitted(structure, objective=objective).coef_
    assert weights @ PLANTED / np.linalg.norm(weights) / np.linalg.norm(PLANTED) > 0.95


@both_levels
def test_predictions_and_their_scores_are_those_of_enumeration(structure):
    model = fitted(structure)
    best = [ranked(x, model.coef_)[0] for x in X[40:]]
    assert list(map(list, model.predict(X[40:]))) == [y for _, y in best]
    assert [own[0].score for own in model.predict_top_k(X[40:], 2)] == pytest.approx(
        [score for score, _ in best], rel=1e-5
    )
    wrong = [y[1:] + y[:1] for y in Y[40:]]
    distortions = [kendall(truth, y) for truth, (_, y) in zip(wrong, best, strict=True)]
    assert model.score(X[40:], wrong) == pytest.approx(1 - np.mean(distortions))


@both_levels
def test_k_distinct_outputs_where_they_exist(structure):
    model = fitted(structure)
    for x, found in zip(X[40:44], model.predict_top_k(X[40:44], 8), strict=True):
        scores = [score for score, _ in ranked(x, model.coef_)[:8]]
        assert len({tuple(y) for y, _ in found}) == len(found) == len(scores)
        assert [own.score for own in found][:2] == pytest.approx(scores[:2], abs=1e-5)


def test_an_argmax_alone_gives_other_outputs_too():
    (found,) = StructuredModel(Classes()).fit(*BLOBS).predict_top_k(BLOBS[0][:1], 5)
    assert sorted(y for y, _ in found) == [0, 1, 2]


def test_a_proposal_in_plain_python():
    class Noisy(Classes):
        def propose(self, x, weights, rng):
            return self.argmax(x, weights + rng.normal(size=len(weights)))

    assert StructuredModel(Noisy(), search="proposal").fit(*BLOBS).score(*BLOBS) == 1


def test_the_levels_reach_the_same_optimum():
    options = {"solver": "frank-wolfe", "l2": 0.05, "max_iter": 60, "n": 6}
    plain = fitted(Rankings(), search="exhaustive", **options)
    assert fitted(CompiledRankings(), **options).coef_ == pytest.approx(plain.coef_, abs=0.02)


def test_listed_outputs_give_exact_probabilities_and_rankings():
    model = fitted(Rankings(), n=6, objective="generative", predict_search="exhaustive")
    scores, orders = zip(*ranked(X[1], model.coef_), strict=True)
    found = model.log_probability([X[1]] * len(orders), orders)
    assert found == pytest.approx(special.log_softmax(scores), abs=1e-6)
    assert [y for y, _ in model.predict_top_k(X[1:2], 5)[0]] == list(orders[:5])


def test_a_rough_cost_leaves_the_loss_exact():
    class Costless(CompiledRankings):
        add_cost = CompiledStructure.add_cost

        def distortion(self, y_true, y):
            return y[0] != y_true[0]

    options = {"solver": "subgradient", "learning_rate": 1e-12, "max_iter": 1, "n_restarts": 30}
    model = fitted(Costless(), learning_rate=1e-3).set_params(warm_start=True, **options)
    losses = [
        max(score + (y[0] != truth[0]) for score, y in ranked(x, model.coef_))
        - Rankings().features(x, truth) @ model.coef_
        for x, truth in zip(X[:20], Y, strict=False)
    ]
    found = model.fit(X[:20], Y[:20]).history_[0]["loss"]
    assert model.settings_["search"] == "augmented"
    assert 0.9 * np.mean(losses) < found <= np.mean(losses) + 1e-6


@pytest.mark.parametrize(
    ("structure", "search"), [(Classes(), "greedy"), (AugmentedClasses(), "exact")]
)
def test_an_argmax_replaces_draws_and_neighbours(structure, search):
    model = StructuredModel(structure).fit(*BLOBS)
    assert (model.settings_["search"], model.predict(BLOBS[0])) == (search, BLOBS[1].tolist())
    with refused("'uniform' does not work"):
        model.set_params(search="uniform").fit(*BLOBS)
    with refused("no search serves objective 'generative'", "'margin'"):
        model.set_params(search="auto", objective="generative").fit(*BLOBS)


def test_sparse_features_give_the_same_weights():
    class Sparse(Classes):
        def features(self, x, y):
            return sparse.csr_array(super().features(x, y))

    models = (StructuredModel(cls(), max_iter=2).fit(*BLOBS) for cls in (Classes, Sparse))
    np.testing.assert_allclose(*(model.coef_ for model in models), rtol=1e-6)


def test_named_features_over_any_objects(tmp_path):
    words_, hyphens = words(50)
    StructuredModel(Hyphenations(), max_iter=3).fit(words_[:40], hyphens[:40]).save(tmp_path / "m")
    model = load(tmp_path / "m", structure=Hyphenations())
    assert model.predict([*words_[40:], "x"]) == [*hyphens[40:], set()]
    weights = dict(zip(model.feature_names_, model.coef_, strict=True))
    assert weights["a", "k"] + weights["hyphen"] > 0 > weights["k", "a"] + weights["hyphen"]


@both_levels
def test_threads_batches_and_pickles_change_nothing(structure):
    model = fitted(structure, predict_search="uniform", predict_restarts=1)
    assert fitted(structure, n_jobs=3).coef_.tolist() == model.coef_.tolist()
    alone = [list(pickle.loads(pickle.dumps(model)).predict([x])[0]) for x in X[:6]]
    assert list(map(list, model.predict(X[:6]))) == alone


@both_levels
def test_guarantees(structure):
    model = fitted(structure, predict_restarts=2).calibrate(X[20:24], Y[20:24])
    certificate = model.certify(X[24:], Y[24:])
    assert certificate.distortion == pytest.approx(1 - model.score(X[24:], Y[24:]))
    (confidence,) = model.predict_confidence(X[:1], n_draws=5)
    assert np.shape(confidence) == (() if isinstance(structure, Structure) else (3,))
    assert model.analyze(X[:2], Y[:2]).n_weights == 3
    with refused("trained on 20 of these 20"):
        model.certify(X[:20], Y[:20])


@both_levels
def test_the_structure_is_passed_to_load(structure, tmp_path):
    model = fitted(structure)
    model.save(path := tmp_path / "model")
    assert load(path, structure=structure).coef_.tolist() == model.coef_.tolist()
    assert load(path, structure=structure).score(X[40:], Y[40:]) == model.score(X[40:], Y[40:])
    with pytest.raises(FormatError, match=r"Rankings\(\).*load\(path, structure=\.\.\.\)"):
        load(path)
    other = CompiledRankings() if isinstance(structure, Structure) else Rankings()
    with pytest.raises(FormatError, match="its structure was"):
        load(path, structure=other)
    assert b"mine" not in path.read_bytes()


def test_a_changed_structure_earns_a_warning(tmp_path):
    StructuredModel(Classes(), max_iter=1).fit(*BLOBS).save(tmp_path / "model")
    with pytest.warns(UserWarning, match=r"Classes\(n_classes=3\), not Classes\(n_classes=2\)"):
        load(tmp_path / "model", structure=Classes(2))


def test_an_error_in_a_method_is_given_its_example():
    with pytest.raises(IndexError) as raised:
        fitted(Rankings()).predict([X[0], X[0][:, :1]])
    assert raised.value.__notes__ == ["in Rankings, on example 1"]


def test_options_of_a_structure_can_be_searched():
    class Tunable(Classes, BaseEstimator):
        pass

    grid = {"structure__n_classes": [2, 3]}
    search = GridSearchCV(StructuredModel(Tunable(), max_iter=2), grid, cv=2).fit(*BLOBS)
    assert search.best_params_ == {"structure__n_classes": 3}


def test_a_class_defined_again_runs_its_new_methods():
    def define(sign):
        class Signs(CompiledStructure):
            def __init__(self):
                self.values = np.arange(2)

            def draw(self, y, shape, rng):
                y[:] = self.values[rng.integers(2) * rng.integers(1, 2)]

            def improve(self, y, scores):
                return 0

            def count_parts(self, y, counts):
                counts[0] = sign * y[0]

            def distortion(self, y_true, y):
                return y_true[0] != y[0]

        return Signs()

    weights = [StructuredModel(define(sign)).fit([[[1.0]]], [[1]]).coef_[0] for sign in (1, -1)]
    assert weights[0] == -weights[1] > 0


def test_a_later_process_needs_none_of_the_users_code():
    fitted(CompiledRankings())
    code = (
        "from skstruct import StructuredModel, structures;"
        "print(StructuredModel(structures.Sets()).fit([[[1.0]]], [[1]]).predict([[[2.0]]]))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "[array([1])]\n"


@pytest.mark.parametrize(
    ("structure", "x", "y", "fault"),
    [
        (Rankings(), X[0], [0, 0, 1], "not valid"),
        (Rankings(), X[0] * np.nan, Y[0], "feature 0 is nan"),
        (Rankings(), X[0][..., :2], Y[0], "2 numbers, but 3"),
        (CompiledRankings(), X[0], [0, 0, 1], "not valid"),
        (CompiledRankings(), X[0], [0, 1], "3 whole numbers"),
        (CompiledRankings(), X[0], [0, 1, 2.5], "3 whole numbers"),
        (CompiledRankings(), X[0][0], Y[0], "shape (axis 0, axis 1, features)"),
        (CompiledRankings(), X[0] * np.nan, Y[0], "part (0, 0): feature 0 is nan"),
        (CompiledRankings(), X[0][..., :2], Y[0], "2 features, but 3"),
    ],
)
def test_bad_examples_are_named(structure, x, y, fault):
    with refused("example 1", fault):
        StructuredModel(structure).fit([X[0], x], [Y[0], y])
