"""`--encoder` on the command line."""

import json
import shutil
from pathlib import Path

import pytest
from neural.corpus import sentences, texts

from skstruct.cli.app import run


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        assert run(line.split()) == status
        output = capsys.readouterr()
        return output.err if status else output.out

    return call


def write_treebank(name, n, seed):
    with Path(name).open("w") as file:
        for sentence in zip(*sentences(n, seed), strict=True):
            for place, (form, tag, arc) in enumerate(zip(*sentence, strict=True), 1):
                print(place, form, "_", tag, "_", "_", *arc, "_", "_", sep="\t", file=file)
            print(file=file)


@pytest.mark.parametrize(("what", "measure"), [("tag --fine-tune", "accuracy"), ("parse", "uas")])
def test_sentences_with_an_encoder_that_has_moved(what, measure, command, tiny):
    for seed, name in enumerate(("train", "dev", "test")):
        write_treebank(f"{name}.conllu", 80, seed)
    shutil.copytree(tiny, "bert")
    command(f"train {what} train.conllu --dev dev.conllu -o m --encoder bert --epochs 4")
    Path("bert").rename("moved")
    assert "bert" in command("inspect m")
    assert command("evaluate m test.conllu", 1).count("\n") == 1
    assert json.loads(command("evaluate m test.conllu --json --encoder moved"))[measure] > 0.8
    assert command("predict m test.conllu --encoder moved").count("\n\n") == 80
    assert len(command("predict m test.conllu --encoder moved --confidence").splitlines()) == 80
    assert "at most" in command("certify m test.conllu --encoder moved")


def test_label_sets_from_a_column_of_text(command, tiny):
    X, Y = texts(120, 0)
    rows = [
        f'{i},"{text},\n{text}",{a},{b}' for i, (text, (a, b)) in enumerate(zip(X, Y, strict=True))
    ]
    Path("a.csv").write_text("\n".join(["id,Text,late,odd", *rows]))
    command(f"train labels a.csv -o m --labels 2 --encoder {tiny} --epochs 6")
    assert json.loads(command("evaluate m a.csv --json"))["hamming_loss"] < 0.1
    Path("new.csv").write_text("Text\nyzyz stst yzzy tsts\n")
    assert command("predict m new.csv") == "Text,late,odd\nyzyz stst yzzy tsts,1,1\n"
    assert "late" in command("inspect m")
    Path("a.csv").write_text("id,body,late\n1,a,0\n")
    assert "name it 'text'" in command(f"train labels a.csv -o m --labels 1 --encoder {tiny}", 1)
    Path("a.csv").write_text("x,late\n1.5,0\n")
    assert "holds no text" in command(f"train labels a.csv -o m --labels 1 --encoder {tiny}", 1)


def test_flags_that_do_not_fit_are_refused_before_reading(command):
    assert "fine_tune needs an encoder" in command("train tag absent -o m --fine-tune", 1)
    assert "l2 is for linear models" in command("train parse absent -o m --encoder e --l2 1", 1)
