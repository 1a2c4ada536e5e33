"""`SpanTagger` over an encoder."""

import copy
import pickle

import pytest
from estimators.samples import phrases

from skstruct import SpanTagger, load

X, y = phrases(90)


@pytest.mark.parametrize("fine_tune", [False, True])
def test_it_learns_and_is_saved(tiny, fine_tune, tmp_path):
    model = SpanTagger(encoder=tiny, fine_tune=fine_tune, max_iter=4)
    model.fit([[], *X[:60]], [[], *y[:60]], dev=(X[60:70], y[60:70])).save(tmp_path / "model")
    assert model.score(X[70:], y[70:]) > 0.9
    assert bool(model._task.network.tuned) == fine_tune
    for twin in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert twin.predict([[], *X]) == [[], *model.predict(X)]
    assert model.predict([]) == []
    more = copy.deepcopy(model).set_params(warm_start=True, max_iter=1).fit(X[:60], y[:60])
    assert more.score(X[70:], y[70:]) > 0.9


def test_the_network_learns_without_the_features(tiny, monkeypatch):
    monkeypatch.setattr("skstruct.estimators.span_tagger.encoded._FEATURE_RATE", 0.0)
    model = SpanTagger(encoder=tiny, max_iter=12).fit(X[:60], y[:60])
    assert not model.coef_.any()
    assert model.score(X[60:], y[60:]) > 0.8
