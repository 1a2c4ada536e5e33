"""`encoder=` on each estimator that reads text."""

import copy
import functools
import json
import pickle
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from neural.corpus import KINDS, MINI_LM, examples, sentences
from sklearn.base import clone

from skstruct import MultiLabel, Parser, Tagger, load
from skstruct.constraints import Forbid, Restricted
from skstruct.formats import FormatError
from skstruct.formats.model_file import read_model, write_model

every_kind = pytest.mark.parametrize("kind", KINDS)
SAVED = Path(__file__).parent / "saved"


@functools.cache
def fitted(kind, encoder, **options):
    return kind(encoder=encoder, max_iter=6, **options).fit(*examples(kind, 120, 0))


def rankings(model, X):
    return [[score for _, score in own] for own in model.predict_top_k(X, 2)]


@every_kind
@pytest.mark.parametrize("objective", ["margin", "slack", "max-loss", "conditional", "perceptron"])
def test_every_objective_learns(kind, objective, tiny):
    assert fitted(kind, tiny, objective=objective).score(*examples(kind, 50, 1)) > 0.68


@pytest.mark.parametrize(("order", "objective"), [(1, "margin"), (1, "conditional"), (2, "margin")])
def test_the_lower_orders_learn(order, objective, tiny):
    assert (
        fitted(Parser, tiny, order=order, objective=objective).score(*examples(Parser, 50, 1)) > 0.9
    )


@every_kind
def test_confidence_and_bounds_know_the_training_data(kind, tiny):
    model, train = copy.copy(fitted(kind, tiny)), examples(kind, 120, 0)
    with pytest.raises(ValueError, match="trained on 120 of these 120"):
        model.certify(*train)
    X, y = examples(kind, 60, 2)
    confidences = model.calibrate(*examples(kind, 60, 1)).predict_confidence(X)
    assert list(map(len, confidences)) == list(map(len, y))
    assert 0.7 < np.concatenate(confidences).mean() <= 1
    assert 0 < model.certify(X, y).bound < 0.5


def test_a_real_encoder_tags_words_that_training_never_saw():
    def tagged(places, foods):
        pairs = zip(places.split(), foods.split(), strict=True)
        X = [[*pair[:: (-1) ** i], "today"] for i, pair in enumerate(pairs)]
        return X, [[*["place", "food"][:: (-1) ** i], "O"] for i in range(len(X))]

    train = tagged(
        "paris tokyo cairo lima oslo delhi rome seoul",
        "rice bread soup beans cheese apples pasta eggs",
    )
    test = tagged("berlin madrid sydney moscow", "butter noodles carrots bacon")
    assert Tagger(encoder=MINI_LM).fit(*train).score(*test) == 1
    assert Tagger().fit(*train).score(*test) < 1


@pytest.mark.parametrize("first", ["B-N", "I-N"])
def test_entity_tags_follow_the_scheme_of_the_training_data(first, tiny):
    X, tags, _ = sentences(40, 0)
    y = [
        [
            "O" if tag == "V" else "I-N" if before == "N" else first
            for before, tag in pairwise(["", *own])
        ]
        for own in tags
    ]
    predicted = Tagger(encoder=tiny, max_iter=2).fit(X, y).predict(examples(Tagger, 50, 1)[0])
    pairs = {pair for own in predicted for pair in pairwise(["O", *own])}
    assert {tag for before, tag in pairs if before == "O"} - {"O"} == {first}


def test_probabilities_are_those_of_the_scores(tiny):
    model, X = fitted(Tagger, tiny, objective="conditional"), [["abs", "hut"]]
    outputs, scores = zip(*model.predict_top_k(X, 9)[0], strict=True)
    expected = np.array(scores) - np.logaddexp.reduce(scores)
    assert model.log_probability(X * 4, outputs) == pytest.approx(expected, abs=0.05)
    assert model.transitions_.shape == (2, 2)
    assert model.transitions_[1, 1] < 0  # no verb follows a verb
    labels, texts = fitted(MultiLabel, tiny), examples(MultiLabel, 9, 1)[0]
    assert ((labels.decision_function(texts) > 0) == labels.predict(texts)).all()


def test_constraints_restrictions_and_attributes_join_in(tiny):
    X, y = examples(Tagger, 60, 0)
    model = Tagger(encoder=tiny, max_iter=3, constraints=Forbid(transitions=[("V", "V")])).fit(X, y)
    assert model.predict([["xyz", "xyz"]])[0].count("V") == 1
    assert model.predict([Restricted(["abc", "xyz"], fixed={0: "V"})]) == [["V", "N"]]
    y = [np.random.RandomState(i).choice(["p", "q"], len(x)).tolist() for i, x in enumerate(X)]
    X = [[("a", {"hint": tag}) for tag in tags] for tags in y]
    assert Tagger(encoder=tiny, max_iter=5).fit(X, y).score(X, y) > 0.95


def test_a_constraint_in_python_holds_in_predictions_and_marginals(tiny):
    X, y = examples(Tagger, 30, 0)
    model = Tagger(encoder=tiny, max_iter=2, constraints=lambda x, y: len(y) > 0)
    model.fit(X, y).set_params(constraints=lambda x, y: list(y).count("V") == 1)
    assert model.predict([["xyz", "xyz"]])[0].count("V") == 1
    marginals = model.predict_marginals([["xyz", "xyz"]])[0]
    assert marginals[:, list(model.classes_).index("V")].sum() == pytest.approx(1)


def test_examples_of_weight_zero_teach_nothing(tiny):
    X, _, y = sentences(120, 0)
    wrong = [[(0, "root"), *[(1, "obj")] * (len(x) - 1)] for x in X]
    weights = [0] * 241 + [1] * 120
    model = Parser(encoder=tiny, max_iter=5, order=1)
    model.fit([[], *X * 3], [[], *wrong * 2, *y], sample_weight=weights)
    assert model.score(*examples(Parser, 50, 1)) > 0.85


def test_every_token_gets_a_prediction(tiny):
    X = [[], ["", " ", "\u200b", "a b", "xyz"], ["abc"] * 70 + ["xyz"], []]
    for kind in (Tagger, Parser):
        assert list(map(len, fitted(kind, tiny).predict(X))) == [0, 5, 71, 0]
        assert fitted(kind, tiny).predict([]) == []
        assert fitted(kind, tiny).predict([[]]) == [[]]
    assert fitted(Tagger, tiny).predict(X)[2][-2:] == ["N", "V"]
    texts = ["", "yz st " * 200]
    assert fitted(MultiLabel, tiny).predict(texts)[1].tolist() == [1, 1]
    assert fitted(MultiLabel, tiny).predict(pd.DataFrame({"text": texts})).shape == (2, 2)


def test_the_parser_fills_in_tags_and_features(tiny):
    X, tags, y = sentences(100, 0)
    feats = {"N": "Case=Nom", "V": ""}
    words = [
        [{"form": form, "upos": tag, "feats": feats[tag]} for form, tag in zip(*pair, strict=True)]
        for pair in zip(X, tags, strict=True)
    ]
    model = Parser(encoder=tiny, max_iter=4).fit([[], *words], [[], *y])
    tagged = model.tag([[], ["abc", "xyz"], [("abc", "X")]])
    assert [[(w.upos, w.feats) for w in own] for own in tagged] == [
        [],
        [("N", "Case=Nom"), ("V", "")],
        [("X", "")],
    ]
    assert model.pruning_recall([[], *X], [[], *y]) > 0.99


@every_kind
def test_the_best_epoch_on_development_data_is_kept(kind, tiny):
    dev, seen = examples(kind, 30, 1), []
    model = kind(encoder=tiny, max_iter=3).fit(
        *examples(kind, 40, 0), dev=dev, callback=seen.append
    )
    scores = [record["dev_score"] for record in seen]
    assert model.history_ == seen
    assert model._predictor().task.network.cache is None
    if kind is not Parser:  # whose `score` counts relations too
        assert model.score(*dev) == pytest.approx(max(scores), abs=0.03)
    assert scores[model.best_epoch_ - 1] == max(scores)


@every_kind
@pytest.mark.parametrize("fine_tune", [False, True])
def test_an_interrupted_fit_goes_on_to_the_same_model(kind, fine_tune, tiny, tmp_path):
    model, data = kind(encoder=tiny, max_iter=3, fine_tune=fine_tune), examples(kind, 30, 0)
    fit = functools.partial(clone(model).fit, *data, dev=data, checkpoint=tmp_path / "kept")

    def interrupt(record):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(callback=interrupt)
    resumed = fit(callback=(seen := []).append)
    assert [record["epoch"] for record in seen] == [2, 3]
    assert rankings(resumed, data[0]) == rankings(model.fit(*data, dev=data), data[0])


def test_a_checkpoint_notices_a_changed_encoder(make_encoder, tmp_path):
    model, data = Tagger(encoder=make_encoder(tmp_path / "e"), max_iter=1), examples(Tagger, 9, 0)
    model.fit(*data, checkpoint=tmp_path / "kept")
    make_encoder(tmp_path / "e", seed=1)
    with pytest.raises(FormatError, match="the encoder differs"):
        model.fit(*data, checkpoint=tmp_path / "kept")


def test_the_callers_precision_changes_nothing(tiny):
    import torch

    (X, _), model = examples(Parser, 5, 1), pickle.dumps(fitted(Parser, tiny))
    expected = rankings(pickle.loads(model), X)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.autocast("cpu"):
            assert rankings(pickle.loads(model), X) == expected
    finally:
        torch.set_default_dtype(torch.float32)


def test_fine_tuning_moves_the_encoder_and_may_follow_a_frozen_fit(tiny, tmp_path):
    import torch

    frozen, data = fitted(Tagger, tiny), examples(Tagger, 120, 0)
    before, generator = rankings(frozen, data[0][:5]), torch.get_rng_state()
    model = copy.copy(frozen).set_params(warm_start=True, fine_tune=True, max_iter=1)
    model.fit(*data).save(tmp_path / "tuned")
    assert torch.get_rng_state().equal(generator)
    assert model.history_[0]["loss"] < frozen.history_[0]["loss"] / 2
    vectors = [own._task.network.encoder.vectors([("abc",)]) for own in (frozen, model)]
    assert not torch.equal(*vectors)
    assert rankings(load(tmp_path / "tuned"), data[0][:5]) == rankings(model, data[0][:5]) != before
    with pytest.raises(ValueError, match="encoder has changed since the last fit"):
        model.set_params(encoder=None, fine_tune=False).fit(*data)


@every_kind
def test_a_model_is_saved_and_pickled_without_its_encoder(kind, tiny, make_encoder, tmp_path):
    folder, X = shutil.copytree(tiny, tmp_path / "first"), examples(kind, 5, 1)[0]
    model, path = kind(encoder=folder, max_iter=1).fit(*examples(kind, 20, 0)), tmp_path / "model"
    model.save(path)
    pickled = pickle.dumps(model)
    assert b"torch" not in pickled
    assert rankings(load(path), X) == rankings(pickle.loads(pickled), X) == rankings(model, X)
    shutil.rmtree(folder)
    with pytest.raises(ValueError, match=r"^cannot load the encoder .*first[^\n]*$"):
        load(path)
    for moved in load(path, encoder=tiny), pickle.loads(pickled).set_params(encoder=tiny):
        assert rankings(moved, X) == rankings(model, X)
    with pytest.raises(ValueError, match="is not the one that the model was trained with"):
        load(path, encoder=make_encoder(tmp_path / "other", seed=1))


@every_kind
def test_released_files_and_pickles_still_predict(kind, tiny, monkeypatch, tmp_path):
    shutil.copytree(tiny, tmp_path / "tiny")
    monkeypatch.chdir(tmp_path)
    name, (X, _) = kind.__name__.lower(), examples(kind, 10, 1)
    expected = json.loads((SAVED / f"{name}.json").read_text())
    for model in (
        load(SAVED / f"{name}.model"),
        pickle.loads((SAVED / f"{name}.pickle").read_bytes()),
    ):
        # Machines differ in whether they round to bfloat16.
        best = [own[0] for own in rankings(model, X)]
        assert best == pytest.approx([own[0] for own in expected], rel=0.02, abs=0.1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda task: task["network"]["sizes"].update(width=2**40),
        lambda task: task["network"]["sizes"].update(n_layers=10**9),
        lambda task: task["network"]["sizes"].update(n_outputs=-1),
        lambda task: task["network"]["parameters"].pop("root"),
        lambda task: task["network"].update(kind="scores"),
        lambda task: task.update(order=1),
        lambda task: task["relations"].pop(),
    ],
)
def test_a_file_whose_parts_do_not_fit_is_refused(damage, tiny, tmp_path):
    fitted(Parser, tiny).save(path := tmp_path / "model")
    header, arrays = read_model(path)
    damage(header["task"])
    write_model(path, header, arrays)
    with pytest.raises(FormatError, match="the model is not valid"):
        load(path)


@every_kind
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pac_bayes": True}, "pac_bayes is for linear models"),
        ({"solver": "lbfgs"}, "solver is for linear models"),
        ({"l1": 0.1}, "l1 is for linear models"),
        ({"objective": "generative"}, "'generative' does not work with an encoder"),
        ({"objective": "hinge"}, "unknown objective"),
        ({"encoder": None, "fine_tune": True}, "fine_tune needs an encoder"),
        ({"encoder": 3}, "encoder must be a name or a folder"),
    ],
)
def test_options_are_refused_before_the_data_is_read(kind, options, message):
    with pytest.raises(ValueError, match=message):
        kind(encoder="never loaded").set_params(**options).fit(None, None)


def test_what_an_encoder_cannot_do_is_named(tiny):
    with pytest.raises(ValueError, match="an encoder takes no client"):
        Tagger(encoder=tiny).fit([], [], client=object())
    with pytest.raises(ValueError, match="an encoder reads tokens, but X holds named attributes"):
        Tagger(encoder=tiny).fit([[{"a": 1}]], [["N"]])
    with pytest.raises(ValueError, match="example 1: this model reads a text, not the float nan"):
        MultiLabel(encoder=tiny).fit(["a", np.nan], [[0], [1]])
    with pytest.raises(ValueError, match="analyze is for linear models"):
        fitted(Tagger, tiny).analyze(*examples(Tagger, 9, 1))
    with pytest.raises(ValueError, match="the loss is not finite"):
        Tagger(encoder=tiny, learning_rate=1e30).fit(*examples(Tagger, 40, 0))


@pytest.mark.parametrize("missing", ["torch", "transformers"])
def test_a_missing_extra_is_one_line(missing):
    code = (
        f"import sys; sys.modules[{missing!r}] = None; import skstruct.cli as c; sys.exit(c.main())"
    )
    code = code.replace("import sys; ", "import sys, sklearn.base, scipy.stats; ")
    command = [sys.executable, "-c", code, "inspect", SAVED / "tagger.model"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "pip install 'skstruct[neural]'" in done.stderr


def test_the_core_never_imports_pytorch():
    code = (
        "import sys, skstruct.cli.adapters, skstruct.compat; from skstruct import *; "
        "Tagger().fit([['a']], [['N']]).predict([['a']]); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@every_kind
def test_partial_outputs(kind, tiny):
    X, y = examples(kind, 200, 0)
    y = [[None if (i + j) % 3 == 0 else v for j, v in enumerate(own)] for i, own in enumerate(y)]
    model = kind(encoder=tiny, max_iter=6).fit(X, np.array(y, float) if kind is MultiLabel else y)
    assert model.score(*examples(kind, 50, 1)) > 0.68
