"""What users pickle. When the form of pickles changes, fill a new folder with `write`.

pickles-1 is from release 0.1.0, whose pickles name its private classes.
"""

import gzip
import json
import pickle

import joblib
import numpy as np
from saved_models.cases import CASES, FOLDER, ITEMS, ROWS, TAGS, TOKENS, TREES, WORDS, behaviour
from sklearn.base import clone

from skstruct import MultiLabel, Parser, StructuredModel, Tagger
from skstruct.clusters import Files
from skstruct.compat import CRF, scorers
from skstruct.constraints import Forbid, Restricted
from skstruct.formats import Arc, FormatError, Word, read_conllu
from skstruct.metrics import Span
from skstruct.structures import DAGs, Sets, Trees

MANY = np.sin(np.arange(360).reshape(120, 3) ** 2)
NEW_TOKENS = [TOKENS[0][::-1], ["Unseen", "dogs"]]


def share_wrong(y_true, y):
    return float(np.mean(np.array(y_true) != y))


def has_a_verb(x, y):
    return "VERB" in y


class Shouting(Tagger):
    def predict(self, X):
        return [[tag + self.ending for tag in tags] for tags in super().predict(X)]


class Careful(Tagger):
    """Takes pickling into its own hands."""

    def __getstate__(self):
        return dict(vars(self))

    def __setstate__(self, state):
        vars(self).update(state)


def _shouting():
    model = Shouting().fit(TOKENS, TAGS)
    model.ending, model.metadata_["made by"] = "!", {"a", "set"}
    return model


def _fitted(model, X, y):
    return lambda: clone(model).fit(X, y)


def _calibrated():
    return MultiLabel().fit(MANY[:40], MANY[:40] > 0.2).calibrate(MANY[40:80], MANY[40:80] > 0)


def _bounded():
    return MultiLabel(pac_bayes=True).fit(MANY, MANY > 0)


# For each name: how to make the model, and the inputs to predict.
MODELS = {
    **{name: (_fitted(model, *data), X) for name, (model, data, X) in CASES.items()},
    "tokens": (_fitted(Tagger(), TOKENS, TAGS), NEW_TOKENS),
    "any_labels": (
        _fitted(Tagger(), TOKENS, [[frozenset([tag]) for tag in tags] for tags in TAGS]),
        NEW_TOKENS,
    ),
    "functions": (
        _fitted(Tagger(loss=share_wrong, constraints=[has_a_verb]), TOKENS, TAGS),
        NEW_TOKENS,
    ),
    "subclass": (_shouting, NEW_TOKENS),
    "own_state": (_fitted(Careful(), TOKENS, TAGS), NEW_TOKENS),
    "first_order": (_fitted(Parser(order=1), WORDS, TREES), NEW_TOKENS),
    "calibrated": (_calibrated, -ROWS[:3]),
    "pac_bayes": (_bounded, -ROWS[:3]),
    "crf_with_dev": (lambda: CRF(max_iterations=3).fit(ITEMS, TAGS, ITEMS, TAGS), ITEMS[:1]),
}


def plain_values():
    """Values that equal their copies."""
    return [
        Forbid(transitions=[("a", "b")], last=["c"]),
        Restricted(["a", "b"], fixed={0: "X"}),
        Word("dogs", "NOUN"),
        Arc(0, "root"),
        Span("PER", 0, 2),
        read_conllu,
    ]


def unfitted():
    """Values whose `repr` shows all that they hold."""
    return [
        Tagger(l2=0.5, constraints=["bio", Forbid(first=["O"])], predict_restarts=20),
        StructuredModel(Trees(root="single"), max_iter=3, predict_restarts="auto"),
        CRF(c1=0.25),
        Sets(cardinality=(1, 2)),
        DAGs(max_parents=3),
        Files(["a", "b"], read_conllu),
        FormatError("a.tsv", "a cause", 3),
        scorers.flat_accuracy,
    ]


def _results():
    model, X, y = _calibrated(), MANY[80:], MANY[80:] > 0
    return [
        model.certify(X, y),
        _bounded().certificate_,
        Tagger().fit(TOKENS, TAGS).predict_top_k(NEW_TOKENS, 2),
        model.analyze(X[:2], y[:2]).compare(~y[:2]),
    ]


def observe(model, X):
    """Predictions and scores, and as text all else that a fitted model should keep."""
    outputs, numbers = behaviour(model, X)
    if isinstance(model, CRF):
        kept = [model.training_log_, model.training_log_.iterations, model.state_features_]
    else:
        kept = [model.settings_, model.history_, model.best_epoch_, list(model.metadata_)]
        kept += [model.gibbs_scale_, model.certificate_]
    return [repr(outputs), repr(kept), type(model).__name__], numbers


def write(folder):
    (folder := FOLDER / folder).mkdir()
    expected, made = {}, {}
    for name, (make, X) in MODELS.items():
        made[name] = make()
        expected[name] = observe(made[name], X)  # which also fills the model's caches
    results = _results()
    expected["results"] = repr(results)
    others = {"values": plain_values(), "unfitted": unfitted(), "results": results}
    for name, value in (made | others).items():
        (folder / f"{name}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(value), mtime=0))
    (folder / "tagger.protocol-0.gz").write_bytes(gzip.compress(pickle.dumps(made["tagger"], 0)))
    for name in ("tagger", "parser", "crf"):
        joblib.dump(made[name], folder / f"{name}.joblib", compress=3)
    joblib.dump(made["multilabel"], folder / "multilabel.joblib")
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
