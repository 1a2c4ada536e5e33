"""Predicting a few examples at a time, from state that is kept between calls."""

import copy
import itertools
import pickle
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from estimators.samples import CASES, SPANS, as_lists, refused, sentences
from estimators.single_calls import fork_amid_calls, one_by_one
from hypothesis import example, given
from hypothesis import strategies as st

from skstruct import Tagger, load_predictor
from skstruct.estimators.tagger.words import WordFeatures
from skstruct.inference.candidates import KeptSearch
from skstruct.inference.kept import cached_property

X, Y = sentences(260)
ENTITIES = [[{"N": "B-X", "V": "I-X"}.get(tag, "O") for tag in y] for y in Y]


@pytest.fixture(scope="module")
def tagger():
    return Tagger().fit(X[:20], Y[:20])


@pytest.mark.parametrize("case", [*CASES.values(), SPANS], ids=[*CASES, "SpanTagger"])
def test_a_predictor_gives_one_by_one_what_the_estimator_gives_in_a_batch(case, tmp_path):
    model = case.fit(max_iter=1)
    model.save(tmp_path / "model")
    predictor, expected = load_predictor(tmp_path / "model"), as_lists(model.predict(case.X_new))
    assert as_lists(one_by_one(predictor, case.X_new)) == expected
    assert as_lists(predictor.predict(case.X_new[:5])) == expected[:5]
    for twin in pickle.loads(pickle.dumps(predictor)), copy.deepcopy(predictor):
        assert as_lists(twin.predict(case.X_new)) == expected
    assert repr(predictor) == f"<{type(model).__name__} predictor>"
    assert not hasattr(predictor, "fit")


def test_later_calls_make_no_new_search(tagger, monkeypatch):
    tagger.predict(X[:1])
    monkeypatch.setattr(KeptSearch, "__init__", None)
    assert one_by_one(tagger, X[:30]) == tagger.predict(X[:30])


def test_lengths_may_grow_and_shrink_between_calls(tagger):
    tokens = list(itertools.chain.from_iterable(X)) * 2
    inputs = [tokens[:length] for length in (3, 0, 128, 129, 1, 2048, 2049, 40)]
    assert one_by_one(tagger, inputs) == tagger.predict(inputs * 3)[: len(inputs)]


def test_changed_options_and_weights_take_effect_at_the_next_call():
    model = Tagger(warm_start=True, max_iter=1).fit(X[:3], Y[:3])
    answers = []
    for change in (
        lambda: None,
        lambda: model.fit(X, Y),
        lambda: model.set_params(predict_search="uniform", predict_restarts=1),
        lambda: model.set_params(predict_restarts=30),
    ):
        change()
        answers.append(model.predict(X))
        assert one_by_one(model, X) == answers[-1]
    assert all(a != b for a, b in itertools.pairwise(answers))
    with refused("n_jobs"):
        model.set_params(n_jobs=0).predict(X[:1])


def test_one_sentence_obeys_a_scheme_as_a_batch_does():
    model = Tagger(miss_cost=1).fit(X[:50], ENTITIES[:50])
    free = one_by_one(model, X)
    model.set_params(constraints="bio")
    assert one_by_one(model, [*X, []]) == model.predict([*X, []])
    assert one_by_one(model, X) != free
    for x in X[:3]:
        assert model.predict_top_k([x], 3)[0] == model.predict_top_k([x, x], 3)[0]
        assert np.allclose(model.predict_marginals([x])[0], model.predict_marginals([x, x])[0])


@pytest.mark.parametrize("constraints", [None, "bio"])
def test_threads_may_share_a_model(constraints):
    model = Tagger(miss_cost=1).fit(X[:50], ENTITIES[:50]).set_params(constraints=constraints)
    inputs = [x * 8 for x in X] * 4
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda x: model.predict([x])[0], inputs))
    assert found == model.predict(inputs)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_that_is_forked_amid_calls_predicts_alike(tagger):
    expected = one_by_one(tagger, X)
    exit_code, found = fork_amid_calls(tagger, X, expected, n_threads=2, n_copies=5)
    assert exit_code == 0
    assert found == [expected * 5] * 2


def _views(word):
    word = unicodedata.normalize("NFC", word).lower()
    views = {"word": word} | {f"prefix{n}": word[:n] for n in range(1, 5)}
    return views | {f"suffix{n}": word[-n:] for n in range(1, 6)}


_WORDS = st.text("aAbΣςİé\u0301😀\0\ud800-", max_size=7)
_SENTENCES = st.lists(st.lists(_WORDS, max_size=12), min_size=1, max_size=4)


@given(_SENTENCES.filter(any), _SENTENCES, st.booleans())
@example([["aΣ", "Σa", "e\u0301"]], [["AΣ", "ΣA", "é", "\u0301e"]], True)
def test_compiled_columns_are_those_that_their_names_describe(seen, new, is_wide):
    features, _ = WordFeatures.learn(seen * 2, is_wide)
    names, rows = features.names(), features.rows(new + seen).to_matrix()
    known, row = set(names), 0
    for tokens in new + seen:
        words = ["<edge>"] * 2 + [_views(token)["word"] for token in tokens] + ["<edge>"] * 2
        words = [word if f"word={word}" in known else "<rare>" for word in words]
        for at, token in enumerate(tokens, start=2):
            expected = {f"{view}={value}" for view, value in _views(token).items()}
            for step in (-2, -1, 1, 2) if is_wide else (-1, 1):
                expected |= {f"word[{step:+}]={words[at + step]}"}
                expected |= {f"word[{step:+}],word={words[at + step]},{words[at]}"}
            found = {names[column] for column in rows[[row]].indices}
            assert found >= expected & known
            others = {name for name in found - expected if not name.endswith("=<rare>")}
            assert all(name.startswith(("shape", "suffix3[")) for name in others)
            row += 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "assert skstruct.load_predictor('model').predict([['the', 'dog']]) == [['D', 'N']]",
        "assert skstruct.cli.main(['predict', 'model', 'input.txt', '--text']) == 0",
    ],
)
def test_serving_imports_nothing_that_only_training_needs(tagger, code, tmp_path):
    tagger.save(tmp_path / "model")
    (tmp_path / "input.txt").write_text("the dog\n")
    command = [sys.executable, "-c", f"import sys, skstruct.cli; {code}; print(*sys.modules)"]
    for _ in range(2):  # the first run may compile
        modules = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert "numba" in modules
    assert not {"sklearn", "scipy.sparse", "scipy.linalg", "joblib"} & set(modules)


def test_a_property_of_one_call_does_not_wait_for_that_of_another():
    """A forked child would wait for ever, since the other thread is gone."""

    class Call:
        def __init__(self, other=None):
            self.other = other

        @cached_property
        def depth(self):
            if self.other is None:
                return 0
            return 1 + pool.submit(getattr, self.other, "depth").result(timeout=10)

    with ThreadPoolExecutor(1) as pool:
        assert Call(Call()).depth == 1
