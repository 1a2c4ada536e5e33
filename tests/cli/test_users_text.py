"""Labels, tokens and names stay text wherever they are shown or written."""

import csv
import io
import json
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstruct import Tagger
from skstruct.formats.csv import csv_line

ODD = "[/b][link=x]\x1b]0;t\x07\x9b2J\u202e"
SHOWN = "[/b][link=x]"
TREE = f"1\t{ODD}\t_\t{ODD}\t_\t_\t0\troot\t_\t_\n2\tb\t_\tB\t_\t_\t1\t{ODD}\t_\t_\n\n" * 3
TRAINING = {
    "tag": (f"{ODD}\t{ODD}\nb\tB\n\n" * 3, []),
    "labels": (f'c,"{ODD}",b\n' + f'"{ODD}",1,0\nx,0,1\n' * 3, ["--labels", 2]),
    "parse": (TREE, ["--order", 1, "--epochs", 2]),
}


def acts_on_a_terminal(text):
    controls = {character for character in text if unicodedata.category(character) in ("Cc", "Cf")}
    return controls - set("\t\n")


@pytest.mark.parametrize("kind", TRAINING)
def test_nothing_that_a_command_shows_acts_on_a_terminal(shell, monkeypatch, kind):
    text, flags = TRAINING[kind]
    name = shell.write("[b]in.conllu" if kind == "parse" else "[b]in", text)
    shell.ok("train", kind, name, "-o", "model", *flags)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    commands = [["predict"], ["predict", "--k-best", 2], ["evaluate"], ["evaluate", "--json"]]
    commands += {"labels": [["predict", "--scores"]], "parse": [["predict", "--draw"]]}.get(
        kind, []
    )
    for command, *options in commands:
        status, out, err = shell.run(command, "model", name, *options)
        assert (status, SHOWN in out) == (0, True)
        assert not acts_on_a_terminal(out + err)
    assert not acts_on_a_terminal(shell.ok("inspect", "model"))
    assert not acts_on_a_terminal(shell.error("predict", "model", ODD))


def test_warnings_and_records_keep_the_text(shell):
    model = shell.train(shell.write("b.csv", TRAINING["labels"][0]))
    _, out, err = shell.run(
        "predict", model, shell.write("in", f'c\n"{ODD}"\n"{ODD}2"\n'), "--k-best", 1
    )
    assert json.loads(out.splitlines()[0])["labels"] == [ODD]
    assert SHOWN in err
    assert not acts_on_a_terminal(err)


@given(st.lists(st.text("=+-@＝ \t\r\n,;\"'A(", max_size=6), min_size=2), st.sampled_from(",;\t"))
def test_no_cell_of_csv_is_a_formula_or_breaks_its_row(cells, delimiter):
    cells = [*cells, "a\r=A1", "\t=A1", "＝A1"]
    [row] = csv.reader(io.StringIO(csv_line(cells, delimiter), newline=""), delimiter=delimiter)
    for written, cell in zip(row, cells, strict=True):
        assert written in (cell, "'" + cell)
        is_a_sign = written.strip().rstrip(",") in ("+", "-")
        assert is_a_sign or not written.lstrip().startswith(tuple("=+-@＝"))


def test_a_notebook_shows_labels_as_text():
    label = "<img src=x onerror=alert(1)>"
    tagger = Tagger(label_costs={label: 2}).fit([["a", "b"]], [[label, "B"]])
    page = tagger._repr_html_()
    assert "&lt;img" in page
    assert "<img src=x" not in page
