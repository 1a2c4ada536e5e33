import json

import pytest

RECORDS = [
    {
        "id": i,
        "text": f"Zoë joined the Bank of {town}.",
        "label": [[15, 27, "ORG"], [23, 27, "LOC"]],
    }
    for i, town in enumerate(["Peru", "Köln", "Oslo", "Lima", "Rome", "Bern"])
]
LAYERS = "the\tO\tO\nBank\tB-ORG\tO\nof\tI-ORG\tO\nPeru\tI-ORG\tB-LOC\n\n" * 4


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.slow
def test_json_lines_come_back_with_their_spans(shell):
    train, dev = shell.write("a.jsonl", lines(RECORDS[:4])), shell.write("b", lines(RECORDS[4:]))
    shell.ok("train", "spans", train, "-o", "model", "--dev", dev)
    bare = lines({"id": record["id"], "text": record["text"]} for record in RECORDS)
    output = shell.ok("predict", "model", "-", stdin=bare.encode())
    assert list(map(json.loads, output.splitlines())) == RECORDS
    assert shell.measures("model", dev)["labels"]["LOC"]["f1"] == 1
    flags = "--confidence", "--marginals", "--k-best", 2
    record = json.loads(shell.ok("predict", "model", dev, *flags).splitlines()[0])
    assert len(record["confidence"]) == len(record["k_best"]) == 2
    assert [15, 27, "ORG"] in [span[:3] for span in record["marginals"]]
    assert "nested" in shell.ok("inspect", "model")
    assert "trained on strings" in shell.error("predict", "model", "a.tsv")


def test_columns_of_tags_are_layers(shell):
    shell.ok("train", "spans", shell.write("n.tsv", LAYERS), "--column", "2,3", "-o", "model")
    assert shell.measures("model", "n.tsv")["support"] == 8
    output = shell.ok("predict", "model", "-", stdin=b"the\nBank\nof\nPeru\n")
    assert json.loads(output)["label"] == [[1, 4, "ORG"], [3, 4, "LOC"]]
    fault = shell.error("train", "spans", "a.tsv", "--column", 2, "-o", "model")
    assert fault.startswith("a.tsv:1: 'PROPN' is not an entity tag")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "not JSON"),
        ("[]", "expected an object"),
        ('{"text": "a"}', 'under "label"'),
        ('{"text": "a", "label": [["A", 0, 1]]}', "[start, stop, label]"),
        ('{"text": "a", "label": [[0, 2, "A"]]}', "stop <= 1"),
        ('{"tokens": ["a"], "label": []}', "expected a string"),
    ],
)
def test_a_wrong_line_is_named(shell, line, cause):
    fault = shell.error("train", "spans", shell.write("x", lines(RECORDS) + line), "-o", "model")
    assert fault.startswith("x:7: ")
    assert cause in fault
