import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from seqeval.metrics import sequence_labeling as seqeval
from sklearn import metrics as sklearn

from skstruct.metrics import entity_spans, multilabel_report, parsing_report, tagging_report
from skstruct.metrics.entities import are_entity_tags

TAGS = st.sampled_from(["O"] + [f"{p}-{label}" for p in "BIES" for label in ("PER", "X-Y")])
PAIRS = st.lists(st.lists(st.tuples(TAGS, TAGS), min_size=1, max_size=6), min_size=1, max_size=4)
FIGURES = ("precision", "recall", "f1", "support")


def by_figure(labels):
    return np.array([[figures[name] for figures in labels.values()] for name in FIGURES])


@settings(max_examples=300)
@given(st.lists(TAGS, max_size=8))
def test_spans_agree_with_seqeval(tags):
    expected = [(label, first, last + 1) for label, first, last in seqeval.get_entities(tags)]
    assert entity_spans(tags) == expected
    assert entity_spans(tag.replace("E-", "L-").replace("S-", "U-") for tag in tags) == expected
    assert entity_spans(tag.replace("I-", "M_").replace("S-", "W-") for tag in tags) == expected
    assert entity_spans(f"{tag[2:]}-{tag[0]}".lstrip("-") for tag in tags) == expected


def test_other_tags_have_no_spans():
    with pytest.raises(ValueError, match="tag 1 is 'NOUN'"):
        entity_spans(["O", "NOUN"])


@pytest.mark.parametrize(
    "labels", [[], ["O"], ["S", "M", "L"], ["NN_S", "VB_S"], ["B-X", "SYM"], [1, 2], ["B-X", 0]]
)
def test_labels_that_are_not_entity_tags(labels):
    assert not are_entity_tags(labels)


@given(PAIRS)
def test_tagging_report_agrees_with_seqeval_and_scikit_learn(pairs):
    true, predicted = ([["B-PER"]] + [[p[side] for p in row] for row in pairs] for side in (0, 1))
    report = tagging_report(true, predicted)
    assert report["accuracy"] == pytest.approx(seqeval.accuracy_score(true, predicted))
    for name in FIGURES[:3]:
        expected = getattr(seqeval, f"{name}_score")(true, predicted)
        assert report[f"entity_{name}"] == pytest.approx(expected)
    expected = seqeval.precision_recall_fscore_support(true, predicted, zero_division=0)
    np.testing.assert_allclose(by_figure(report["entities"]), expected)
    flat = np.concatenate(true), np.concatenate(predicted)
    expected = sklearn.precision_recall_fscore_support(*flat, zero_division=0)
    np.testing.assert_allclose(by_figure(report["labels"]), expected)


def test_tagging_report_of_numbers_is_json_without_entities():
    report = json.loads(json.dumps(tagging_report([np.array([1, 2]), [], [3]], [[1, 1], [], [3]])))
    assert report.keys() == {"accuracy", "sequence_accuracy", "labels"}
    assert (report["accuracy"], report["sequence_accuracy"]) == (2 / 3, 1 / 2)
    assert list(report["labels"]) == ["1", "2", "3"]


@given(arrays(np.int8, (2, 5, 3), elements=st.integers(0, 1), fill=st.nothing()))
def test_multilabel_report_agrees_with_scikit_learn(pair):
    report = multilabel_report(sparse.csr_array(pair[0]), pair[1], label_names="abc")
    report = json.loads(json.dumps(report))
    labels = report.pop("labels")
    assert list(labels) == ["a", "b", "c"]
    expected = sklearn.precision_recall_fscore_support(*pair, zero_division=0)
    np.testing.assert_allclose(by_figure(labels), expected)
    assert report == pytest.approx(
        {
            "hamming_loss": sklearn.hamming_loss(*pair),
            "exact_match": sklearn.accuracy_score(*pair),
            "example_f1": sklearn.f1_score(*pair, average="samples", zero_division=1),
            "micro_f1": sklearn.f1_score(*pair, average="micro", zero_division=0),
            "macro_f1": sklearn.f1_score(*pair, average="macro", zero_division=0),
        }
    )


@pytest.mark.parametrize(
    ("report", "true", "predicted", "message"),
    [
        (tagging_report, [["a"]], [], "1 sequence,"),
        (tagging_report, [["a"], ["a"]], [["a"], []], "example 1"),
        (tagging_report, ["ab"], ["ab"], "not a list of tags"),
        (tagging_report, [[]], [[]], "no tags"),
        (multilabel_report, [[0, 1]], [[0]], "shape"),
        (multilabel_report, [0, 1], [0, 1], "shape"),
        (multilabel_report, [[0, 1]], [[0, 0.5]], r"Y_pred\[0, 1\] is 0.5"),
    ],
)
def test_bad_input(report, true, predicted, message):
    with pytest.raises(ValueError, match=message):
        report(true, predicted)


def test_attachment_scores_ignore_subtypes_and_need_the_head():
    true = [[(2, "nmod:poss"), (0, "root"), (2, "obj")], [], [(0, "root"), (1, "obj")]]
    found = [[(2, "nmod"), (0, "root"), (1, "obj")], [], [(0, "root"), (1, "nmod")]]
    report = parsing_report(true, found)
    assert (report["uas"], report["las"]) == (4 / 5, 3 / 5)
    assert report["relations"] == {
        "nmod": {"precision": 1 / 2, "recall": 1, "f1": 2 / 3, "support": 1},
        "obj": {"precision": 0, "recall": 0, "f1": 0, "support": 2},
        "root": {"precision": 1, "recall": 1, "f1": 1, "support": 2},
    }
