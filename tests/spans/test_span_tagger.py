"""`SpanTagger`, beyond what `tests/estimators` asks of every estimator."""

import itertools
import re
from collections import Counter

import numpy as np
import pytest
from estimators.samples import SPANS as CASE
from estimators.samples import phrases, refused
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from skstruct import SpanTagger, load
from skstruct.compiled.threads import Threads
from skstruct.estimators.span_tagger import task as tasks
from skstruct.estimators.span_tagger.annotations import Annotation
from skstruct.estimators.span_tagger.inputs import Text
from skstruct.estimators.span_tagger.lexicon import Corpus, Lexicon
from skstruct.linear.methods import choose_method
from skstruct.linear.risks import make_risk
from skstruct.metrics import Span, span_report

WORDS = ["我们", "喜欢", "图书馆", "的", "书", "NBA"]


def segmented(n, seed):
    rng = np.random.default_rng(seed)
    X, y = [], []
    for _ in range(n):
        words = rng.choice(WORDS[:5], 4).tolist() + WORDS[5:]
        stops = np.cumsum(list(map(len, words))).tolist()
        X.append("".join(words))
        y.append([Span("word", *ends) for ends in itertools.pairwise([0, *stops])])
    return X, y


def as_strings(X, y):
    texts, spans = [], []
    for tokens, own in zip(X, y, strict=True):
        texts.append(text := "🙂 " + "  ".join(tokens))
        places = [match.span() for match in re.finditer(r"\w+", text)]
        spans.append([Span(label, places[a][0], places[b - 1][1]) for label, a, b in own])
    return texts, spans


def fits_with(kind, a, b):
    is_apart = a.stop <= b.start or b.stop <= a.start
    is_nested = (a.start - b.start) * (a.stop - b.stop) <= 0 and a[1:] != b[1:]
    return is_apart or (kind == "nested" and is_nested)


def every_output(kind, n, width, labels):
    outputs = [[]]
    for start, stop in itertools.combinations(range(n + 1), 2):
        spans = [Span(label, start, stop) for label in labels if stop - start <= width]
        outputs += [
            [*output, span]
            for output in outputs
            for span in spans
            if all(fits_with(kind, span, other) for other in output)
        ]
    return [y for y in outputs if kind != "tiling" or sum(b - a for _, a, b in y) == n]


def random_model(kind, n_labels=2):
    X = [["a", "B", "c"], [], ["B", "a", "a", "c"]] * n_labels
    y = [[(i // 3, 0, 1), (0, 1, len(x))] if x else [] for i, x in enumerate(X)]
    model = SpanTagger(kind=kind, max_width=3, max_iter=1).fit(X, y)
    shape = len(model._weights), n_labels
    model._weights = model._weights.astype(float)
    model._weights[:, :n_labels] = np.random.default_rng(0).normal(0, 0.1, shape)
    return model, X, y


@pytest.mark.slow
@pytest.mark.parametrize("kind", tasks.KINDS)
def test_inference_agrees_with_enumeration(kind):
    model, x = random_model(kind)[0], ["B", "a", "new", "c"]
    outputs = every_output(kind, 4, 3, [0, 1])
    logs = model.log_probability([x] * len(outputs), outputs)
    assert logsumexp(logs) == pytest.approx(0, abs=1e-9)
    assert set(model.predict([x])[0]) == set(outputs[logs.argmax()])
    expected = Counter()
    for output, log in zip(outputs, logs, strict=True):
        expected.update(dict.fromkeys(output, np.exp(log)))
    likely = {span: chance for span, chance in expected.items() if chance >= 1e-3}
    assert model.predict_marginals([x])[0] == pytest.approx(likely)
    best = [set(output) for output, _ in model.predict_top_k([[], x], 3)[1]]
    assert best == [set(outputs[index]) for index in np.argsort(-logs)[:3]]


@pytest.mark.slow
@pytest.mark.parametrize("objective", ["conditional", "margin"])
@pytest.mark.parametrize(("kind", "n_labels"), [("nested", 9), ("tiling", 2)])
def test_gradients_are_finite_differences(kind, n_labels, objective):
    model, X, y = random_model(kind, n_labels)
    problem = model._for_training(model._task, model._task.training_problem(X, y))
    method, weights = choose_method(problem, objective, "auto", "auto"), model._weights
    direction, gradient = np.zeros_like(weights), np.zeros_like(weights)
    direction[:, :n_labels] = np.random.default_rng(1).normal(0, 1e-7, (len(weights), n_labels))
    with Threads(1) as threads:
        risk = make_risk(problem, method.objective, method.search, 1, threads)
        risk.evaluate(weights, 0, gradient)
        up, down = (risk.losses(weights + sign * direction, 0).mean() for sign in (1, -1))
    assert (gradient * direction).sum() == pytest.approx((up - down) / 2, rel=1e-5)


def test_it_nests_only_if_the_training_data_does():
    outer = [[span for span in own if span.label == "person"] for own in CASE.y]
    assert SpanTagger().fit(CASE.X, outer).settings_["kind"] == "disjoint"
    assert CASE.fit().predict(CASE.X_new) == CASE.y_new
    with pytest.warns(UserWarning, match="lie inside another.*example"):
        flat = CASE.fit(kind="disjoint")
    assert not any(
        Annotation(Text.of_tokens(x), y, 9, True).is_nested
        for x, y in zip(CASE.X, flat.predict(CASE.X), strict=True)
    )
    assert flat.score(CASE.X, CASE.y) < 0.9  # what it cannot give counts as missed


def test_spans_of_strings_count_characters(tmp_path):
    X, y = as_strings(CASE.X_new, CASE.y_new)
    model = SpanTagger(max_iter=8).fit(*as_strings(CASE.X, CASE.y), dev=(X, y))
    model.save(tmp_path / "model")
    assert model.settings_["tokens"] == "words"
    assert load(tmp_path / "model").predict([*X, "", " \n"]) == [*y, [], []]
    assert model.history_[model.best_epoch_ - 1]["dev_score"] == model.score(X, y) == 1
    with refused("trained on strings, but X holds lists of tokens"):
        model.predict(CASE.X)


def test_spans_inside_words_bring_in_characters():
    X = [f"{stem}{ending}" for stem in ("walk", "talk", "jump", "kick") for ending in ("ed", "ing")]
    model = SpanTagger().fit(X, [[("ending", 4, len(x))] for x in X])
    assert model.settings_["tokens"] == "characters"
    assert model.predict(["bumping"]) == [[("ending", 4, 7)]]
    with pytest.warns(UserWarning, match="8 of 8 training spans do not begin and end where"):
        SpanTagger(tokens="words").fit(X, [[("ending", 4, len(x))] for x in X])


@pytest.mark.slow
def test_words_that_tile_the_text_are_segmented():
    model, (X, y) = SpanTagger().fit(*segmented(60, 0)), segmented(20, 1)
    assert model.settings_["kind"] == "tiling"
    assert model.predict(X) == y
    assert model.log_probability(["我们书"], [[("word", 0, 2)]]) == [-np.inf]
    assert [span[1:] for span in model.predict(["ab 12"])[0]][-1][1] == 5
    with refused("example 1", "must tile", "token 2, '书'"):
        SpanTagger(kind="tiling").fit(["书", "我们书"], [[("word", 0, 1)], [("word", 0, 2)]])


@pytest.mark.slow
def test_confidence_averages_to_precision_where_it_was_calibrated():
    model = random_model("tiling")[0]
    new = [list(x) for x in itertools.product("aBc", repeat=4)][:30]
    model.calibrate(new, [[(0, 0, 2), (1, 2, 4)]] * len(new))
    predicted, confidences = model.predict(new), model.predict_confidence(new)
    is_right = [span in [(0, 0, 2), (1, 2, 4)] for spans in predicted for span in spans]
    assert list(map(len, confidences)) == list(map(len, predicted))
    assert np.concatenate(confidences).mean() == pytest.approx(np.mean(is_right), abs=0.05)


def test_a_warm_start_keeps_the_shape_of_the_model():
    model = CASE.fit(max_iter=1).set_params(warm_start=True, max_iter=3)
    assert model.fit(CASE.X_new, CASE.y_new).score(CASE.X, CASE.y) > 0.9
    with refused("example 0", "no label 'river'", "without warm_start"):
        model.fit([["Nile"]], [[("river", 0, 1)]])
    with refused("max_width has changed"):
        model.set_params(max_width=5).fit(CASE.X, CASE.y)


@pytest.mark.slow
def test_empty_examples_weights_and_a_loss():
    X, y = phrases(30)
    options = {"max_iter": 2, "loss": lambda true, found: len(set(true) ^ set(found))}
    plain = SpanTagger(**options).fit(X, y, sample_weight=range(30))
    padded = SpanTagger(**options).fit([[], *X, []], [[], *y, []], sample_weight=[5, *range(31)])
    np.testing.assert_array_equal(plain.coef_, padded.coef_)
    assert len(plain.feature_names_) == plain.coef_.shape[1]


@pytest.mark.parametrize(
    ("spans", "cause"),
    [
        ([("a", 0, 2), ("a", 1, 3)], "crosses"),
        ([("a", 0, 2), ("b", 0, 2)], "covers the same tokens"),
        ([("a", 0, 2), ("a", 0, 2)], "repeats"),
        ([("a", 0, 1), ("a", 0, 3)], "is wider than max_width"),
    ],
)
def test_spans_that_no_output_holds_are_named(spans, cause):
    with pytest.warns(UserWarning, match=f"1 of 2 training spans {cause}.*example 1 has"):
        SpanTagger(max_width=2, max_iter=1).fit([["w"], ["x", "y", "z"]], [[], spans])


@pytest.mark.parametrize(
    ("X", "y", "phrases"),
    [
        ("text", [[]], ["X must be a list"]),
        (["a", ["b"]], [[], []], ["example 1", "expected a string"]),
        ([["a"], "b"], [[], []], ["example 1", "a list of tokens, like the first"]),
        ([["a", 1]], [[]], ["example 0, item 1", "a token must be a string"]),
        ([["a"]], [["B-PER"]], ["example 0", "entity_spans"]),
        ([["a"]], [None], ["example 0", "a list of spans"]),
        ([["a"]], [[(0, 1, "PER")]], ["(label, start, stop)"]),
        ([["a"]], [[("PER", 0, 2)]], ["stop <= 1, the number of tokens"]),
        (["ab"], [[("PER", 1, 1)]], ["start < stop <= 2, the number of characters"]),
        ([["a"]], [[(None, 0, 1)]], ["example 0", "no partial labels"]),
        ([["a"]], [[]], ["no spans"]),
    ],
)
def test_wrong_data(X, y, phrases):
    with refused(*phrases):
        SpanTagger().fit(X, y)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("kind", "flat"),
        ("max_width", 0),
        ("max_width", 501),
        ("tokens", 1),
        ("tokens", "words"),
        ("miss_cost", 0),
    ],
)
def test_wrong_options(option, value):
    with refused(option):
        CASE.fit(**{option: value})


def test_a_text_past_the_limit_is_refused():
    model = CASE.fit(max_width=500, max_iter=1)
    with refused("example 1", "20,000 tokens", "limit of 16,777", "max_width"):
        model.predict([["a"], ["a"] * 20_000])


@given(st.text(max_size=30), st.sampled_from(["words", "characters"]))
def test_tokens_hold_all_but_white_space(string, unit):
    text = Text.of_string(string, unit)
    assert [string[a:b] for a, b in zip(text.starts, text.stops, strict=True)] == text.tokens
    assert re.sub(r"[\s\u200b]", "", "".join(text.tokens)) == re.sub(r"[\s\u200b]", "", string)


def test_a_text_never_learns_its_own_phrases():
    words = np.array([[100 + text, 1, 2] for text in range(20)]).ravel()
    starts = np.arange(0, 60, 3)
    spans = [(label, at + a, at + b) for at in starts for label, a, b in [(0, 0, 1), (1, 1, 3)]]
    corpus = Corpus(words, np.arange(0, 61, 3), 3)
    lexicon, held_out = Lexicon.learn(corpus, np.array(spans))
    assert np.argwhere(held_out).tolist() == [[start + 1, 1] for start in starts]
    assert np.count_nonzero(lexicon.look_up(corpus)) == 40


def test_the_report_counts_nested_spans():
    report = span_report(
        [[("a", 0, 2), ("b", 1, 2)], []], [[("a", 0, 2)], [("b", 1, 2), ("a", 0, 1)]]
    )
    assert [report[key] for key in ("precision", "recall", "f1", "support")] == [1 / 3, 0.5, 0.4, 2]
    assert report["labels"]["a"]["precision"] == 0.5
    with refused("example 0", "'B-PER'"):
        span_report([["B-PER"]], [[]])


@pytest.mark.parametrize("label", [..., None, {"LOC", "ORG"}])
def test_a_partial_label_is_refused(label):
    with refused("example 0: SpanTagger takes no partial labels"):
        SpanTagger().fit(["the Bank of Peru"], [[(label, 0, 8), ("LOC", 12, 16)]])
