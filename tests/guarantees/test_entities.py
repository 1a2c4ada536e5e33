"""Confidence in whole entities, and scoring by them."""

import pickle

import numpy as np
import pytest
from seqeval.metrics import f1_score
from sklearn.model_selection import cross_val_score

from skstruct import SpanTagger, Tagger, load
from skstruct.drawing import draw_spans
from skstruct.formats import read_columns
from skstruct.guarantees import calibration_error
from skstruct.metrics import entity_f1_scorer, entity_spans


def corpus(n, seed):
    """Each word starts an entity with its own chance, from 0 to 1."""
    random = np.random.default_rng(seed)
    words = random.integers(6, size=(n, 6))
    tags = np.where(random.random(words.shape) < words / 5, "B-X", "O")
    return [[f"w{word}" for word in own] + [f"id{seed}.{i}"] for i, own in enumerate(words)], [
        [*own, "O"] for own in tags.tolist()
    ]


def spans(tags):
    return list(map(entity_spans, tags))


@pytest.mark.parametrize("kind", [Tagger, SpanTagger])
def test_confidence_in_entities_is_calibrated_and_saved(kind, tmp_path):
    def confidences(model):
        return (model.predict_span_confidence if kind is Tagger else model.predict_confidence)(X)

    target = list if kind is Tagger else spans
    (X_train, train), (X_dev, dev), (X, y) = (corpus(400, seed) for seed in range(3))
    model = kind().fit(X_train, target(train))
    with pytest.raises(ValueError, match="not calibrated"):
        confidences(model)
    found = np.concatenate(confidences(model.calibrate(X_dev, target(dev))))
    predicted = model.predict_spans(X) if kind is Tagger else model.predict(X)
    is_right = [span in true for true, own in zip(spans(y), predicted, strict=True) for span in own]
    assert found.mean() == pytest.approx(np.mean(is_right), abs=0.05)
    assert np.mean(np.square(found - is_right)) < 0.9 * np.var(is_right)  # it beats a constant
    model.save(tmp_path / "model")
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert (np.concatenate(confidences(copy)) == found).all()


def test_confidence_on_diseases(data):
    (X, y), test = (read_columns(data / f"ncbi-disease/{split}.tsv") for split in ("train", "dev"))
    model = Tagger().fit(X[:-1000], y[:-1000]).calibrate(X[-1000:], y[-1000:])
    pairs = zip(spans(test[1]), model.predict_spans(test[0]), strict=True)
    is_right = [span in true for true, own in pairs for span in own]
    assert (
        calibration_error(np.concatenate(model.predict_span_confidence(test[0])), is_right) < 0.07
    )


def test_other_tags_have_no_entities():
    model = Tagger().fit([["a", "b"]], [["N", "V"]])
    with pytest.raises(ValueError, match="no entities"):
        model.predict_span_confidence([["a"]])
    with pytest.raises(ValueError, match="no entities"):
        model.certify([["b"]], [["V"]], measure="entities")
    with pytest.raises(ValueError, match="needs entity tags"):
        entity_f1_scorer(model, [["a"]], [["N"]])


def test_the_trivial_predictor_has_the_distortion_of_its_tags():
    X, y = corpus(50, 1)
    certificate = Tagger().fit(*corpus(50, 0)).certify([[], *X], [[], *y])
    assert certificate.trivial_distortion == pytest.approx(np.mean(np.array(y) != "O"))
    assert "Always saying 'O' gets" in str(certificate)


def test_the_scorer_gives_the_f1_of_seqeval():
    X, y = corpus(60, 0)
    [score] = cross_val_score(
        Tagger(), X, y, cv=[(range(40), range(40, 60))], scoring=entity_f1_scorer
    )
    assert score == pytest.approx(f1_score(y[40:], Tagger().fit(X[:40], y[:40]).predict(X[40:])))


def test_drawn_spans_nest_and_are_escaped():
    drawing = draw_spans(["<a>", "b", "c"], [("<i>", 1, 2), ("X", 0, 2), ("Y", 2, 3)])
    assert repr(drawing) == "[<a> [b <i>] X] [c Y]"
    assert "<a>" not in drawing._repr_html_()
    assert "<i>" not in drawing.html
    assert drawing.html.count("<mark") == drawing.html.count("</mark>") == 3
    with pytest.raises(ValueError, match="crosses another"):
        draw_spans("abc", [("X", 0, 2), ("Y", 1, 3)])
