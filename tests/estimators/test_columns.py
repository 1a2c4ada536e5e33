"""Columns of pandas, Polars and Hugging Face `datasets` give the model that lists give."""

import functools
import importlib

import numpy as np
import pandas as pd
import pytest
from estimators.samples import ALL_CASES, as_lists, label_sets, refused
from sklearn.model_selection import KFold, cross_val_score

from skstruct import MultiLabel, Tagger

pytestmark = pytest.mark.slow  # the quick tier lacks these packages


def dataset(values, **options):
    """Its rows are stored backwards, and reached through an index, as after `shuffle`."""
    datasets = importlib.import_module("datasets")
    stored = datasets.Dataset.from_dict({"values": values[::-1]}, **options)
    return stored.select(range(len(values) - 1, -1, -1))


def shuffled_index(series):
    return series.set_axis(np.random.default_rng(0).permutation(len(series)))


def arrow(values):
    return importlib.import_module("pyarrow").chunked_array([values])


HOLDERS = {
    "pandas": lambda values: shuffled_index(pd.Series(values)),
    "pandas from Parquet": lambda values: shuffled_index(arrow(values).to_pandas()),
    "pandas over Arrow": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(arrow(values))),
    "Arrow": arrow,
    "Polars": lambda values: importlib.import_module("polars").Series(values),
    "datasets": lambda values: dataset(values)["values"],
    "datasets as NumPy": lambda values: dataset(values).with_format("numpy")["values"],
    "datasets as PyTorch": lambda values: dataset(values).with_format("torch")["values"],
    "streamed datasets": lambda values: dataset(values).to_iterable_dataset()["values"],
}


def records(examples):
    return [[item._asdict() for item in own] for own in examples]


def job(name):
    """An estimator, and examples as plain data that Arrow can hold."""
    make, X, y, *_ = ALL_CASES[name.split()[0]]
    if name == "MultiLabel of texts":
        X, y = ALL_CASES["Tagger"][1:3]
        return make, list(map(" ".join, X)), [sorted(set(tags)) for tags in y]
    if name == "Tagger of numbers":
        return make, X, [list(map("ADNV".index, tags)) for tags in y]
    if name == "Tagger of vectors":
        return make, [[[len(word), word.count("e")] for word in x] for x in X[:20]], y[:20]
    if name == "SpanTagger":
        return make, X[:20], records(y[:20])
    if name == "Parser":
        return make, records(X[:20]), records(y[:20])
    if name == "Matcher":  # whole numbers, since `datasets` rounds others to single precision
        X = [x.round() for x in X]
    return make, as_lists(X), as_lists(y)


JOBS = [
    *("Tagger", "Tagger of numbers", "Tagger of vectors", "MultiLabel", "MultiLabel of texts"),
    *("SpanTagger", "Parser", "Transducer", "Matcher", "StructuredModel"),
]


@functools.cache
def outcome(name, hold):
    """All 200 examples are kept for `MultiLabel`, which then slices them to choose a threshold."""
    make, X, y = job(name)
    count = 200 if name.startswith("MultiLabel") else 20
    X, y, dev = hold(X[:count]), hold(y[:count]), (hold(X[:5]), hold(y[:5]))
    sample_weight = hold([1.0 + index % 3 for index in range(count)])
    model = make(max_iter=2).fit(X, y, sample_weight=sample_weight, dev=dev)
    return (
        model._weights.tobytes(),
        [record["dev_score"] for record in model.history_],
        as_lists(model.predict(X)),
        [[ranked.score for ranked in own] for own in model.predict_top_k(dev[0], 1)],
        model.score(X, y, sample_weight=sample_weight),
    )


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("name", JOBS)
def test_a_column_gives_the_model_that_a_list_gives(name, holder):
    assert outcome(name, HOLDERS[holder]) == outcome(name, list)


@pytest.mark.parametrize("name", ["Annotator", "GraphLabeler"])
def test_pandas_holds_examples_that_arrow_cannot(name):
    make, X, y, *_ = ALL_CASES[name]
    held = list(map(HOLDERS["pandas"], (X[:9], y[:9])))
    found = make(max_iter=1).fit(*held).predict(held[0])
    assert repr(found) == repr(make(max_iter=1).fit(X[:9], y[:9]).predict(X[:9]))


def test_spans_and_arcs_as_dicts_are_those_as_tuples():
    for name in "SpanTagger", "Parser":
        (make, X, y), plain = job(name), ALL_CASES[name]
        y = [[{key.replace("stop", "end"): it[key] for key in it} for it in own] for own in y]
        expected = make(max_iter=2).fit(plain.X[:20], plain.y[:20])
        assert make(max_iter=2).fit(X, y)._weights.tobytes() == expected._weights.tobytes()


def test_frames_of_polars_are_matched_by_the_names_of_columns():
    polars, (X, y) = importlib.import_module("polars"), label_sets(200)
    table, labels = polars.DataFrame(X), polars.DataFrame(y)
    model, plain = MultiLabel(max_iter=2).fit(table, labels), MultiLabel(max_iter=2).fit(X, y)
    assert model.feature_names_in_.tolist() == table.columns
    assert model.score(table[table.columns[::-1]], labels) == plain.score(X, y)
    tagger, tags = Tagger().fit([table], [y[:, 0]]), Tagger().fit([X], [y[:, 0]]).predict([X])
    assert tagger.predict([table[table.columns[::-1]]]) == tags


def test_class_labels_of_datasets():
    datasets = importlib.import_module("datasets")
    classes = datasets.List(datasets.ClassLabel(names=["red", "blue"]))
    y = dataset([[0], [1], [0, 1]] * 3, features=datasets.Features({"values": classes}))["values"]
    X = ["rose", "sky", "rose sky"] * 3
    model = MultiLabel().fit(X, y, dev=(X, y))
    assert model.predict(X[:3]) == [["red"], ["blue"], ["blue", "red"]]
    assert model.score(X, y) == 1
    assert Tagger().fit([x.split() for x in X], y).predict([["sky"]]) == [[1]]
    with refused("MultiLabelBinarizer"):
        MultiLabel().fit(X, list(y))


@pytest.mark.parametrize("holder", ["pandas", "Polars", "datasets"])
def test_cross_validation_slices_columns(holder):
    make, X, y = job("Tagger")
    scores = functools.partial(cross_val_score, make(max_iter=1), cv=KFold(2), error_score="raise")
    X, y = X[:6], y[:6]
    assert scores(*map(HOLDERS[holder], (X, y))).tolist() == scores(X, y).tolist()
