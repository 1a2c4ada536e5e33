import io
import sys

import pytest

from skstruct.formats import FormatError, read_columns, read_conllu, read_treebank
from skstruct.formats.tagged import open_sentences

CONLLU = """\
# sent_id = 1
# text = Vamos al New York
1|Vamos|ir|VERB|v|_|0|root|_|_
2-3|al|_|_|_|_|_|_|_|_
2|a|a|ADP|s|_|4|case|_|_
3|el|el|DET|d|_|4|det|_|_
3.1|va|ir|AUX|v|_|_|_|1:conj|_
4|New York|_|PROPN|n|_|1|obl|_|_

1|#|#|SYM|f|_|0|root|_|_

""".replace("|", "\t")
WORDS = [["Vamos", "a", "el", "New York"], ["#"]]
UPOS = [["VERB", "ADP", "DET", "PROPN"], ["SYM"]]
AWKWARD = ["#", "#tag", '"', "a\xa0b", "\xa0", "a\u2028b", "\u2028", "=", "#1"]


def conllu(*heads, tag="X"):
    return "".join(f"{i}\tw\t_\t{tag}\t_\t_\t{h}\t_\t_\t_\n" for i, h in enumerate(heads, 1))


def retagged(path, tag, column=None):
    file = open_sentences(path)
    index = file.column_index(column)
    return "".join(file.render(sentence, index, [tag] * len(sentence.tokens)) for sentence in file)


@pytest.mark.parametrize("gap", ["\n\n", "\n\n\n\n", "\n \t\n"])
def test_conllu(write, gap):
    assert read_conllu(write(CONLLU.replace("\n\n", gap).rstrip())) == (WORDS, UPOS)


@pytest.mark.parametrize("column", ["xpos", "XPOS", 5, "5"])
def test_conllu_column_by_name_or_number(write, column):
    assert read_conllu(write(CONLLU), column=column)[1] == [["v", "s", "d", "n"], ["f"]]


@pytest.mark.parametrize(
    ("text", "tags"), [(CONLLU, UPOS), (conllu(0), [["X"]]), ("1\tNUM\n", [["NUM"]])]
)
def test_the_format_is_told_from_standard_input(monkeypatch, text, tags):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert open_sentences("-").read_annotated()[1] == tags


def test_predictions_change_one_conllu_column(write):
    expected = CONLLU
    for tag in ("VERB", "ADP", "DET", "PROPN", "SYM"):
        expected = expected.replace(tag, "T")
    assert retagged(write(CONLLU), "T") == expected


def test_unannotated_conllu_is_for_prediction_only(write):
    path = write("# c\n" + conllu("_", "_", tag="_"))
    assert retagged(path, "T") == "# c\n" + conllu("_", "_", tag="T")
    for column in ("upos", "head", "deprel"):
        with pytest.raises(FormatError, match=r"sample:2: column . is '_' throughout"):
            read_conllu(path, column=column)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (conllu(0, 3), "sample:2: the head '3' is out of range"),
        (conllu(0, -1), "sample:2: the head '-1'"),
        (conllu(0, 3, 4, 3), "sample:3: .*cycle"),
        (conllu(1), "sample:1: .*cycle"),
        (conllu(0, 1)[:-3], "sample:2: .*this line has 9"),
        (conllu(0)[:-3], "sample:1: .*this line has 9"),
        (conllu(0).replace("\t", " "), "sample:1: .*tab-separated"),
        (conllu(0) * 2, "sample:2: .*blank line missing"),
        ("a\tO\nb\n", "sample:2: expected 2 column"),
        ("a\tO\n# O\n", "sample:2: expected 2 column"),
        ("a O\nNew York O\n", "sample:2: .*found 3"),
        ("a\tO\n\tO\n", "sample:2: the token is empty"),
        ("\na\nb\n", "sample:2: expected tags in column 2"),
        ("1 a O\n2 b O\n3 c O\n", "sample:1: .*column 1 numbers the tokens"),
        ("\n1 a O\n\n1 a O\n2 b O\n3 c O\n", "sample:2: .*column 1 numbers the tokens"),
        ('"a" "O"\n"b" "O"\n', "the cells are in quotes"),
        (conllu(0).replace("w", ""), "sample:1: the form is empty"),
        ("# global.columns = ID FORM UPOS\n" + conllu(0), "sample:2: CoNLL-U has 3 tab-separated"),
        (conllu(0) + "\n# global.columns = ID FORM\n", "sample:3: these columns differ"),
        ("# id = 1\n\n", "no sentences"),
        ("", "no sentences"),
    ],
)
def test_faults_name_their_line(write, text, message):
    with pytest.raises(FormatError, match=message):
        open_sentences(write(text)).read_annotated()


@pytest.mark.parametrize("gap", ["\t", " ", "   "])
@pytest.mark.parametrize("width", [1, 2, 4])
def test_every_token_is_kept_and_no_comment_becomes_one(write, gap, width):
    rows = "".join(gap.join([token] + ["O"] * (width - 1)) + "\n" for token in AWKWARD)
    text = f"-DOCSTART- -X- O\n\n# newdoc\n# sent_id = 1\n# a note\n{rows}\t\n#id=2\n{rows}"
    sentences = [sentence.tokens for sentence in open_sentences(write(text)) if sentence.tokens]
    assert sentences == [AWKWARD, AWKWARD]


def test_column_by_number(write):
    path = write("New York\tNNP\tB-LOC\n \tSP\tO\n")
    assert read_columns(path) == ([["New York", " "]], [["B-LOC", "O"]])
    assert read_columns(path, column=2)[1] == [["NNP", "SP"]]
    for column in (0, 1, 4, 9, "upos"):
        with pytest.raises(FormatError, match="column"):
            read_columns(path, column=column)


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("# id = 1\na\n#\n\n\nb", None, "# id = 1\na\tT\n#\tT\n\n\nb\tT\n"),
        ("-DOCSTART- O\n\na   N  O\n", None, "-DOCSTART- O\n\na   N  T\n"),
        ("a\tN\tO\n\t\n", 2, "a\tT\tO\n\t\n"),
        ("a N\n", 3, "a N T\n"),
        ("", None, ""),
    ],
)
def test_predictions_keep_the_layout_of_columns(write, text, column, expected):
    assert retagged(write(text), "T", column) == expected


def test_a_tag_cannot_break_the_layout(write):
    with pytest.raises(FormatError, match="cannot be written as one column"):
        retagged(write("a O\n"), "two words")


def test_conll_x(write):
    text = "1|Cathy|Cathy|N|N|eigen|2|su|2|su\n2|zag|zie|V|V|trans|0|ROOT|0|ROOT\n"
    path = write(text.replace("|", "\t"))
    assert read_treebank(path)[1] == [[(2, "su"), (0, "ROOT")]]
    assert retagged(path, "T") == text.replace("N|N", "T|N").replace("V|V", "T|V").replace(
        "|", "\t"
    )


def test_conllu_plus_with_the_usual_columns(write):
    comment = "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC\n"
    assert read_conllu(write(comment + CONLLU)) == (WORDS, UPOS)


def test_joined_files_may_each_have_a_byte_order_mark(write):
    assert read_conllu(write(CONLLU.encode("utf-8-sig") * 2)) == (WORDS * 2, UPOS * 2)
    assert read_columns(write("a\tO\n\ufeff\tO\n"))[0] == [["a", "\ufeff"]]


def test_trees_need_the_usual_columns(write):
    with pytest.raises(FormatError, match="sample:1: this is CoNLL-U Plus"):
        read_treebank(write("# global.columns = ID FORM HEAD DEPREL\n1\ta\t0\troot\n"))


def test_a_usual_header_is_not_a_token(write):
    assert read_columns(write("Word\tPOS\tTag\nword\tX\tO\n")) == ([["word"]], [["O"]])


def test_quotes_from_a_spreadsheet_give_a_warning(write):
    with pytest.warns(UserWarning, match=":2: a spreadsheet"):
        read_columns(write('a\tO\n""""\tO\n'))


def test_real_files(data):
    X, _ = read_conllu(data / "ud-english-ewt/test.conllu")
    assert (len(X), sum(map(len, X))) == (2077, 25094)
    X, _ = read_columns(data / "wnut17/train.conll")
    assert (len(X), sum(map(len, X))) == (3394, 62730)
