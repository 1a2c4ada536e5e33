import re

import pytest
from seqeval.metrics import f1_score

from skstruct import Tagger, load
from skstruct.formats import read_columns, read_conllu


def with_cell(text, index, cell):
    """The text with one tab-separated column replaced."""
    return re.sub(rf"(?m)^((?:[^\t\n]*\t){{{index}}})[^\t\n]*", rf"\g<1>{cell}", text)


def test_flags_give_the_model_that_python_gives(shell):
    flags = "--objective max-loss --search greedy --solver subgradient --epochs 3 --restarts 2"
    flags += " --l1 0.001 --l2 0.01 --miss-cost 2 --seed 7 --threads 2"
    model = load(shell.train("a.tsv", *flags.split()))
    expected = Tagger(objective="max-loss", search="greedy", solver="subgradient", max_iter=3)
    expected.set_params(n_restarts=2, l1=0.001, l2=0.01, miss_cost=2, random_state=7, n_jobs=2)
    assert model.get_params() == expected.get_params()
    assert (model.coef_ == expected.fit(*read_columns("a.tsv")).coef_).all()


def test_progress_goes_to_standard_error_unless_quiet(shell):
    command = "train", "tag", "a.tsv", "-o", "model", "--dev", "a.tsv", "--epochs", 2
    status, out, err = shell.run(*command)
    assert (status, out) == (0, "")
    assert re.findall(r"(?m)^epoch (\d): loss .*dev_score", err) == ["1", "2"]
    assert shell.run(*command, "--quiet") == (0, "", "")


@pytest.mark.parametrize(("flags", "index"), [((), 3), (("--column", "xpos"), 4)])
def test_predict_fills_the_column_of_training_and_changes_nothing_else(shell, flags, index):
    gold = shell.read("a.conllu")
    extras = "# text = [b]x\n1-2\tZoë's" + "\t_" * 8 + "\n", "2.1\ta b" + "\t_" * 8 + "\n\n"
    first, rest = gold.split("\n\n", 1)
    blanked = f"{extras[0]}{with_cell(first, index, '_')}\n{extras[1]}{with_cell(rest, index, '_')}"
    predicted = shell.ok("predict", shell.train("a.conllu", *flags), shell.write("in", blanked))
    assert predicted == f"{extras[0]}{first}\n{extras[1]}{rest}"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("Zoë\nsleeps", "Zoë\tB-PER\nsleeps\tO\n"),
        ("Zoë\tX\nsleeps\tY\n", "Zoë\tX\tB-PER\nsleeps\tY\tO\n"),
        ("Zoë X _\nsleeps Y _\n", "Zoë X B-PER\nsleeps Y O\n"),
        ("\n\n# sent_id = 1\n\n", "\n\n# sent_id = 1\n\n"),
        ("", ""),
    ],
)
def test_predict_replaces_or_adds_the_last_column(shell, given, expected):
    assert shell.ok("predict", shell.train("a.tsv"), shell.write("in", given)) == expected


def test_a_conllu_model_tags_a_file_of_tokens(shell):
    model = shell.train("a.conllu", "--column", "xpos")
    assert shell.ok("predict", model, "-", stdin=b"Dogs\nlike\n") == "Dogs\tNNS\nlike\tVBP\n"


def test_odd_tokens_are_kept_and_comments_are_not_tagged(shell):
    tokens = ["#", "#tag", '"', "a\u00a0b", "a\u2028b", "[red]\x1b[0m"]
    text = "-DOCSTART-\n\n# sent_id = 1\n" + "\n".join(tokens) + "\n"
    out = shell.ok("predict", shell.train("a.tsv"), shell.write("in", text))
    assert re.findall(r"(?m)^(.*)\t", out) == tokens
    assert re.sub(r"\t.*", "", out) == text


def test_predict_writes_each_batch_before_it_reads_on(shell, monkeypatch):
    model, gold = shell.train("a.tsv"), shell.read("a.tsv")
    monkeypatch.setattr("skstruct.formats.sentences._BATCH_LINES", 5)
    assert shell.ok("predict", model, "a.tsv") == gold
    status, out, _ = shell.run("predict", model, shell.write("in", gold + "broken\n"))
    assert status == 1
    assert out
    assert gold.startswith(out)


@pytest.mark.parametrize("scheme", [("I", "I"), ("B", "I"), ("B", "E")])
def test_entity_f1_is_that_of_seqeval(shell, scheme):
    text = "Zoë {}-PER\nsleeps {}-PER\n\nDogs O\nlike O\nKöln {}-LOC\n".format(*scheme, scheme[0])
    model, gold = shell.train("a.tsv"), shell.write("gold", text)
    shell.ok("predict", model, gold, "--column", 2, "-o", "out")
    expected = f1_score(read_columns(gold)[1], read_columns("out")[1])
    assert 0 < expected < 1
    assert shell.measures(model, gold)["entity_f1"] == pytest.approx(expected)


def test_evaluate_prints_measures_and_labels(shell):
    gold = shell.write("gold", "Zoë\tB-PER\nsleeps\tB-NEW\n")
    rows = [line.split() for line in shell.ok("evaluate", shell.train("a.tsv"), gold).splitlines()]
    assert ["accuracy", "0.5000"] in rows
    assert ["PER", "1.0000", "1.0000", "1.0000", "1"] in rows
    assert ["NEW", "0.0000", "0.0000", "0.0000", "1"] in rows


def test_scoring_the_wrong_column_gives_a_warning(shell):
    model = shell.train("a.tsv", "--column", 2)
    assert shell.measures(model, "a.tsv")["accuracy"] == 1
    err = shell.run("evaluate", model, "a.tsv", "--column", 3).err
    assert err == "skstruct: warning: a.tsv: the model knows none of these tags; see --column\n"


def test_english_web_treebank(shell, data):
    train, test = (data / f"ud-english-ewt/{split}.conllu" for split in ("train", "test"))
    model = shell.train(str(train), "--search", "augmented", "--threads", 2)
    shell.ok("predict", model, test, "-o", "out.conllu")
    assert with_cell(shell.read("out.conllu"), 3, "_") == with_cell(shell.read(test), 3, "_")
    sentences = zip(read_conllu(test)[1], read_conllu("out.conllu")[1], strict=True)
    hits = [a == b for pair in sentences for a, b in zip(*pair, strict=True)]
    assert shell.measures(model, test)["accuracy"] == sum(hits) / len(hits) > 0.952


SPLIT = "a\tA\nb\tB\n\n# sent_id = 2\nb\tB\na\tA\nb\tB\n"


def test_constraints_are_saved_and_can_be_added_later(shell):
    model = shell.train(shell.write("split.tsv", SPLIT))
    assert shell.ok("predict", model, "split.tsv") == SPLIT
    assert shell.ok("predict", model, "split.tsv", "--constraint", "contiguous") != SPLIT
    assert shell.measures(model, "split.tsv", "--constraint", "contiguous")["accuracy"] == 0.8
    model = shell.train("a.tsv", "--constraint", "bio", "--constraint", "contiguous")
    assert load(model).constraints == ["bio", "contiguous"]
    assert "'bio', 'contiguous'" in shell.ok("inspect", model)
    tags = shell.ok("predict", model, "-", "--constraint", "bio", stdin="Zoë\nsleeps\nZoë".encode())
    assert not re.search(r"B-PER\n.*\tO\n.*\tB-PER", tags)
    assert "unknown constraint 'boi'" in shell.error(
        "predict", model, "a.tsv", "--constraint", "boi"
    )


@pytest.mark.parametrize(
    ("text", "flags", "line"),
    [(SPLIT, (), 7), ("\nA\tx\n\nB\tx\nA\tx\nB\tx\n", ("--format", "crfsuite"), 6)],
)
def test_a_broken_constraint_is_traced_to_its_line(shell, text, flags, line):
    command = "train", "tag", shell.write("bad", text), "-o", "model", "--constraint", "contiguous"
    message = shell.error(*command, *flags, "--dev", shell.write("dev", text))
    assert message == f"bad:{line}: a second segment of 'B' breaks the constraint 'contiguous'"


def test_an_input_that_nothing_satisfies_is_traced_to_its_line(shell):
    pair = shell.write("pair", "a\tB-X\nb\tE-X\n")
    single = shell.write("single", "a\tB-X\nb\tE-X\n\n\nb\tE-X\n")
    expected = "single:5: no labelling satisfies the constraints"
    model = shell.train(pair, "--constraint", "bio")
    for command in ("predict", "evaluate", "certify"):
        assert shell.error(command, model, single) == expected
    assert shell.error("predict", model, single, "--k-best", 2) == expected
    training = "train", "tag", pair, "-o", "other", "--constraint", "bio", "--dev", single
    assert shell.error(*training) == expected


def test_several_files_are_joined_and_a_fault_keeps_its_own(shell):
    shell.write("twice.tsv", shell.read("a.tsv") * 2)
    shell.ok("train", "tag", "twice.tsv", "-o", "whole")
    shell.ok("train", "tag", "a.tsv", "a.tsv", "-o", "joined")
    assert load("joined").coef_.tolist() == load("whole").coef_.tolist()
    shell.write("b.tsv", "Ann\tX\tB-PER\n\nis\tX\tO\nAnn\tX\tI-PER\n")
    arguments = "train", "tag", "a.tsv", "b.tsv", "a.tsv", "-o", "model", "--constraint", "bio"
    assert shell.error(*arguments, "-q").startswith("b.tsv:4: ")


@pytest.mark.parametrize(("sample", "mark"), [("a.conllu", "_"), ("a.tsv", "?")])
def test_an_unknown_tag_is_left_open(shell, sample, mark):
    gold, index = shell.read(sample), 3 if sample == "a.conllu" else 2
    first, rest = gold.split("\n\n", 1)
    model = shell.train(
        shell.write(sample, f"{with_cell(first, index, mark)}\n\n{rest}"), "--unknown", mark
    )
    assert mark not in load(model).classes_
    assert shell.ok("predict", model, sample) == gold
    measures = shell.measures(model, sample)
    assert (measures["accuracy"], measures["unknown"]) == (1, 2)
    assert "what is unknown is left out" in shell.ok("certify", model, sample, "--allow-repeats")
    assert "no token has the tag 'X'" in (
        shell.run("train", "tag", sample, "-o", model, "--unknown", "X").err
    )
