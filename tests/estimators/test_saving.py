import numpy as np
import pandas as pd
import pytest
from estimators.samples import CASES, as_lists, refused, weights

import skstruct
from skstruct import MultiLabel, StructuredModel, Tagger
from skstruct.structures import DAGs, Sets


@pytest.fixture
def reload(tmp_path):
    def reload(model):
        model.save(tmp_path / "model")
        return skstruct.load(tmp_path / "model")

    return reload


def test_round_trip(case, reload):
    # Predictions from a single draw show whether the seed was kept.
    model = case.fit(predict_search="uniform", predict_restarts=1, random_state=7)
    model.metadata_["source"] = {"$": "tuple", "columns": [1, "ö"]}
    loaded = reload(model)
    assert repr(loaded) == repr(model)
    assert weights(loaded) == weights(model)
    assert as_lists(loaded.predict(case.X_new)) == as_lists(model.predict(case.X_new))
    for name in ("settings_", "history_", "best_epoch_", "metadata_"):
        assert getattr(loaded, name) == getattr(model, name)


def test_a_loaded_model_can_be_trained_again(case, fitted, reload):
    assert weights(reload(fitted).fit(case.X, case.y)) == weights(fitted)


def test_options_changed_after_fitting_do_not_spoil_the_file(reload):
    case = CASES["MultiLabel"]
    model = case.fit()
    expected = model.predict(case.X_new)
    loaded = reload(model.set_params(pairs=False, cardinality=1))
    np.testing.assert_array_equal(loaded.predict(case.X_new), expected)


def test_numpy_options(case, reload):
    options = {"l2": np.float64(0.5), "max_iter": np.int64(2)}
    model = case.fit(random_state=np.random.RandomState(1), **options)
    loaded = reload(model)
    assert loaded.get_params().items() >= options.items()
    assert as_lists(loaded.predict(case.X_new)) == as_lists(model.predict(case.X_new))


def test_weights_in_double_precision(reload):
    case = CASES["MultiLabel"]
    model = case.fit(solver="subgradient", miss_cost=1)
    loaded = reload(model)
    assert weights(loaded) == weights(model)
    assert loaded.score(case.X_new, case.y_new) > 0.85


@pytest.mark.parametrize(
    "labels",
    [
        [1001, 1002, 1003],
        ["名词", "动词", "a\n"],
        ["only", "only", "only"],
        [True, False, True],
        [1, "1", 2.5],
        [("N", 1), ("N", 2), ("V", ("x",))],
        list(np.array([3, 1, 2], np.uint8)),
        list(np.array(["a", "b", "c"])),
    ],
    ids=repr,
)
def test_labels_come_back_with_their_types(labels, reload):
    X = [["one", "two", "three"]]
    model = Tagger().fit(X, [labels])
    for tagger in (model, reload(model)):
        [predicted] = tagger.predict(X)
        assert predicted == labels
        assert list(map(type, predicted)) == list(map(type, labels))
        assert set(tagger.classes_) == set(labels)


def test_a_label_that_a_file_cannot_hold_leaves_the_old_file(tmp_path):
    path = tmp_path / "model"
    path.write_text("earlier")
    with refused("cannot hold the frozenset", "pickle"):
        Tagger().fit([["a"]], [[frozenset("x")]]).save(path)
    assert path.read_text() == "earlier"


@pytest.mark.parametrize(
    "x",
    [
        ["a\n", "\ud83d", "", "名"],
        [{"a ": 1.5}, {"a\n": "b"}, {"a": -2}, {}],
        [("a", ["p"]), ("a", ["q"]), ("b", {"r": 3}), ("c", [])],
        np.arange(8.0).reshape(4, 2),
    ],
    ids=["tokens", "attributes", "both", "matrix"],
)
def test_every_form_of_tagger(x, reload):
    model = Tagger().fit([x, x], [["a", "b", "c", "d"]] * 2)
    loaded = reload(model)
    assert loaded.feature_names_ == model.feature_names_
    assert loaded.predict([x, x[::-1]]) == model.predict([x, x[::-1]])


def test_column_names_and_cardinality(reload):
    X = pd.DataFrame(np.eye(2), columns=["p", "q"])
    loaded = reload(MultiLabel(cardinality=(1, None)).fit(X, np.eye(2)))
    assert loaded.cardinality == (1, None)
    assert loaded.predict(X[["q", "p"]]).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("structure", "shape", "y"),
    [
        (Sets(cardinality=(1, 2)), (4, 9), [0, 1, 1, 0]),
        (DAGs(max_parents=1, exact=True), (2, 2, 9), [[0, 0], [1, 0]]),
    ],
)
def test_structures_with_pairs(structure, shape, y, reload):
    rng = np.random.default_rng(0)
    X = [(rng.normal(size=shape), rng.normal(size=(4, 4, 11)))]
    model = StructuredModel(structure).fit(X, [y])
    loaded = reload(model)
    assert repr(loaded.structure) == repr(structure)
    assert weights(loaded) == weights(model)
    assert as_lists(loaded.predict(X)) == [y]


def test_saving_a_loaded_model_gives_the_same_bytes(fitted, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    fitted.save(first)
    skstruct.load(first).save(second)
    assert first.read_bytes() == second.read_bytes()
