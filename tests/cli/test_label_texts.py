import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstruct import MultiLabel
from skstruct.formats import FormatError
from skstruct.formats.tables import open_table, to_table

NAMES = "bread", "eggs"
TEXTS = {
    "Bake the bread": [1, 0],
    "Boil two eggs": [0, 1],
    "Eggs on bread": [1, 1],
    "Wash up": [0, 0],
}
SHAPES = {
    "cats": lambda row: {"cats": dict(zip(NAMES, row, strict=True))},
    "label": lambda row: {"label": [name for name, on in zip(NAMES, row, strict=True) if on]},
    "keys": lambda row: dict(zip(NAMES, row, strict=True)),
}


def jsonl(shape):
    records = ({"id": 7, "text": text, **SHAPES[shape](row)} for text, row in TEXTS.items())
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("shape", SHAPES)
def test_json_keeps_its_shape(shell, shape):
    flags = ("--labels", 2) if shape == "keys" else ()
    shell.ok("train", "labels", shell.write("a.jsonl", jsonl(shape) * 3), "-o", "model", *flags)
    saved = "\ufeff" + jsonl(shape).replace("\n", "\r\n\r\n")
    assert shell.ok("predict", "model", shell.write("b", saved)) == jsonl(shape)
    assert shell.measures("model", "b")["example_f1"] == 1


def test_a_column_of_text_is_read_as_python_reads_texts(shell):
    lines = ["text,tags", "Bake the bread,bread", "Boil two eggs,eggs", "Eggs on bread,bread|eggs"]
    shell.ok("train", "labels", shell.write("t.csv", "\n".join(lines)), "--labels=tags", "-o", "m")
    MultiLabel().fit(list(TEXTS)[:3], [["bread"], ["eggs"], ["bread", "eggs"]]).save("python")
    new = shell.write("new.jsonl", '{"text": "boil two eggs"}\n')
    outputs = [shell.ok("predict", model, new, "--probabilities") for model in ("m", "python")]
    assert outputs[0] == outputs[1]
    assert json.loads(outputs[0])["labels"] == ["eggs"]


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ('{"label": []}', "'text' is missing"),
        ('{"text": "a"}', "no labels under 'label'"),
        ('{"text": "a", "label": [0, 1, 1]}', "a row of 0 and 1"),
        ('{"text": "a", "label": {"eggs": 0.5}}', "neither 0 nor 1"),
        ('{"text": "a", "label": [[0, 1, "X"]]}', "must be a string"),
        ("[1]", "expected an object"),
    ],
)
def test_a_bad_record_is_named_by_its_line(shell, line, fault):
    message = shell.error("train", "labels", shell.write("a", jsonl("label") + line), "-o", "m")
    assert message.startswith("a:5: ")
    assert fault in message


def test_refused_records_are_counted_and_numbers_stay_numbers(shell):
    records = [{"text": "Bake bread", "accept": [7]}, {"text": "Boil eggs", "accept": [12]}]
    text = "".join(json.dumps(record) + "\n" for record in records)
    refused = '{"text": "Junk", "accept": [9], "answer": "reject"}'
    err = shell.run("train", "labels", shell.write("a", text * 3 + refused), "-o", "m").err
    assert "1 rejected" in err
    assert "2 labels" in err
    assert shell.ok("predict", "m", shell.write("b", text)) == text


def test_labels_are_the_same_however_they_are_encoded(shell):
    names = "caf\xe9", " cafe\u0301", "Caf\xe9"
    text = "".join(json.dumps({"text": "a b", "label": [name]}) + "\n" for name in names)
    err = shell.run("train", "labels", shell.write("a", text), "-o", "m").err
    assert "'Café' and 'café' are read as different labels" in err
    assert "2 labels" in err


def test_a_key_that_the_first_record_lacks_is_reported(shell):
    text = '{"x": 0, "labels": ["a"]}\n{"x": 1, "z": 1, "labels": ["b"]}\n'
    assert "a:2: the key 'z'" in shell.run("train", "labels", shell.write("a", text), "-o", "m").err


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text('a\0|"', max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("a", max_size=1), inner),
    max_leaves=3,
)


@given(text=VALUES, labels=VALUES)
def test_any_record_is_read_or_refused_by_name(tmp_path_factory, text, labels):
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_text(jsonl("label") + json.dumps({"text": text, "label": labels}))
    try:
        table = to_table(open_table(path), feature_names=[])
    except FormatError:
        return
    assert len(table.Y) == len(TEXTS) + 1


def test_raw_text_has_an_example_on_each_line(shell):
    model = MultiLabel().fit(list(TEXTS) * 5, [["bread"], ["eggs"], ["bread", "eggs"], []] * 5)
    model.save("model")
    shell.write("in.txt", 'Boil two eggs\r\n\r\nEggs on bread, "please"\r\n')
    shell.ok("predict", "model", "in.txt", "--text", "-o", "out.jsonl")
    records = list(map(json.loads, shell.read("out.jsonl").splitlines()))
    texts = ["Boil two eggs", 'Eggs on bread, "please"']
    assert [(own["line"], own["text"]) for own in records] == list(zip((1, 3), texts, strict=True))
    assert [own["labels"] for own in records] == model.predict(texts)
