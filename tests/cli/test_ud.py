import re

import pytest
from tiny_treebank import DOCUMENT, TEXT

from skstruct.formats import read_documents


@pytest.fixture
def model(shell):
    train = shell.write("train.conllu", DOCUMENT * 6)
    status, _, err = shell.run("train", "ud", train, "--dev", train, "-o", "model")
    assert status == 0, err
    assert err.startswith("Read 18 sentences, 84 tokens and 96 words")
    return "model"


def test_raw_text_becomes_a_treebank(shell, model):
    shell.ok("predict", model, shell.write("text", "\ufeff" + TEXT + "\r\n"), "-o", "out")
    assert read_documents("out")[0] == [TEXT + "\n"]
    assert "nsubj" in shell.ok("predict", model, "-", "--draw", stdin=TEXT.encode())
    assert set(shell.measures(model, "train.conllu").values()) == {1}
    assert "Annotator" in shell.ok("inspect", model)


def test_conllu_keeps_its_tokens_and_comments(shell, model):
    bare = re.sub(r"(?m)^(\d\t[^\t]+)(\t[^\t]+){6}", r"\1" + "\t_" * 6, DOCUMENT)
    assert "NOUN" not in bare
    assert shell.ok("predict", model, shell.write("bare", bare)) == DOCUMENT


def test_what_does_not_apply_is_refused(shell, model):
    assert "do not apply" in shell.error("predict", model, "a.tsv", "--marginals")
    assert "does not apply" in shell.error("certify", model, "train.conllu")
