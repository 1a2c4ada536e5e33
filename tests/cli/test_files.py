"""Files as users have them, and the mistakes that they make."""

import gzip
import pickle
from pathlib import Path

import pytest
from parsing.grammar import TEST, conllu

from skstruct import load
from skstruct.formats import read_treebank
from skstruct.formats.tagged import open_sentences

SAMPLES = ["a.conllu", "a.tsv", "a.csv", "a.arff"]
VARIANTS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank lines": lambda text: text.replace("\n\n", "\n \t\n\n").encode() + b"\n\n",
    "gzip": lambda text: gzip.compress(text.encode()),
    "UTF-16": lambda text: text.encode("utf-16"),
}
ROW = "{}\tword\t_\t{}\t_\t_\t{}\t_\t_\t_\n".format


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_result_of_the_clean_file(shell, sample, variant):
    expected = load(shell.train(sample)).coef_
    content = VARIANTS[variant](shell.read(sample))
    assert (load(shell.train(shell.write(f"my ö {sample}", content))).coef_ == expected).all()
    assert shell.ok("evaluate", "model", "-", stdin=content) == shell.ok(
        "evaluate", "model", sample
    )


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_of_treebanks_and_of_crfsuites_format(shell, variant):
    def attributes(path):
        return open_sentences(path).read_annotated()

    for read, text in (read_treebank, conllu(*TEST)), (attributes, "A\tw=ö\tx:2\nB\tw=b\n\n" * 2):
        assert read(shell.write("in", VARIANTS[variant](text))) == read(shell.write("clean", text))


@pytest.mark.parametrize(("sample", "line"), list(zip(SAMPLES, [1, 1, 1, 2], strict=True)))
def test_another_encoding_must_be_named(shell, sample, line):
    legacy = shell.write(f"old-{sample}", shell.read(sample).encode("cp1252"))
    model = shell.train(legacy, "--encoding", "cp1252")
    assert shell.ok("predict", model, legacy, "--encoding", "cp1252") == shell.read(sample)
    message = shell.error("predict", model, legacy)
    assert message.startswith(f"{legacy}:{line}: ")
    assert "--encoding" in message


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (ROW(1, "X", 0) + ROW(2, "X", 3), "b.conllu:2: the head '3' is out of range"),
        (ROW(1, "X", 2) + ROW(2, "X", 1), "b.conllu:1: the heads form a cycle"),
        (ROW(1, "X", 0) + ROW(2, "X", 1)[:-3], "b.conllu:2: CoNLL-U has 10"),
        (ROW(1, "_", 0), "b.conllu:1: column 4 is '_' throughout"),
        ("", "b.conllu: there are no sentences"),
    ],
)
def test_bad_training_and_development_files(shell, text, start):
    bad = shell.write("b.conllu", text)
    assert shell.error("train", "tag", bad, "-o", "model").startswith(start)
    assert shell.error("train", "tag", "a.conllu", "--dev", bad, "-o", "model").startswith(start)
    assert not Path("model").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("trian", "Did you mean 'train'?"),
        ("train", "Missing command (see 'skstruct train --help')"),
        ("train tag a.tsv", "--output"),
        ("train tag a.tsv -o", "requires an argument"),
        ("train tag a.tsv -o m --labels 2", "No such option"),
        ("train tag a.tsv -o m --epochs 0", "--epochs"),
        ("train tag a.tsv -o m --threads two", "--threads"),
        ("train tag a.tsv -o m --seed -1", "--seed"),
        ("train tag a.tsv -o m --l2 nan", "l2"),
        ("train tag a.tsv -o m --objective best", "'max-loss'"),
        ("train tag a.tsv -o m --encoding klingon", "no text encoding named 'klingon'"),
        ("train tag a.tsv -o m --column upos", "give a number from 1 to 3"),
        ("train tag absent -o m", "absent: No such file"),
        ("train tag . -o m", ".: Is a directory"),
        ("train tag a.csv -o m", "column 1 holds numbers"),
        ("train labels a.csv -o m", "--labels"),
        ("train labels a.arff -o m --cardinality some", "--cardinality"),
        ("train labels a.arff -o m --cardinality 2:1", "cardinality"),
        ("predict a.tsv model", "a.tsv: not a skstruct model"),
        ("predict model a.tsv --scores", "--scores does not apply to a Tagger"),
        ("demo --keep a.tsv", "a.tsv: File exists"),
    ],
)
def test_a_mistake_gives_one_line(shell, command, cause):
    shell.train("a.tsv")
    assert cause in shell.error(*command.split())


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train tag a.tsv -o ./a.tsv", "also an input"),
        ("train tag absent --dev a.tsv -o a.tsv", "also an input"),
        ("train tag absent -o nowhere/model", "there is no folder"),
        ("train tag absent -o -", "standard output"),
        ("predict absent a.tsv -o a.tsv", "also an input"),
        ("predict a.tsv absent -o a.tsv", "also an input"),
        ("predict absent absent -o .", "names a folder"),
    ],
)
def test_the_output_is_checked_before_anything_is_read(shell, command, cause):
    before = shell.read("a.tsv")
    assert cause in shell.error(*command.split())
    assert shell.read("a.tsv") == before


def test_a_failed_prediction_leaves_the_old_output(shell):
    model, bad = shell.train("a.tsv"), shell.write("bad", "a\tb\nc\n")
    shell.write("out", "old")
    files = set(Path().iterdir())
    assert shell.error("predict", model, bad, "-o", "out").startswith("bad:2: ")
    assert shell.read("out") == "old"
    assert set(Path().iterdir()) == files


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda saved: saved[:-9], "truncated"),
        (lambda saved: saved.replace(b'version\\": 2', b'version\\": 9'), "newer format"),
        (lambda saved: pickle.dumps({}), "not a skstruct model"),
    ],
)
def test_a_bad_model_file(shell, damage, cause):
    shell.write("bad", damage(Path(shell.train("a.tsv")).read_bytes()))
    assert cause in shell.error("inspect", "bad")


def test_markup_and_escapes_are_shown_as_text(shell):
    odd, shown = "[/b]\x1b[2J\u202e", r"[/b]\x1b[2J\u202e"
    model = shell.train(shell.write("odd", f"a\t{odd}\nb\tplain\n"))
    assert shown in shell.ok("evaluate", model, "odd")
    assert shown in shell.ok("inspect", model)
    assert shown in shell.error("inspect", odd)
    assert odd in shell.measures(model, "odd")["labels"]
