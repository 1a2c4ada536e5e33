"""Training gives the weights, predictions and fitted attributes that the released version gave.

`pinned/results.json` comes from commit a87889c. To write it again, unpack that in OLD and run:

    PYTHONPATH=OLD/src:tests python tests/test_pinned_results.py

A value is pinned by a digest of all but its floats, and by a few random projections of those.
"""

import dataclasses
import functools
import json
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pytest
from parsing.grammar import forms, treebank
from structures import mine

from skstruct import GraphLabeler, Matcher, MultiLabel, Parser, StructuredModel, Tagger, datasets
from skstruct.compat import CRF
from skstruct.constraints import Forbid, Restricted
from skstruct.grids import grid_graph
from skstruct.structures import DAGs, Sets, Trees

PINNED = Path(__file__).with_name("pinned") / "results.json"
N_TRAIN, N_TEST = 40, 8
TOLERANCE = 1e-3  # of a value's norm: processors differ in the order of sums
ADDED = {"trivial_predictor", "trivial_distortion"}  # fields that the released version lacks
TIMES = {"seconds", "time", "featgen_seconds", "training_seconds"}


def generated(make_example):
    """Turns a function from a generator to one example into one that gives `X` and `y`."""

    @functools.wraps(make_example)
    def make_data(**options):
        rng = np.random.default_rng(0)
        examples = [make_example(rng, **options) for _ in range(N_TRAIN + N_TEST)]
        return [x for x, _ in examples], [y for _, y in examples]

    return make_data


@generated
def sentences(rng):
    """Each label fills one run, and words are shared between labels."""
    lexicon = {"B-X": "Ada Oslo May", "I-X": "May Lee of", "O": "of the 12 saw"}
    tags = ["B-X"] + ["I-X"] * rng.integers(3) + ["O"] * rng.integers(1, 4)
    return [str(rng.choice(lexicon[tag].split())) for tag in tags], tags


@generated
def vectors(rng):
    tags = np.sort(rng.integers(3, size=rng.integers(2, 6)))
    return rng.normal(np.eye(3)[tags], 0.7), tags.tolist()


def named_items():
    X, y = vectors()
    items = [[{"top": str(v.argmax()), "a": v[0], "b": v[1] ** 2} for v in x] for x in X]
    return items, [list(map(str, tags)) for tags in y]


def restricted_vectors():
    X, y = vectors()
    return [Restricted(x, fixed={0: tags[0]}) for x, tags in zip(X, y, strict=True)], y


def label_sets():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_TRAIN + N_TEST, 4))
    scores = rng.normal(X @ rng.normal(size=(4, 5)))
    return X, (scores >= np.minimum(scores.max(axis=1, keepdims=True), 1)).astype(int)


@generated
def images(rng):
    labels = np.sort(rng.integers(3, size=6)).reshape(2, 3)
    return grid_graph(rng.normal(np.eye(3)[labels], 0.7), edge_features="contrast"), labels


@generated
def forests(rng):
    labels = np.sort(rng.integers(3, size=5))
    edges = [(rng.integers(node), node) for node in range(1, 5)]
    return (rng.normal(np.eye(3)[labels], 0.7), edges), labels


@generated
def matchings(rng, graphs=True):
    graph, colours, order = rng.random((5, 5)), rng.normal(size=(5, 2)), rng.permutation(5)
    graph *= graph > 0.6
    features = np.square(colours[:, None] - rng.normal(colours, 0.7)[order])
    return (features, graph, graph[order][:, order]) if graphs else features, np.argsort(order)


@generated
def elements(rng, kind, pairs=False):
    """A set, a tree or a DAG over four nodes, whose true elements stand out in one feature."""
    parents = np.array([-1, *(rng.integers(node) for node in range(1, 4))])
    edges = (np.arange(4)[:, None] == parents).astype(int)
    marks = rng.permutation([1, 1, 0, 0]) if kind == "set" else edges
    x = rng.normal(marks[..., None] * [1.5, 0, -0.5])
    x = (x, rng.normal(size=(marks.size, marks.size, 2))) if pairs else x
    return x, parents if kind == "tree" else marks


def papers_trees():
    problem = datasets.make_trees(N_TRAIN + N_TEST, n_nodes=4)
    return problem.X, problem.y


def rankings():
    return mine.rankings([4] * (N_TRAIN + N_TEST), noise=1.0)


def trees():
    return treebank(N_TRAIN + N_TEST)


def ends_outside(x, y):
    return y[-1] == "O"


def n_outside(x, y):
    return y.count("O")


def share_wrong(true, predicted):
    return float(np.mean(true != predicted))


def uses_gibbs(model, X, y):
    model.calibrate(X, y)
    return model.predict_confidence(X, n_draws=10), model.sample_gibbs(X, 2)


def uses_theorems(model, X, y):
    analysis = model.analyze(X, y)
    checks = analysis.assumption_a, analysis.assumption_b, analysis.assumption_c
    bounds = analysis.theorem_1(n_draws=20), analysis.theorem_2(beta=0.5)
    return analysis.uniform_beta(), [check(n_draws=20) for check in checks], bounds


METHODS = {
    "predict": lambda model, X, y: model.predict(X),
    "score": lambda model, X, y: model.score(X, y),
    "marginals": lambda model, X, y: model.predict_marginals(X),
    "log_probability": lambda model, X, y: model.log_probability(X, y),
    "top_k": lambda model, X, y: model.predict_top_k(X, 3),
    "sample": lambda model, X, y: model.sample(X, 2),
    "spans": lambda model, X, y: model.predict_spans(X),
    "decision": lambda model, X, y: model.decision_function(X),
    "from_words": lambda model, X, y: (model.tag(forms(X)), model.predict(forms(X))),
    "best_score": lambda model, X, y: model.predict_top_k(X, 1),
    "certify": lambda model, X, y: model.certify(X, y),
    "gibbs": uses_gibbs,
    "theorems": uses_theorems,
}
SUMS = "marginals log_probability top_k"


def case(estimator, data, methods="", *, fit=None, **options):
    """`methods` names entries of `METHODS`, and `fit` is "dev" or "sample_weight"."""
    epochs = {"max_iterations" if estimator is CRF else "max_iter": 4}
    methods = ["predict", "score", *methods.split()]
    return functools.partial(estimator, **epochs | options), data, methods, fit


def structured(structure, data, methods="", **options):
    return case(StructuredModel, data, methods, structure=structure, **options)


def of(kind, pairs=False):
    return functools.partial(elements, kind=kind, pairs=pairs)


CASES = {
    "tagger": case(Tagger, sentences, "spans"),
    "tagger-vectors": case(Tagger, vectors, f"{SUMS} sample certify gibbs"),
    "tagger-named-features": case(Tagger, named_items),
    "tagger-dev": case(Tagger, vectors, fit="dev", max_iter=20, patience=2),
    "tagger-sample-weights": case(Tagger, vectors, fit="sample_weight"),
    "tagger-costs": case(Tagger, vectors, label_costs={0: 2, 1: {2: 0.5}}),
    "tagger-l1": case(Tagger, vectors, l1=0.05),
    "tagger-pac-bayes": case(Tagger, vectors, pac_bayes=True),
    "tagger-conditional": case(Tagger, sentences, "marginals", objective="conditional"),
    "tagger-hmm": case(Tagger, sentences, objective="generative"),
    "tagger-generative": case(Tagger, vectors, objective="generative", solver="lbfgs"),
    "tagger-perceptron": case(Tagger, vectors, objective="perceptron"),
    "tagger-slack": case(Tagger, vectors, objective="slack"),
    "tagger-max-loss": case(Tagger, vectors, objective="max-loss"),
    "tagger-lbfgs": case(Tagger, vectors, objective="conditional", solver="lbfgs"),
    "tagger-owlqn": case(Tagger, vectors, objective="conditional", solver="lbfgs", l1=0.05),
    "tagger-subgradient": case(Tagger, vectors, solver="subgradient"),
    "tagger-frank-wolfe": case(Tagger, vectors, solver="frank-wolfe"),
    "tagger-exponentiated": case(Tagger, vectors, solver="exponentiated"),
    "tagger-exponentiated-conditional": case(
        Tagger, vectors, objective="conditional", solver="exponentiated"
    ),
    "tagger-bio": case(Tagger, sentences, "marginals", constraints="bio"),
    "tagger-forbid": case(Tagger, vectors, "top_k", constraints=Forbid(transitions=[(2, 0)])),
    "tagger-restricted": case(Tagger, restricted_vectors, "marginals"),
    "tagger-contiguous": case(Tagger, vectors, "top_k", constraints="contiguous"),
    "tagger-functions": case(
        Tagger, sentences, constraints=ends_outside, output_features=n_outside, max_iter=2
    ),
    "labels": case(MultiLabel, label_sets, f"{SUMS} decision"),
    "labels-no-pairs": case(MultiLabel, label_sets, SUMS, pairs=False, cardinality=(1, None)),
    "labels-greedy": case(MultiLabel, label_sets, search="greedy"),
    "labels-uniform": case(MultiLabel, label_sets, objective="max-loss", search="uniform"),
    "labels-conditional": case(MultiLabel, label_sets, objective="conditional"),
    "labels-sampled-sum": case(MultiLabel, label_sets, objective="conditional", search="greedy"),
    "labels-own-loss": case(MultiLabel, label_sets, objective="slack", loss=share_wrong),
    "labels-exhaustive": case(
        MultiLabel, label_sets, objective="slack", search="exhaustive", solver="exponentiated"
    ),
    "parser": case(Parser, trees, "from_words best_score"),
    "parser-order-1": case(Parser, trees, "marginals log_probability", order=1),
    "graphs": case(GraphLabeler, images, SUMS),
    "graphs-forests": case(GraphLabeler, forests),
    "matcher": case(Matcher, matchings, SUMS),
    "matcher-no-graphs": case(Matcher, functools.partial(matchings, graphs=False), partial=True),
    "sets": structured(Sets(cardinality=2), of("set", pairs=True), "theorems"),
    "trees": structured(Trees(), of("tree"), SUMS),
    "trees-conditional": structured(Trees(root="fixed"), of("tree"), objective="conditional"),
    "trees-of-the-paper": structured(Trees(), papers_trees, objective="max-loss", search="greedy"),
    "dags": structured(DAGs(), of("dag", pairs=True)),
    "own-plain": structured(mine.Rankings(), rankings, "log_probability", max_iter=2),
    "own-compiled": structured(mine.CompiledRankings(), rankings),
    "crf": case(CRF, named_items, "marginals", fit="dev", c1=0.1, c2=0.1),
    "crf-stops": case(CRF, named_items, max_iterations=100, period=2, delta=0.05),
    "crf-l2sgd": case(CRF, named_items, algorithm="l2sgd"),
    "crf-ap": case(CRF, named_items, fit="dev", algorithm="ap"),
    "crf-pa": case(CRF, named_items, algorithm="pa", all_possible_transitions=True),
}


def outline(value, floats):
    """The value as plain data, with its floats moved to `floats`, and without times."""
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value) if field.name not in ADDED)
        value = {name: getattr(value, name) for name in names}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        keys = sorted(value.keys() - TIMES, key=str)
        return [(str(key), outline(value[key], floats)) for key in keys]
    if isinstance(value, list | tuple):
        return [outline(each, floats) for each in value]
    if isinstance(value, float) and np.isfinite(value):
        floats.append(value)
        return "float"
    return str(value)


def summarise(value):
    """A digest, and then if there are floats, their norm and three projections of them."""
    floats = []
    digest = f"{zlib.crc32(json.dumps(outline(value, floats)).encode()):08x}"
    projections = np.random.RandomState(0).normal(size=(3, len(floats))) @ floats
    figures = [np.linalg.norm(floats), *projections] if floats else []
    return [digest, *(float(f"{figure:.6g}") for figure in figures)]


def results(name):
    """By name, what the case's methods return and the values of its fitted attributes."""
    new_model, data, methods, fit = CASES[name]
    X, y = data()
    test = X[N_TRAIN:], y[N_TRAIN:]
    model = new_model()
    dev = dict(zip(["X_dev", "y_dev"], test, strict=True)) if type(model) is CRF else {"dev": test}
    extras = {None: {}, "dev": dev, "sample_weight": {"sample_weight": 1 + np.arange(N_TRAIN) % 3}}
    model.fit(X[:N_TRAIN], y[:N_TRAIN], **extras[fit])
    found = {method: METHODS[method](model, *test) for method in methods}
    fitted = [each for each in dir(model) if each.endswith("_") and not each.startswith("_")]
    found |= {each: getattr(model, each) for each in fitted if hasattr(model, each)}
    if type(model) is CRF:  # a wrapper, and a size in bytes that compression may change
        found |= {"tagger_": model.tagger_.labels(), "size_": model.size_ > 0}
    return found


def agree(summary, pinned):
    close = pytest.approx(pinned[1:], abs=TOLERANCE * pinned[1] if pinned[1:] else 0)
    return summary[0] == pinned[0] and summary[1:] == close


@pytest.mark.parametrize("name", CASES)
def test_results_are_those_of_the_released_version(name):
    pinned, found = json.loads(PINNED.read_text("utf-8"))[name], results(name)
    assert sorted(pinned.keys() - found.keys()) == []
    changed = [key for key in pinned if not agree(summarise(found[key]), pinned[key])]
    assert changed == [], {key: found[key] for key in changed}


def test_a_summary_shows_changes_but_not_rounding():
    weights = np.random.default_rng(0).normal(size=(20, 5))
    pinned = summarise([weights, "a"])
    assert agree(summarise([weights.astype(np.float32), "a"]), pinned)
    for changed in ([weights, "b"], [weights.T, "a"], [weights[::-1], "a"], [weights * 1.01, "a"]):
        assert not agree(summarise(changed), pinned)


if __name__ == "__main__":
    summaries = ({key: summarise(value) for key, value in results(name).items()} for name in CASES)
    lines = map('"{}": {}'.format, CASES, map(json.dumps, summaries))
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
