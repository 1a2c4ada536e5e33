"""Entities from raw text and from annotation tools, and the views of a model's mistakes."""

import json
import sys

import pytest

from skstruct import Tagger, load
from skstruct.cli import main
from skstruct.formats import FormatError
from skstruct.formats.lines import read_lines
from skstruct.formats.spans import SpanFile
from skstruct.metrics import Span
from skstruct.metrics.mistakes import confusion

TEXTS = [f"🙂 Zoë flew to {town}." for town in ("Peru", "Köln", "Oslo", "Lima")]
SPANS = [("PER", 2, 5), ("LOC", 14, 18)]


def objects(text, start="start", end="end", **more):
    return [{start: a, end: b, "text": text[a:b], "label": name, **more} for name, a, b in SPANS]


def regions(text, shift=0):
    return [
        {"start": a + shift, "end": b + shift, "text": text[a:b], "labels": [name]}
        for name, a, b in SPANS
    ]


def task(text, shift=0):
    names = {"from_name": "ner", "to_name": "body", "type": "labels"}
    result = [names | {"value": region} for region in regions(text, shift)]
    return {
        "id": 1,
        "data": {"body": text},
        "annotations": [{"result": [*result, {"type": "relation"}]}],
    }


TRIPLES = [[a, b, name] for name, a, b in SPANS]
TOOLS = {
    "doccano": lambda text: {"id": 1, "text": text, "label": TRIPLES, "Comments": []},
    "doccano with relations": lambda text: {
        "text": text,
        "entities": objects(text, "start_offset", "end_offset"),
        "relations": [],
    },
    "Prodigy": lambda text: {
        "text": text,
        "tokens": [{"text": "🙂", "id": 0}],
        "spans": objects(text),
        "answer": "accept",
    },
    "spaCy's Doc": lambda text: {"text": text, "ents": objects(text), "spans": {}},
    "spaCy's pairs": lambda text: [text, {"entities": TRIPLES}],
    "Label Studio": task,
    "Label Studio's short form": lambda text: {"text": text, "label": regions(text)},
}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parsed(text):
    return list(map(json.loads, text.splitlines()))


def read(path):
    records, y = SpanFile(path, read_lines(path)).read_annotated()
    return [record.input for record in records], y


@pytest.mark.parametrize("dump", [lines, json.dumps, lambda own: json.dumps(own, indent=2)])
@pytest.mark.parametrize("tool", TOOLS)
def test_each_tool_is_read_and_written_in_its_own_form(shell, tool, dump):
    records = list(map(TOOLS[tool], TEXTS))
    path = shell.write("export", dump(records))
    assert read(path) == (TEXTS, [SPANS] * 4)
    shell.ok("train", "spans", path, "-o", "model")
    output = shell.ok("predict", "model", path)
    written = parsed(output) if dump is lines else json.loads(output)
    for record in written if tool == "Label Studio" else ():
        [prediction] = record.pop("predictions")
        assert prediction["result"] == record["annotations"][0]["result"][:2]
    assert written == records


def test_texts_alone_get_spans_in_the_form_of_training(shell):
    shell.ok(
        "train", "spans", shell.write("in", lines(map(TOOLS["Prodigy"], TEXTS))), "-o", "model"
    )
    output = shell.ok("predict", "model", shell.write("new", lines([{"text": TEXTS[0]}])))
    assert parsed(output) == [{"text": TEXTS[0], "spans": objects(TEXTS[0])}]


def test_records_that_were_not_accepted_are_counted(shell):
    answers = [{"text": "no", "answer": answer} for answer in ("reject", "ignore", "accept")]
    tasks = [task("no") | {"annotations": own} for own in ([], [{"was_cancelled": True}])]
    counts = "left out 4 records: 1 rejected, 1 ignored, 1 not annotated, 1 skipped"
    with pytest.warns(UserWarning, match=counts):
        assert read(shell.write("in", lines(answers + tasks))) == (["no"], [[]])


def test_offsets_must_agree_with_the_text_of_their_span(shell):
    with pytest.warns(UserWarning, match=r"in:2: the offsets of 2 spans count UTF-16"):
        assert read(shell.write("in", lines([task(TEXTS[0]), task(TEXTS[1], 1)])))[1] == [SPANS] * 2
    text = json.dumps([task(TEXTS[0]), task(TEXTS[1], 2)]).replace('{"id', '\n{"id')
    with pytest.raises(FormatError, match=r"in:3: the offsets 4 to 7 give 'ë f', but .* is 'Zoë'"):
        read(shell.write("in", text))


def test_an_annotation_that_cuts_a_token_is_reported_with_its_line(shell):
    records = [TOOLS["doccano"](text) for text in TEXTS * 10]
    records.append({"text": "Zoë flew", "label": [[0, 2, "PER"]]})
    err = shell.run("train", "spans", shell.write("in", "\n" + lines(records)), "-o", "model").err
    assert "moved to the tokens it touches: in:42 has ('PER', 0, 2)" in err


@pytest.fixture(params=["tag", "spans"])
def model(request, shell):
    shell.ok("train", request.param, "a.tsv", "-o", "model")
    return "model"


def test_raw_text_gives_offsets_text_and_confidence(shell, model):
    result = shell.run("predict", model, "-", "--text", stdin="\nDogs  like Köln\n".encode())
    [record] = parsed(result.out)
    [entity] = record.pop("entities")
    assert record == {"line": 2, "text": "Dogs  like Köln"}
    assert 0 < entity.pop("confidence") < 1
    assert entity == {"start": 11, "end": 15, "label": "LOC", "text": "Köln"}
    assert "not calibrated" in result.err


def test_confidence_is_calibrated_on_the_development_file(shell):
    dev = shell.write("dev", "Dogs\tO\nlike\tO\nKöln\tO\ntoo\tO\n\nZoë\tO\n")
    shell.ok("train", "tag", "a.tsv", "-o", "model", "--dev", dev)
    result = shell.run("predict", "model", "-", "--text", stdin="Zoë sleeps".encode())
    [[expected]] = load("model").predict_span_confidence([["Zoë", "sleeps"]])
    assert parsed(result.out)[0]["entities"][0]["confidence"] == pytest.approx(expected, abs=1e-4)
    assert "not calibrated" not in result.err


def test_raw_text_gives_columns_for_other_tags(shell):
    output = shell.ok(
        "predict", shell.train("a.conllu"), "-", "--text", stdin="Zoë sleeps".encode()
    )
    assert output == "Zoë\tPROPN\nsleeps\tVERB\n\n"


@pytest.mark.parametrize("text", ["Dogs like towns\n", "Dogs like it\nso\n", "我们喜欢书。\n"])
def test_raw_text_without_the_flag_names_it(shell, model, text):
    assert "--text" in shell.run("predict", model, shell.write("in", text)).err


def test_entities_are_highlighted_and_text_stays_text(shell, model, monkeypatch):
    path = shell.write("in", "Dogs like Köln <b>\x1b\n")
    assert shell.ok("predict", model, "a.tsv", "--draw").startswith("[Zoë PER] sleeps\n")
    shell.ok("predict", model, path, "--text", "--draw", "-o", "page.html")
    assert ">Köln<bdi" in shell.read("page.html")
    assert "<b>" not in shell.read("page.html")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    shown = shell.ok("predict", model, path, "--text", "--draw")
    assert "m[Köln LOC]\x1b[0m" in shown
    assert r"\x1b" in shown


@pytest.mark.parametrize("flags", [("--text",), ()])
def test_the_least_certain_examples_come_first(shell, model, flags):
    text = "Zoë sleeps\nQux Zoë Köln Qux Köln\nDogs like Köln\n"
    path = shell.write("in", text if flags else text.replace("\n", "\n\n").replace(" ", "\n"))
    first, second = parsed(shell.ok("predict", model, path, "--least-certain", 2, *flags))
    assert "Qux" in json.dumps(first)
    assert 0 < first["probability"] < second["probability"] < 1


def test_evaluate_lists_mistakes_and_confusions(shell, model):
    gold = shell.write(
        "gold",
        "Zoë B-LOC\nsleeps O\n\nDogs B-PER\nlike B-LOC\nKöln I-LOC\n\nZoë O\nsleeps O\n\n"
        "Zoë B-PER\nsleeps O\n",
    )
    report = shell.measures(model, gold, "--errors", "--confusion")
    kinds = [(error["line"], error["kind"]) for error in report["errors"]]
    assert kinds == [(1, "label"), (4, "missed"), (4, "boundary"), (8, "spurious")]
    assert report["errors"][2]["true"] == {
        "start": 1,
        "end": 3,
        "label": "LOC",
        "text": "like Köln",
    }
    assert report["confusion"] == {
        "LOC": {"LOC": 0, "PER": 1, "": 1},
        "PER": {"LOC": 0, "PER": 1, "": 1},
        "": {"LOC": 1, "PER": 1, "": 0},
    }
    rows = [
        line.split()
        for line in shell.ok("evaluate", model, gold, "--errors", "--confusion").splitlines()
    ]
    assert ["(none)", "1", "1", "0"] in rows
    assert ["1", "label", "[Zoë", "LOC]", "[Zoë", "PER]"] in rows


def test_certify_by_entities_shows_a_trivial_predictor(shell, model):
    held_out = shell.write("new", "Dogs O\nlike O\nKöln B-LOC\nopens B-PER\n\nThe O\ncafé O\n")
    report = json.loads(shell.ok("certify", model, held_out, "--entities", "--json"))
    assert report["distortion"] == pytest.approx((1 - 2 / 3) / 2)
    assert report["trivial_distortion"] == 0.5
    assert "gets 50.00%" in report["statement"]


def test_spacys_groups_of_spans_are_read(shell):
    span = {"start": 0, "end": 3, "label": "PER"}
    record = {"text": "Ada left", "ents": [], "spans": {"sc": [span], "other": [span]}}
    result = shell.run("train", "spans", shell.write("a", json.dumps(record)), "-o", "m")
    assert "the first span is 'Ada'" in result.err


def test_training_spans_names_the_line_of_a_faulty_example(shell):
    records = [{"tokens": ["a", "b"], "label": [[0, stop, "X"]]} for stop in (2, 1)]
    path = shell.write("in.jsonl", "".join(json.dumps(own) + "\n" for own in records))
    error = shell.error("train", "spans", path, "-o", "m", "--kind", "tiling", "-q")
    assert "in.jsonl:2: spans must tile the text" in error


def test_an_entity_with_no_type_is_not_confused_with_none():
    counts = confusion([[Span("", 0, 1), Span("", 1, 2)]], [[Span("", 0, 1)]])
    assert counts == {"(entity)": {"(entity)": 1, "": 1}, "": {"(entity)": 0, "": 0}}


@pytest.mark.slow
def test_entities_have_no_confidence_where_constraints_allow_no_marginals(shell, tmp_path):
    words = ["Ann", "Lee", "saw", "Oslo", *["and", "more"] * 6]
    tags = ["B-PER", "I-PER", "B-ACT", "B-LOC", *["O"] * 12]
    Tagger(constraints="contiguous").fit([words] * 4, [tags] * 4).save(tmp_path / "model")
    (tmp_path / "in.txt").write_text(" ".join(words) + "\n")
    arguments = "predict", tmp_path / "model", tmp_path / "in.txt", "--text", "-o"
    assert main([*map(str, arguments), str(tmp_path / "out.jsonl")]) == 0
    first, *others = json.loads((tmp_path / "out.jsonl").read_text())["entities"]
    assert (first, len(others)) == ({"start": 0, "end": 7, "label": "PER", "text": "Ann Lee"}, 2)
    assert "not .png" in shell.error(*map(str, arguments), str(tmp_path / "out.png"), "--draw")
