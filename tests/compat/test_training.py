"""Features, optima and stopping rules, against sklearn-crfsuite."""

import ctypes
import inspect
from collections import OrderedDict
from decimal import Decimal

import numpy as np
import pycrfsuite
import pytest
import sklearn_crfsuite

from skstruct.compat import CRF
from skstruct.formats import read_columns

ALGORITHMS = ["lbfgs", "l2sgd", "ap", "pa", "arow"]
CONVERGED = {"delta": 0, "epsilon": 1e-7}


def fit_both(X, y, **options):
    return CRF(**options).fit(X, y), sklearn_crfsuite.CRF(**options).fit(X, y)


def last(model, figure):
    return model.training_log_.last_iteration[figure]


def assert_same_model(ours, peer):
    assert ours.training_log_.featgen_num_features == peer.training_log_.featgen_num_features
    assert last(ours, "loss") == pytest.approx(last(peer, "loss"), rel=1e-6)
    assert ours.classes_ == peer.classes_
    assert ours.attributes_ == peer.attributes_
    assert ours.state_features_ == pytest.approx(peer.state_features_, abs=1e-3)
    assert ours.transition_features_ == pytest.approx(peer.transition_features_, abs=1e-3)
    assert (ours.num_attributes_, ours.size_) == (peer.num_attributes_, peer.size_)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"c1": 0.5, "c2": 0.05},
        {"min_freq": 4},
        {"min_freq": -1000},
        {"all_possible_states": True},
        {"all_possible_transitions": True, "num_memories": 3},
        {"all_possible_states": True, "all_possible_transitions": True, "min_freq": 1},
    ],
    ids=str,
)
def test_lbfgs_finds_the_same_model(train, options):
    assert_same_model(*fit_both(*train, **CONVERGED, **options))


@pytest.mark.parametrize(
    "item",
    [
        ["a", "b", "a"],
        ("a", b"b", "é".encode(), np.str_("c")),
        {"a"},
        {"a": 1, "b": 2}.keys(),
        [],
        {"a": "b", b"c": b"d", "é": "ü".encode(), "e": np.str_("f"), "g": ""},
        {"a": True, "b": False, "c": np.True_},
        {"a": 2, "b": -0.5, "c": np.float32(0.25), "d": Decimal("1.5"), "e": np.array(3.0)},
        {"a": {"b": {"c": 2.0, b"d": "e"}, "f": ["g", "g", b"h"]}, "i": {"j"}, "k": {}},
        {"a:b": 2.0, "a": "b"},
        OrderedDict(a=2.0),
        ["a ", "a"],
    ],
    ids=repr,
)
def test_items_are_read_by_the_same_rules(item):
    X, y = [[item, ["z"]], [["z"], item, item]], [["p", "q"], ["q", "p", "q"]]
    assert_same_model(*fit_both(X, y, **CONVERGED))


@pytest.mark.parametrize("wrap", [iter, tuple, pycrfsuite.ItemSequence])
def test_a_sequence_may_be_any_iterable(train, wrap):
    X = [[{key: item[key] for key in ("word", "signal")} for item in x] for x in train[0]]
    expected = CRF().fit(X, train[1])
    model = CRF().fit(map(wrap, X), map(iter, train[1]))
    assert model.state_features_ == expected.state_features_
    assert model.predict(map(wrap, X)).tolist() == expected.predict(X).tolist()


def test_labels_in_bytes_become_text_and_others_keep_their_type():
    X = [[["a"], ["b"], ["a"]]]
    assert CRF().fit(X, [[b"p", "q", "p"]]).classes_ == ["p", "q"]
    assert CRF().fit(X, [[7, 1001, 7]]).predict_single(X[0]) == [7, 1001, 7]


def test_empty_sequences_change_nothing(train):
    X, y = train
    assert_same_model(*fit_both([[], *X, []], [[], *y, []], **CONVERGED))


@pytest.mark.parametrize("options", [{"min_freq": 1e6}, {"c1": 1e6}], ids=str)
def test_a_model_without_weights_predicts_the_first_label(train, options):
    ours, peer = fit_both(*train, **options)
    assert (ours.state_features_, ours.size_) == ({}, peer.size_)
    assert ours.predict(train[0]).tolist() == peer.predict(train[0]).tolist()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_is_about_as_accurate_with_the_same_features(train, held_out, algorithm):
    ctypes.CDLL(None).srand(1)  # the peer shuffles with C's generator, which other tests advance
    ours, peer = fit_both(*train, algorithm=algorithm, min_freq=3, max_iterations=30)
    assert ours.score(*held_out) > peer.score(*held_out) - 0.02
    every = sklearn_crfsuite.CRF(min_freq=3).fit(*train)
    assert ours.state_features_.keys() <= every.state_features_.keys()
    assert ours.transition_features_.keys() <= every.transition_features_.keys()


def test_the_perceptron_takes_the_classic_steps():
    ours, peer = fit_both([[["a", "b"], {"c": 3, "b": 1}]], [["p", "q"]], algorithm="ap")
    assert ours.state_features_ == pytest.approx(peer.state_features_, abs=0.05)


@pytest.mark.parametrize("c2", [0.3, 5])
def test_l2sgd_approaches_the_optimum_of_lbfgs(train, c2):
    online, exact = CRF("l2sgd", c2=c2).fit(*train), sklearn_crfsuite.CRF(c2=c2).fit(*train)
    assert last(online, "loss") == pytest.approx(last(exact, "loss"), rel=0.03)
    assert last(online, "feature_norm") == pytest.approx(last(exact, "feature_norm"), rel=0.05)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_max_iterations(train, algorithm):
    log = CRF(algorithm, max_iterations=3.0).fit(*train).training_log_
    assert [iteration["num"] for iteration in log.iterations] == [1, 2, 3]


def test_epsilon_stops_lbfgs_at_the_first_small_gradient(train):
    log = CRF(epsilon=0.05, max_iterations=0).fit(*train).training_log_
    ratios = [each["error_norm"] / max(each["feature_norm"], 1) for each in log.iterations]
    assert min(ratios[:-1]) > 0.05 >= ratios[-1]


def test_epsilon_stops_online_training_at_the_first_small_loss(train):
    log = CRF("pa", epsilon=1.5).fit(*train).training_log_
    losses = [each["loss"] / len(train[0]) for each in log.iterations]
    assert min(losses[:-1]) >= 1.5 > losses[-1]


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd"])
def test_delta_stops_at_the_first_period_of_little_gain(train, algorithm):
    log = CRF(algorithm, period=3, delta=0.01).fit(*train).training_log_
    losses = np.array([each["loss"] for each in log.iterations])
    gains = losses[:-3] / losses[3:] - 1
    assert gains[:-1].min() >= 0.01 > gains[-1]


def test_development_data_is_reported_on_and_changes_nothing(train, held_out, ours):
    options = {"c1": 0.3, "c2": 0.1, **CONVERGED}
    model = CRF(**options).fit(*train, *held_out)
    peer = sklearn_crfsuite.CRF(**options).fit(*train, *held_out)
    assert model.state_features_ == ours.state_features_
    for figure in ("item_accuracy", "instance_accuracy", "active_features"):
        assert last(model, figure) == last(peer, figure)
    for figure in ("avg_precision", "avg_recall", "avg_f1", "feature_norm", "item_accuracy_float"):
        assert last(model, figure) == pytest.approx(last(peer, figure), rel=1e-4)
    for label, score in last(peer, "scores").items():
        assert last(model, "scores")[label]._asdict() == pytest.approx(score._asdict(), abs=1e-4)


def test_verbose_prints_a_line_for_each_iteration(train, capsys):
    CRF(max_iterations=2).fit(*train)
    CRF(max_iterations=3, verbose=True).fit(*train, *train)
    lines = capsys.readouterr().out.splitlines()
    assert ["item_accuracy" in line for line in lines] == [True] * 3


@pytest.mark.parametrize("algorithm", ["lbfgs", "pa"])
def test_threads_do_not_change_the_weights(train, algorithm):
    X, y = (part * 20 for part in train)  # enough for several shards
    one, three = (CRF(algorithm, max_iterations=5, n_jobs=n).fit(X, y) for n in (1, 3))
    assert one.state_features_ == three.state_features_


def test_the_constructor_is_the_peers_with_n_jobs():
    ours, peer = (inspect.signature(cls).parameters for cls in (CRF, sklearn_crfsuite.CRF))
    assert list(ours) == [*peer, "n_jobs"]
    assert all(ours[name].default == peer[name].default for name in peer)


@pytest.mark.filterwarnings("ignore:these arguments have no effect")
@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "Averaged-Perceptron", "passive-aggressive"])
def test_each_algorithm_refuses_the_same_arguments(algorithm):
    def refuses(cls, name):
        value = "Backtracking" if name == "linesearch" else 1
        try:
            cls(algorithm, **{"max_iterations": 1, name: value}).fit([[["a"], ["b"]]], [["p", "q"]])
        except ValueError:
            return True
        return False

    for name in list(inspect.signature(sklearn_crfsuite.CRF).parameters)[1:-4]:
        assert refuses(CRF, name) == refuses(sklearn_crfsuite.CRF, name), name


def test_an_argument_without_effect_is_named_in_a_warning(train):
    with pytest.warns(UserWarning, match="no effect here: pa_type, c, trainer_cls$"):
        CRF("pa", c=0.1, pa_type=2, trainer_cls=pycrfsuite.Trainer, max_iterations=1).fit(*train)


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "sgd"},
        {"c1": -1},
        {"c2": "0.1"},
        {"min_freq": float("nan")},
        {"max_iterations": 2.5},
        {"max_iterations": 0, "algorithm": "ap"},
        {"all_possible_states": "no"},
        {"linesearch": "Armijo"},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_bad_argument_is_named(train, options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must be"):
        CRF(**options).fit(*train)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], []), "no examples"),
        (([[]], [[]]), "every sequence is empty"),
        (([[["a"]], [["b"]]], [["p"]]), "X has 2 examples but y has 1"),
        (([[["a"]]], [["p", "q"]]), "example 0 has 1 item but 2 labels"),
        (([[["a"]]], ["p"]), "example 0: y must hold a list"),
        (([{"a": 1}], [["p"]]), "example 0 must be a list of items"),
        (([["word"]], [["p"]]), "example 0, item 0: expected a dict"),
        (([[{"a": float("inf")}]], [["p"]]), "example 0, item 0: feature 'a' is inf"),
        (([[{"a": None}]], [["p"]]), "feature 'a' must be text or a number"),
        (([[["a"]]], [["p"]], [[["a"]]]), "both X_dev and y_dev"),
        (([[["a"]]], [["p"]], [[["a"]]], [[]]), "in the development data: example 0"),
    ],
)
def test_bad_data_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        CRF().fit(*arguments)


def test_the_same_optimum_and_tags_on_addresses(data):
    def read(name):
        sentences, tags = read_columns(data / "addresses" / name)
        return [[{"w": w, "end": w[-2:], "len": len(w) / 7} for w in x] for x in sentences], tags

    ours, peer = fit_both(*read("train.tsv"), c1=0.1, c2=0.1, delta=1e-8)
    assert last(ours, "loss") == pytest.approx(last(peer, "loss"), rel=1e-4)
    X = read("test.tsv")[0]
    assert ours.score(X, peer.predict(X)) >= 0.999
