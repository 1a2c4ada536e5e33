"""The commands on parsers, with the official scorer and validator as references."""

import io
import json
import re
from pathlib import Path

import pytest
from parsing.grammar import DEV, TEST, TRAIN, conllu, forms
from udtools import udeval
from udtools.validator import Validator

from skstruct import Parser, load
from skstruct.cli import main
from skstruct.drawing import draw_tree
from skstruct.estimators.parser.stages import WordTagger
from skstruct.formats import read_treebank

UPOS, HEAD, DEPREL = 3, 6, 7
GOLD = conllu(*TEST)
ENHANCED = """\
# sent_id = a
# text = thedog sees New York
1-2|thedog|_|_|_|_|_|_|_|_
1|the|the|DET|d|_|2|det|2:det|_
2|dog|dog|NOUN|n|Case=Nom|3|nsubj:pass|3:nsubj|Note=x
3|sees|see|VERB|v|_|0|root|0:root|_
3.1|sees|see|VERB|v|_|_|_|3:conj|_
4|New York|_|PROPN|n|_|2|nmod|3.1:obj|_

""".replace("|", "\t")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """By order, the path of a calibrated model."""
    folder = tmp_path_factory.mktemp("parsers")
    (folder / "train").write_text(conllu(*TRAIN))
    (folder / "dev").write_text(conllu(*DEV))
    for order in "13":
        files = [folder / "train", "--dev", folder / "dev", "-o", folder / order]
        assert main(["train", "parse", *map(str, files), "--order", order, "--epochs", "2"]) == 0
    return {1: folder / "1", 3: folder / "3"}


@pytest.fixture
def model(models):
    return models[3]


def with_cells(text, value, *columns):
    """The same CoNLL-U, with one value in these columns of every word."""

    def change(match):
        cells = match[0].split("\t")
        return "\t".join(value if i in columns else cell for i, cell in enumerate(cells))

    return re.sub(r"(?m)^\d+\t.*", change, text)


def format_errors(path):
    messages = io.StringIO()
    state = Validator(lang="ud", level=2, output=messages).validate_files([path])
    return "" if state.passed() else messages.getvalue()


def assert_official_scores(shell, model, gold, given, *flags):
    shell.ok("predict", model, given, "-o", "parsed")
    assert not format_errors("parsed")
    official = udeval.evaluate(*map(udeval.load_conllu_file, (str(gold), "parsed")))
    report = shell.measures(model, gold, *flags)
    assert (report["uas"], report["las"]) == (official["UAS"].f1, official["LAS"].f1)
    assert report.get("tag_accuracy", 1) == official["UPOS"].f1
    assert 0 < report["las"] < report["uas"] < 1


def test_training_keeps_the_defaults_and_tells_its_stages(shell):
    X, y = TRAIN[0][:10], TRAIN[1][:10]
    files = shell.write("train", conllu(X, y)), "--dev", shell.write("dev", conllu(*DEV))
    status, out, err = shell.run("train", "parse", *files, "-o", "model")
    assert (status, out) == (0, "")
    assert err.index("Learning tags") < err.index("epoch 1:")
    model, expected = load("model"), Parser(n_jobs=1).fit(X, y, dev=DEV)
    assert model.get_params() == expected.get_params()
    assert model.predict_top_k(TEST[0], 1) == expected.predict_top_k(TEST[0], 1)
    assert f"pruning_recall {expected.pruning_recall(*DEV):.4g}" in err


def test_quiet_training(shell):
    flags = "-o", "model", "--order", 1, "--epochs", 1, "-q"
    assert shell.run("train", "parse", "-", *flags, stdin=GOLD.encode()) == (0, "", "")
    assert load("model").order == 1


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (with_cells(GOLD, "_", HEAD, DEPREL), [], "train:3: the word has no head"),
        (with_cells(GOLD, "_", DEPREL), [], "train:3: the word has no relation"),
        (with_cells(GOLD, "0", HEAD), [], "train:4: a second word has the head 0"),
        (with_cells(GOLD, "1", HEAD), [], "train:3: the heads form a cycle"),
        ("a\nb\n", [], "train:1: CoNLL-U has 10"),
        ("# a comment\n", [], "train: there are no sentences"),
        (GOLD, ["--order", 4], "--order"),
        (GOLD, ["--miss-cost", 2], "--miss-cost"),
    ],
    ids=range(8),
)
def test_faults_in_training(shell, text, flags, message):
    assert message in shell.error("train", "parse", shell.write("train", text), "-o", "m", *flags)


def test_predict_changes_heads_relations_and_missing_tags_alone(shell, model):
    given = ENHANCED.replace("\tDET\t", "\t_\t")
    status, out, err = shell.run("predict", model, shell.write("in", given), "-o", "out")
    assert (status, out) == (0, "")
    assert with_cells(shell.read("out"), "", HEAD, DEPREL) == with_cells(ENHANCED, "", HEAD, DEPREL)
    assert read_treebank("out")[1] == load(model).predict(read_treebank("in")[0])
    assert not format_errors("out")
    assert "warning: in:4: DEPS is kept" in err


@pytest.mark.parametrize("junk", ["_", "0", "1", "99", "-1", "x", ""])
def test_predict_ignores_the_heads_that_it_is_given(shell, model, junk):
    given = shell.write("in", with_cells(GOLD, junk, HEAD, DEPREL))
    assert shell.ok("predict", model, given) == conllu(TEST[0], load(model).predict(TEST[0]))


def test_sentences_end_as_the_format_demands(shell, model):
    untidy = "\n" + GOLD.replace("\n\n", "\t\n \n\n").rstrip().replace("\n", "\r\n")
    expected = shell.ok("predict", model, shell.write("gold", GOLD))
    assert shell.ok("predict", model, "-", stdin=untidy.encode()) == expected
    assert shell.ok("predict", model, "-") == ""


def test_a_first_word_that_looks_like_an_attribute(shell, model):
    text = "1\t12:30\t12:30\tNUM\t_\t_\t0\troot\t_\t_\n\n"
    assert shell.ok("predict", model, shell.write("in", text)) == text


def test_tokens_alone_become_conllu(shell, model):
    text = "-DOCSTART-\n\n# newdoc\n\nthe\n#\nNew York\n\n\n# text = dog sees.\ndog\nsees\n."
    shell.ok("predict", model, shell.write("in", text), "-o", "out")
    assert not format_errors("out")
    assert shell.read("out").startswith("# newdoc\n# sent_id = 1\n# text = the # New York\n1\t")
    X, y = read_treebank("out")
    assert forms(X) == [["the", "#", "New York"], ["dog", "sees", "."]]
    assert y == load(model).predict(forms(X))


def test_other_columns_are_refused(shell, model):
    assert shell.error("predict", model, "a.tsv").startswith("a.tsv:1: a parser reads CoNLL-U")


@pytest.mark.parametrize("row", ["w\n", "{}\tw" + "\t_" * 8 + "\n"])
def test_a_sentence_past_the_limit_is_refused_before_its_end(shell, model, row):
    rows = "".join(map(row.format, range(1, 2002)))
    shell.write("in", f"{row.format(1)}\n{rows}never\tread\n")
    message = shell.error("predict", model, "in", "-o", "out")
    assert re.match("in:3: .* limit of 2,000 words", message)
    assert not Path("out").exists()


def test_predict_streams_and_tags_each_sentence_once(shell, model, monkeypatch):
    given = with_cells(GOLD, "_", UPOS, 5)
    whole, tagged, tag = shell.ok("predict", model, shell.write("in", given)), [], WordTagger.tag
    monkeypatch.setattr("skstruct.formats.sentences._BATCH_LINES", 50)
    monkeypatch.setattr(WordTagger, "tag", lambda self, X: tagged.extend(X) or tag(self, X))
    assert shell.ok("predict", model, "in") == whole
    assert forms(tagged) == forms(TEST[0])
    _, out, _ = shell.run("predict", model, shell.write("in", given + "a bad line\n"))
    assert out
    assert whole.startswith(out)


def test_a_label_from_python_cannot_break_a_row(shell):
    Parser(order=1).fit([["a", "b"]], [[(0, "root"), (1, "x\ty")]]).save("model")
    assert "cannot be written" in shell.error("predict", "model", "a.conllu")


def test_scores_are_the_official_ones(shell, model):
    chain = [(head, "obj:x") for head in range(len(TEST[0][0]))]  # so that heads are wrong too
    text = conllu(TEST[0], [chain, *TEST[1][1:]]).replace("\tamod\t", "\tnmod:x\t", 3) + ENHANCED
    gold = shell.write("gold", re.sub(r"(?m)^3\.1.*\n", "", with_cells(text, "_", 8)))
    assert_official_scores(shell, model, gold, gold)
    bare = shell.write("bare", with_cells(shell.read(gold), "_", 2, UPOS, 4, 5))
    assert_official_scores(shell, model, gold, bare, "--predicted-tags")


def test_official_scores_on_english(shell, data):
    sentences = (data / "ud-english-ewt/dev.conllu").read_text("utf-8").split("\n\n")
    shell.write("train", "\n\n".join(sentences[:100]))
    shell.ok("train", "parse", "train", "-o", "model", "--epochs", 1)
    gold = shell.write("gold", "\n\n".join(sentences[100:-1:8]) + "\n\n")
    assert_official_scores(shell, "model", gold, gold)


def test_evaluate_by_relation(shell, model):
    gold = shell.write("gold", GOLD.replace("\tpunct\t", "\tdep\t", 6))
    report = shell.measures(model, gold)
    assert report["relations"]["dep"] == {"precision": 0, "recall": 0, "f1": 0, "support": 6}
    assert report["relations"]["obj"]["support"] == len(TEST[0])  # with its subtype
    assert report["pruning_recall"] == load(model).pruning_recall(*TEST)
    assert re.search(r"(?m)^dep +0\.0000 .* 6$", shell.ok("evaluate", model, gold))


def test_certify(shell, model):
    gold = shell.write("gold", GOLD)
    for flags, X in (((), TEST[0]), (("--predicted-tags",), forms(TEST[0]))):
        printed = json.loads(shell.ok("certify", model, gold, "--json", *flags))
        assert printed["bound"] == load(model).certify(X, TEST[1]).bound
        assert (printed["unit"], printed["predicted_tags"]) == ("heads", bool(flags))
        for phrase in ("relations are not counted", "annotated like these examples"):
            assert phrase in printed["statement"]
        assert ("word forms alone" in printed["statement"]) == bool(flags)


def test_inspect(shell, model):
    facts = dict(line.split(maxsplit=1) for line in shell.ok("inspect", model).splitlines())
    assert {"model": "Parser", "order": "3", "relations": "7"}.items() <= facts.items()
    assert "does not apply" in shell.error("inspect", model, "--label", "obj")


def test_records(shell, models):
    X, model = [["the", "dog", "sees"]], load(models[1])
    flags = "--confidence", "--marginals", "--k-best", 2
    record = json.loads(shell.ok("predict", models[1], "-", *flags, stdin=b"\nthe\ndog\nsees\n"))
    assert (record["line"], record["tokens"]) == (2, X[0])
    assert record["tags"] == ["DET", "NOUN", "VERB"]
    assert [(arc["head"], arc["relation"]) for arc in record["arcs"]] == model.predict(X)[0]
    assert record["confidence"] == model.predict_confidence(X)[0].tolist()
    assert record["marginals"] == pytest.approx(model.predict_marginals(X)[0], rel=1e-5)
    assert record["k_best"][0]["arcs"] == record["arcs"] != record["k_best"][1]["arcs"]


def test_draw(shell, model):
    X = load(model).tag([["the", "dog", "\x1b[2J"], ["sees"]])
    expected = "".join(f"{picture}\n\n" for picture in map(draw_tree, X, load(model).predict(X)))
    given = b"the\ndog\n\x1b[2J\n\n\nsees\n"
    assert shell.ok("predict", model, "-", "--draw", stdin=given) == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--marginals"], "--order 1"),
        (["--draw", "--k-best", 2], "cannot be combined"),
        (["--column", "xpos"], "does not apply to a Parser"),
    ],
)
def test_flags_that_cannot_work(shell, model, flags, message):
    assert message in shell.error("predict", model, "a.conllu", *flags)


def test_flags_of_parsers_are_refused_for_taggers(shell):
    model = shell.train("a.conllu")
    assert "tags mark none" in shell.error("predict", model, "a.conllu", "--draw")
    assert "does not apply" in shell.error("evaluate", model, "a.conllu", "--predicted-tags")


@pytest.mark.slow
def test_partial_trees(shell):
    def partial(X, y):
        return conllu(X, [[("_", "_"), (tree[1][0], "_"), *tree[2:]] for tree in y])

    train, test = shell.write("train", partial(*TRAIN)), shell.write("test", partial(*TEST))
    command = "train", "parse", train, "-o", "model", "--order", 1, "--unknown"
    assert "use --unknown _" in shell.error(*command[:-1])
    assert "can only be _" in shell.error(*command, "?")
    shell.ok(*command, "_")
    las = shell.measures("model", test, "--unknown", "_")["las"]
    assert las == load("model").score(*read_treebank(test, partial=True)) > 0.9
    two_roots = conllu([TEST[0][0][:3]], [[(0, "root"), ("_", "_"), (0, "root")]])
    message = shell.error("evaluate", "model", shell.write("bad", two_roots), "--unknown", "_")
    assert "a second word has the head 0" in message
