"""scikit-learn's own checks, on every estimator.

They give each estimator a matrix and one class for each row. `MultiLabel` takes those nearly as
they are. Every estimator is also checked behind `OnRows`, which makes an example of each row.
"""

import warnings

import numpy as np
import pytest
import sklearn
from estimators.samples import ALL_CASES
from sklearn.utils import check_array, estimator_checks, get_tags

import skstruct
from skstruct import MultiLabel
from skstruct.formats import AnnotatedSentence, Arc, Word
from skstruct.structures import Sets

_ONE_AND_TWO = "it gives the classes 1 and 2, but a label is 0 or 1; it passes behind OnRows"
_FLAT = "it gives or expects one class for each example, and not a row of labels"
_STEPS = "online training takes a step for each copy, so copies equal weights only in the limit"

FAILURES_OF_MULTILABEL = {
    "check_estimators_dtypes": _ONE_AND_TWO,
    "check_fit2d_1feature": _ONE_AND_TWO,
    "check_sample_weights_not_an_array": _ONE_AND_TWO,
    "check_sample_weights_not_overwritten": _ONE_AND_TWO,
    "check_sample_weights_pandas_series": _ONE_AND_TWO,
    "check_sample_weights_shape": _ONE_AND_TWO,
    "check_classifier_data_not_an_array": "it gives the classes 1 and 2, but a label is 0 or 1",
    "check_classifier_not_supporting_multiclass": _FLAT,
    "check_classifiers_classes": _FLAT,
    "check_classifiers_train": _FLAT,
    "check_decision_proba_consistency": _FLAT,
    "check_estimator_sparse_array": "it expects two columns of probabilities for one label",
    "check_estimator_sparse_matrix": "it expects two columns of probabilities for one label",
    "check_sample_weight_equivalence_on_dense_data": _STEPS,
    "check_sample_weight_equivalence_on_sparse_data": _STEPS,
}
FAILURES_ON_ROWS = {
    "check_sample_weight_equivalence_on_dense_data": _STEPS,
}


class OnRows:
    """Makes a small example of each row and class, and a number of each prediction."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(*self._examples(X, y), sample_weight=sample_weight)

    def predict(self, X):
        return np.array([sum(repr(y).encode()) for y in super().predict(self._inputs(X))])

    def score(self, X, y):
        plain = object.__new__(type(self).__bases__[1])  # whose `predict` is its own
        vars(plain).update(vars(self))
        return plain.score(*self._examples(X, y))

    def _examples(self, X, y):
        X, classes = self._inputs(X), np.asarray(y).ravel().astype(int) % 2
        return X, list(map(self.output, X, classes.tolist()))

    def _inputs(self, X):
        return list(map(self.input, check_array(X)))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.no_validation = True
        tags.input_tags.sparse, tags.target_tags.multi_output = False, False
        tags.target_tags.single_output, tags.estimator_type, tags.classifier_tags = True, None, None
        return tags


def _words(row):
    return ["go", "up" if row[0] > 0.5 else "down"]


class MultiLabelOnRows(OnRows, MultiLabel):
    input = staticmethod(list)
    output = staticmethod(lambda x, label: [label, 1 - label])


class TaggerOnRows(OnRows, skstruct.Tagger):
    input = staticmethod(lambda row: np.array([row, -row]))
    output = staticmethod(lambda x, label: [label, 1 - label])


class SpanTaggerOnRows(OnRows, skstruct.SpanTagger):
    input = staticmethod(_words)
    output = staticmethod(lambda x, label: [(label, 1, 2)])


class TransducerOnRows(OnRows, skstruct.Transducer):
    input = staticmethod(_words)
    output = staticmethod(lambda x, label: ["go", label])


class GraphLabelerOnRows(OnRows, skstruct.GraphLabeler):
    input = staticmethod(lambda row: (np.array([row, -row]), [(0, 1)]))
    output = staticmethod(lambda x, label: [label, 1 - label])


class MatcherOnRows(OnRows, skstruct.Matcher):
    input = staticmethod(lambda row: np.array([[row, -row]]))
    output = staticmethod(lambda x, label: [label])


class StructuredModelOnRows(OnRows, skstruct.StructuredModel):
    input = staticmethod(lambda row: np.array([row, -row]))
    output = staticmethod(lambda x, label: [label, 1 - label])


class ParserOnRows(OnRows, skstruct.Parser):
    input = staticmethod(_words)
    output = staticmethod(lambda x, label: [(0, "root"), (1, "ab"[label])])


class AnnotatorOnRows(OnRows, skstruct.Annotator):
    input = staticmethod(lambda row: " ".join(_words(row)))

    @staticmethod
    def output(x, label):
        words = [Word(form, "X") for form in x.split()]
        return [AnnotatedSentence(words, [Arc(0, "root"), Arc(1, "ab"[label])])]

    def fit(self, X, y):  # it takes no weights
        return skstruct.Annotator.fit(self, *self._examples(X, y))


ON_ROWS = [
    MultiLabelOnRows(max_iter=2),
    TaggerOnRows(max_iter=2),
    *(
        pytest.param(model, marks=pytest.mark.slow)
        for model in (
            SpanTaggerOnRows(max_iter=2),
            TransducerOnRows(max_iter=2),
            GraphLabelerOnRows(max_iter=2),
            MatcherOnRows(max_iter=2),
            StructuredModelOnRows(Sets(), max_iter=2),
            ParserOnRows(order=1, max_iter=2),
            AnnotatorOnRows(order=1, max_iter=2),
        )
    ),
]


def outcomes(model):
    """The names of the checks that ran, and the error of each that failed."""
    with warnings.catch_warnings(action="ignore"):
        results = estimator_checks.check_estimator(model, on_fail=None, on_skip=None)
    ran = {own["check_name"] for own in results if own["status"] != "skipped"}
    return ran, {
        own["check_name"]: own["exception"] for own in results if own["status"] == "failed"
    }


def test_multilabel_fails_just_the_listed_checks():
    ran, failed = outcomes(MultiLabel(max_iter=2))
    assert len(ran) > 50
    if sklearn.__version__.startswith("1.6."):  # which gives the classes 1 and 2 in more checks
        for name in failed.keys() - FAILURES_OF_MULTILABEL:
            assert "only 0 and 1, but has 2" in str(failed.pop(name)), name
    assert failed.keys() == FAILURES_OF_MULTILABEL.keys() & ran, failed


@pytest.mark.parametrize("model", ON_ROWS, ids=lambda model: type(model).__name__)
def test_on_rows_no_other_check_fails(model):
    ran, failed = outcomes(model)
    assert len(ran) > 25
    assert {name: failed[name] for name in failed.keys() - FAILURES_ON_ROWS} == {}


def test_every_estimator_is_checked():
    public = {name for name in skstruct.__all__ if hasattr(getattr(skstruct, name), "fit")}
    assert public == {cls.__bases__[1].__name__ for cls in OnRows.__subclasses__()}
    assert public == ALL_CASES.keys()


@pytest.mark.parametrize("name", ALL_CASES)
def test_the_tags_keep_matrices_from_estimators_that_take_none(name):
    tags = get_tags(ALL_CASES[name].make())
    assert tags.input_tags.two_d_array == (name == "MultiLabel")
    assert tags.target_tags.required
