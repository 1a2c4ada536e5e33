"""Constrained taggers, against every labelling scored from the public weights."""

import copy
import itertools
import pickle
from collections import Counter

import numpy as np
import pytest
from scipy import sparse, special, stats
from seqeval import scheme as schemes
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from skstruct import Tagger, load
from skstruct.constraints import Forbid, Restricted
from skstruct.formats import FormatError
from skstruct.metrics import entity_spans
from skstruct.metrics.entities import may_follow, scheme_of

LABELS = ["B-X", "B-Y", "I-X", "O"]
FORBID = Forbid(transitions=[("O", "B-Y"), ("B-X", "B-X")], first=["B-Y"], last=["O"])


def is_contiguous(x, y):
    return len(list(itertools.groupby(y))) == len(set(y))


def is_bio(x, y):
    return all(b != "I-X" or a in ("B-X", "I-X") for a, b in itertools.pairwise(["O", *y]))


def is_not_forbidden(x, y):
    pairs = set(itertools.pairwise(y))
    return y[0] != "B-Y" and y[-1] != "O" and pairs.isdisjoint(FORBID.transitions)


def one_outside(x, y):
    return y.count("O") == 1


def ends_agree(x, y):
    return y[0] == y[-1]


CONSTRAINTS = {
    "bio": ("bio", [is_bio]),
    "forbid": (FORBID, [is_not_forbidden]),
    "contiguous": ("contiguous", [is_contiguous]),
    "function": (one_outside, [one_outside]),
    "all": (
        ["bio", "contiguous", FORBID, one_outside],
        [is_bio, is_contiguous, is_not_forbidden, one_outside],
    ),
}
every_constraint = pytest.mark.parametrize(
    ("constraints", "checks"), CONSTRAINTS.values(), ids=CONSTRAINTS
)


def inputs(n, length, seed=1, width=4):
    return list(np.random.default_rng(seed).normal(size=(n, length, width)))


def valid(checks, length):
    outputs = map(list, itertools.product(LABELS, repeat=length))
    return [y for y in outputs if all(check(None, y) for check in checks)]


def planted(checks, n=40, seed=0):
    """Each input's output is the valid one that agrees with it most."""
    X, outputs = inputs(n, 4, seed), valid(checks, 4)
    places = [list(map(LABELS.index, y)) for y in outputs]
    return X, [outputs[x[range(4), places].sum(axis=1).argmax()] for x in X]


@pytest.fixture(scope="module")
def free():
    return Tagger().fit(*planted([]))


def under(model, constraints, **options):
    return copy.copy(model).set_params(constraints=constraints, **options)


def chances(free, x, outputs):
    """The unconstrained model's probabilities, shared out among these outputs."""
    return special.softmax(free.log_probability([x] * len(outputs), outputs))


@every_constraint
def test_top_k_is_the_best_of_the_valid_outputs(free, constraints, checks):
    model, outputs, X = under(free, constraints), valid(checks, 5), inputs(6, 5)
    for x, best, ranked in zip(X, model.predict(X), model.predict_top_k(X, 5), strict=True):
        expected = [outputs[index] for index in np.argsort(-chances(free, x, outputs))[:5]]
        assert [y for y, _ in ranked] == expected
        assert best == expected[0]


@every_constraint
def test_probabilities_and_samples_are_those_of_the_valid_outputs(free, constraints, checks):
    model, outputs, x = under(free, constraints), valid(checks, 4), 0.3 * inputs(1, 4)[0]
    expected = chances(free, x, outputs)
    marginals = np.tensordot(expected, np.array(outputs)[:, :, None] == np.array(LABELS), 1)
    np.testing.assert_allclose(model.predict_marginals([x])[0], marginals, atol=1e-9)
    logs = model.log_probability([x, x], [outputs[0], ["I-X", "O", "I-X", "O"]])
    assert np.exp(logs) == pytest.approx([expected[0], 0])
    seen = Counter(map(tuple, model.sample([x], 1500)[0]))
    counts = [seen[tuple(y)] for y in outputs]
    assert sum(counts) == 1500
    assert stats.chisquare(counts, 1500 * expected).pvalue > 1e-3


@every_constraint
@pytest.mark.filterwarnings("ignore:exact search under the constraints")
def test_nothing_breaks_a_constraint_on_longer_inputs(free, constraints, checks):
    model, X = under(free, constraints), [*inputs(2, 25), np.zeros((0, 4))]
    outputs = [*model.predict(X), *under(model, constraints, predict_search="greedy").predict(X)]
    outputs += itertools.chain(*model.sample(X, 3), *model.sample_gibbs(X, 2, scale=3.0))
    assert Counter(map(len, outputs)) == {25: 14, 0: 7}
    assert all(check(None, y) for y in outputs if y for check in checks)


def test_contiguous_samples_are_exact_where_the_chain_would_split_every_draw(free):
    x = 4 * np.eye(4)[[0, 3] * 3]
    outputs = valid([is_contiguous], 6)
    assert not any(is_contiguous(x, y) for y in free.sample([x], 200)[0])
    seen = Counter(map(tuple, under(free, "contiguous").sample([x], 4000)[0]))
    shares = [seen[tuple(y)] / 4000 for y in outputs]
    assert shares == pytest.approx(chances(free, x, outputs), abs=0.03)


def test_a_search_that_is_cut_short_stays_valid_and_says_so():
    X = inputs(10, 30, width=20)
    model = Tagger(max_iter=2).fit(X, [x.argmax(axis=1).tolist() for x in X])
    x = Restricted(inputs(1, 2000, width=20)[0], fixed={10: 3, 700: 3, 1500: 4})
    with pytest.warns(UserWarning, match="cut short on 1 of 1 example"):
        (y,) = model.set_params(constraints="contiguous").predict([x])
    assert is_contiguous(x, y)
    assert (y[10], y[700], y[1500]) == (3, 3, 4)
    assert len(set(y)) > 5


def test_a_function_is_called_once_if_the_best_output_is_valid(free):
    calls = []
    under(free, lambda x, y: calls.append(y) is None).predict(inputs(3, 20))
    assert calls == free.predict(inputs(3, 20))


@pytest.mark.parametrize("constraints", [None, "contiguous"])
def test_restrictions_of_one_input(free, constraints):
    checks = [lambda x, y: y[1] == "O" and y[-1] in ("B-X", "I-X")]
    outputs, model = (
        valid(checks + [is_contiguous] * bool(constraints), 5),
        under(free, constraints),
    )
    for x in inputs(5, 5):
        restricted = Restricted(x, fixed={1: "O"}, allowed={-1: {"B-X", "I-X", "unknown"}})
        expected = [*model.predict([x]), outputs[chances(free, x, outputs).argmax()]]
        assert model.predict([x, restricted]) == expected


def test_restrictions_pass_through_cross_validation_and_certify():
    X, y = planted([])
    known = [Restricted(x, fixed=dict(enumerate(tags))) for x, tags in zip(X, y, strict=True)]
    assert cross_val_score(Tagger(), known, y, cv=2).tolist() == [1, 1]
    model = Tagger().fit(known[:20], y[:20])
    assert not model.coef_.any()  # no candidate was allowed
    assert model.certify(known[20:], y[20:]).distortion == 0


@pytest.mark.parametrize("name", ["bio", "contiguous", "function"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"objective": "slack"},
        {"objective": "max-loss"},
        {"objective": "conditional"},
        {"objective": "conditional", "search": "exhaustive"},
        {"objective": "generative"},
        {"objective": "perceptron"},
        {"solver": "frank-wolfe"},
        {"loss": lambda true, y: float(true != y)},
    ],
    ids=lambda options: "-".join(map(str, options.values()))[:24],
)
def test_every_objective_learns(name, options):
    constraints, checks = CONSTRAINTS[name]
    model = Tagger(constraints=constraints, max_iter=3, n_restarts=2, **options)
    X, y = planted(checks, seed=1)
    assert model.fit(*planted(checks, 30)).score(X, y) > 0.5  # chance is about 0.3
    assert all(check(None, y) for y in model.predict(X) for check in checks)


@pytest.mark.parametrize("name", ["bio", "contiguous", "function"])
def test_training_meets_the_rivals_that_listing_finds(name):
    constraints, checks = CONSTRAINTS[name]
    data = planted(checks, 20)
    start = (
        Tagger(max_iter=1).fit(*planted([], 8, 2)).set_params(warm_start=True)
    )  # so that no scores tie
    exact, listed, threaded = (
        under(start, constraints, **options).fit(*data).coef_
        for options in ({}, {"search": "exhaustive"}, {"n_jobs": 2})
    )
    np.testing.assert_allclose(exact, listed, atol=1e-6)
    assert (exact == threaded).all()
    assert not np.allclose(exact, under(start, None).fit(*data).coef_, atol=1e-3)


@pytest.fixture(scope="module")
def featured():
    return Tagger(output_features=ends_agree, max_iter=8).fit(*planted([ends_agree]))


def test_a_feature_of_whole_outputs_is_learned(featured):
    X, y = planted([ends_agree], 60, seed=1)
    assert featured.output_coef_.shape == (1,)
    assert featured.transitions_.shape == (4, 4)
    assert featured.output_coef_[0] > 0
    assert featured.score(X, y) > Tagger(max_iter=8).fit(*planted([ends_agree])).score(X, y)
    assert featured.predict(X) == under(featured, None, predict_search="exhaustive").predict(X)


def test_a_feature_adds_its_weight_to_the_score(featured):
    (x,) = inputs(1, 3)
    ((_, best), *_), outputs = featured.predict_top_k([x], 1)[0], valid([], 3)
    markers = [[1, 1, 0], [1, 0, 0], [1, 0, 1]]
    unary = (
        np.hstack([markers, featured._task.items.scaler.apply(sparse.csr_array(x)).toarray()])
        @ featured.coef_.T
    )
    places = np.array([list(map(LABELS.index, y)) for y in outputs])
    scores = unary[range(3), places].sum(1) + featured.transitions_[
        places[:, :2], places[:, 1:]
    ].sum(1)
    scores += featured.output_coef_ * [ends_agree(x, y) for y in outputs]
    assert best == pytest.approx(scores.max(), abs=1e-5)
    seen = Counter(map(tuple, featured.sample([x], 2000)[0]))
    assert [seen[tuple(y)] / 2000 for y in outputs] == pytest.approx(
        special.softmax(scores), abs=0.04
    )


def test_saving_keeps_constraints_but_no_code(free, featured, tmp_path):
    path, X = tmp_path / "model", inputs(5, 5)
    model = under(free, ["bio", FORBID])
    model.save(path)
    for copied in (load(path), pickle.loads(pickle.dumps(model))):
        assert copied.get_params() == model.get_params() == clone(model).get_params()
        assert copied.predict(X) == model.predict(X) != free.predict(X)
    assert load(path).set_params(constraints=None).predict(X) == free.predict(X)
    model = under(featured, ["bio", one_outside])
    model.save(path)
    with pytest.raises(FormatError, match=r"your own constraints \('bio', one_outside\)"):
        load(path)
    with pytest.raises(FormatError, match="just the 1 function"):
        load(path, constraints=["bio", one_outside], output_features=ends_agree)
    loaded = load(path, constraints=one_outside, output_features=ends_agree)
    assert loaded.constraints == ["bio", one_outside]
    assert loaded.predict(X) == model.predict(X)


def test_pac_bayes_dev_and_checkpoints_work_under_constraints(tmp_path):
    constraints, checks = CONSTRAINTS["all"]
    data, dev = planted(checks, 12), planted(checks, 5, seed=1)
    model = Tagger(constraints=constraints, max_iter=2)
    first = model.fit(*data, dev=dev, checkpoint=tmp_path / "kept").coef_
    assert (model.fit(*data, dev=dev, checkpoint=tmp_path / "kept").coef_ == first).all()
    bounded = Tagger(constraints="contiguous", pac_bayes=True).fit(*planted([is_contiguous], 200))
    assert bounded.certificate_.bound < 0.9


@pytest.mark.parametrize("objective", ["margin", "conditional"])
@pytest.mark.parametrize(
    ("constraints", "wrong", "message"),
    [
        ("bio", "B-X O I-X", "example 2, item 2: 'I-X' after 'O' breaks the constraint 'bio'"),
        ("bio", "I-Z O O", "example 2, item 0: 'I-Z' at the start .* use 'iob1'"),
        ("contiguous", "O B-X O", "example 2, item 2: a second segment of 'O'"),
        (FORBID, "B-X I-X O", "example 2, item 2: 'O' at the end breaks the constraint Forbid"),
        (one_outside, "O O O", "example 2: its labels break the constraint one_outside"),
        (None, "B-X B-X O", "example 2, item 1: 'B-X' is not among the labels allowed"),
    ],
)
@pytest.mark.filterwarnings("ignore:Forbid names")
def test_a_training_example_that_breaks_a_constraint_is_named(
    constraints, wrong, message, objective
):
    last = list("abc") if constraints else Restricted(list("abc"), fixed={1: "O"})
    y = [["O", "B-X"], [], wrong.split()]
    with pytest.raises(ValueError, match=message):
        Tagger(constraints=constraints, objective=objective).fit([list("ab"), [], last], y)


def test_warm_start_and_analyze_check_their_truths(free):
    X, y = [np.zeros((0, 4)), *inputs(2, 2)], [[], ["O", "O"], ["O", "I-X"]]
    with pytest.raises(ValueError, match="example 2, item 1"):
        under(free, "bio", warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="example 1, item 1"):
        under(free, "bio").analyze(X[1:], y[1:])
    with pytest.raises(ValueError, match="analyze needs uniform draws"):
        under(free, "contiguous").analyze(X[1:], y[1:])


@pytest.mark.parametrize(
    ("constraints", "restrictions", "message"),
    [
        ("bio", {"fixed": {1: "O", 2: "I-X"}}, "example 1: no labelling satisfies"),
        ("contiguous", {"fixed": {0: "O", 1: "B-X", 2: "O"}}, "example 1: no labelling satisfies"),
        (one_outside, {"fixed": {0: "O", 1: "O"}}, "example 1: no labelling satisfies"),
        (None, {"fixed": {0: "O"}, "allowed": {-3: ["B-X"]}}, "example 1: no labelling satisfies"),
        (None, {"fixed": {3: "O"}}, "example 1: the int 3 is not a position among its 3 items"),
        (None, {"fixed": {2: "Z"}}, r"example 1, item 2: the model has none of .*\['Z'\]"),
        (None, {"allowed": {2: "O"}}, r"allowed\[2\] must be a list or a set"),
        (None, {"fixed": ["O"]}, "fixed must be a dict by position"),
        ("contigous", {}, "unknown constraint 'contigous'"),
        ([("O", "O")], {}, "a constraint must be a name, a Forbid or a function"),
        (lambda x, y: None, {}, "example 0: the constraint <lambda> must give True or False"),
    ],
)
def test_faults_in_prediction(free, constraints, restrictions, message):
    first, second = inputs(2, 3)
    with pytest.raises(ValueError, match=message):
        under(free, constraints).predict([first, Restricted(second, **restrictions)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraints": "bio"}, "'bio' needs tags such as 'B-PER' and 'O', not the str 'N'"),
        ({"output_features": "length"}, "output_features must be functions"),
        ({"output_features": lambda x, y: {"a": 1}}, "example 0: the feature <lambda> must give"),
        ({"output_features": lambda x, y: np.nan}, "must give a finite number"),
        ({"output_features": lambda x, y: [1] * len(x)}, "example 1: .* gave 2 numbers, not 1"),
        ({"output_features": lambda x, y: []}, "must give at least one number"),
    ],
)
def test_faults_in_training(options, message):
    with pytest.raises(ValueError, match=message):
        Tagger(**options).fit([["a"], ["a", "b"]], [["N"], ["N", "V"]])


def test_forbid_warns_of_a_label_that_the_model_lacks(free):
    with pytest.warns(UserWarning, match="Forbid names 'Z'"):
        under(free, Forbid(first=["Z"])).predict(inputs(1, 2))


def test_iob1_has_its_own_name():
    X, y = [["a", "b", "c"]], [["I-X", "B-X", "I-Y"]]
    model = Tagger(constraints="iob1").fit(X, y)
    assert model.predict(X) == y
    with pytest.raises(ValueError, match=r"'bio' forbids 'I-Y'.* use 'iob1'"):
        model.set_params(constraints="bio").predict(X)


def spelled(spans, length, scheme):
    tags = ["O"] * length
    for label, start, stop in spans:
        prefixes = ["I"] * (stop - start)
        if scheme != "IOE2" and (scheme != "IOB1" or tags[start - 1][2:] == label):
            prefixes[0] = "B"
        if scheme in ("IOE2", "IOBES", "BILOU"):
            last, single = {"IOE2": "EE", "IOBES": "ES", "BILOU": "LU"}[scheme]
            prefixes[-1] = last if len(prefixes) > 1 else single
        tags[start:stop] = [f"{prefix}-{label}" for prefix in prefixes]
    return tags


@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "IOE2", "IOBES", "BILOU"])
def test_valid_tags_are_the_spellings_of_entities(scheme):
    prefixes = [prefix.name for prefix in getattr(schemes, scheme).allowed_prefix]
    tags = ["O", *(f"{prefix}-{kind}" for prefix in prefixes if prefix != "O" for kind in "XY")]
    ours = scheme if scheme == "IOB1" else scheme_of(tags)
    for y in map(list, itertools.product(tags, repeat=3)):
        is_valid = all(may_follow(*pair, ours) for pair in itertools.pairwise(["O", *y, "O"]))
        assert is_valid == (spelled(entity_spans(y), 3, scheme) == y)


def test_two_schemes_of_tags_are_refused():
    with pytest.raises(ValueError, match="'bio' and 'iob1' together"):
        Tagger(constraints=["bio", "iob1"]).fit([["a"]], [["O"]])


def test_records_see_the_words_two_places_away():
    X = [[first, "and", "then", "and", last] for first in "ab" for last in "ab"] + [["a"], ["b"]]
    y = [["S", "T", x[0] + x[4], "U", "E"] for x in X[:4]] + [["S"]] * 2
    tagger = Tagger(constraints="contiguous").fit(X, y)
    assert tagger.predict(X) == y != Tagger().fit(X, y).predict(X)
    rows = tagger._task.problem([["a", "b"], ["then", "and", "b"]]).nodes.nodes
    names = np.array(tagger.feature_names_)[rows.columns].reshape(5, -1)
    far = [[name.split("=")[1] for name in row if "2]" in name] for row in names]
    edge = "<edge>"
    assert far == [[edge, edge], [edge, edge], [edge, "b"], [edge, edge], ["then", edge]]
