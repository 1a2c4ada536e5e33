import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skstruct.formats import FormatError
from skstruct.formats.crfsuite_text import CrfsuiteFile
from skstruct.formats.tagged import FORMATS, open_sentences

WORDS = [f"word{index}" for index in range(12)]
CONLLU = "1\ta=b\t_\tX\t_\tCase=Nom\t0\troot\t_\t_\n"


def opened(text):
    return CrfsuiteFile("sample", enumerate(text.split("\n"), 1))


def rows(template):
    return "".join(template.format(word, "AB"[index % 2]) for index, word in enumerate(WORDS))


@pytest.mark.parametrize(
    ("fields", "item"),
    [
        ("w=a b\t\tbias\t", ["w=a b", "bias"]),
        ("a:2.5\tb:-1e-2\tc:.5\td:\te", {"a": 2.5, "b": -0.01, "c": 0.5, "d": 1, "e": 1}),
        ("a\ta:2\ta", {"a": 4}),
        ("a \tb ", ["a ", "b"]),
        (r"12\:30", {"12:30": 1}),
        (r"a\\:2", {"a\\": 2}),
        (r"a\\\:2", {"a\\:2": 1}),
        ("a\\/b\tc\\", {"a\\/b": 1, "c\\": 1}),
    ],
)
def test_attributes(fields, item):
    assert opened(f"A\t{fields}").read_annotated() == ([[item]], [["A"]])


@given(st.text(":\\=1 é#", min_size=1).filter(str.strip), st.floats(-1e30, 1e30))
def test_any_escaped_name_comes_back(name, value):
    escaped = name.replace("\\", "\\\\").replace(":", "\\:")
    assert opened(f"A\t{escaped}:{value!r}").read_annotated()[0] == [[{name: value}]]


def test_blank_lines_end_sequences_and_no_line_is_a_comment():
    X, y = opened("\n#\tx\n\\:\n \t\n\nnmod:poss\ty").read_annotated()
    assert (X, y) == ([[["x"], []], [["y"]]], [["#", ":"], ["nmod:poss"]])


def test_labels_are_written_so_that_they_read_back():
    file, labels = opened("\tx:2\nB"), [":", "a\\"]
    text = "".join(file.render(sentence, 0, labels) for sentence in file)
    assert text == "\\:\tx:2\na\\\\\n"
    assert opened(text).read_annotated()[1] == [labels]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("A\tw:dog", "'w:dog' is not a number"),
        ("A\tw:1:2", "not a number"),
        ("A\tw:nan", "not a number"),
        ("A\tw:1,5", "not a number"),
        ("A\tw\\:a:b", "not a number"),
        ("A\tw:1e99", "too large"),
        ("A w=dog bias", "tabs must separate"),
        ("\tw=dog", "must begin with a label"),
        ("@weight:2", "weights of sequences"),
    ],
)
def test_a_fault_is_given_its_line(line, cause):
    with pytest.raises(FormatError, match=f"^sample:2: .*{cause}"):
        opened(f"A\tx\n{line}").read_annotated()


def test_labels_alone_are_refused():
    with pytest.raises(FormatError, match="no items with attributes"):
        opened("A\nB").read_annotated()


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("A\tw=a\t__BOS__\nB\tw=b\n", "sample", "crfsuite"),
        (rows("{1}\tw={0}\tbias\n"), "sample", "crfsuite"),
        (rows("{1}\t{0}:0.5\n"), "sample", "crfsuite"),
        (rows("1" + "\tw={0}" * 9 + "\n"), "sample", "crfsuite"),
        (gzip.compress(b"A\ta\n", mtime=0), "train.crfsuite.txt.gz", "crfsuite"),
        (rows("{0}\t{1}\n"), "sample", "columns"),
        (rows("{0} {1}\n"), "sample", "columns"),
        ("# a = b\ndogs\tNumber=Plur\tN\n.\t_\t:\n", "sample", "columns"),
        ("dogs\tN\nbark\tV\tstray\n", "sample", "columns"),
        ("", "sample", "columns"),
        (CONLLU, "sample", "conllu"),
    ],
)
def test_detection(write, text, name, expected):
    file = open_sentences(write(text, name))
    assert type(file) is FORMATS[expected]


def test_detection_loses_no_line(write):
    X, y = open_sentences(write(rows("{1}\tw={0}\n") * 50)).read_annotated()
    assert (X, y) == ([[[f"w={word}"] for word in WORDS] * 50], [["A", "B"] * 300])


@pytest.mark.parametrize(
    "text", [rows("{1}\t{0}\tlower\n"), rows("{0}\tCase={1}\n") + "a\tb=c\tstray\n", "A\tx:1\n"]
)
@pytest.mark.parametrize("name", ["columns", "crfsuite"])
def test_an_unclear_file_needs_its_format_named(write, text, name):
    path = write(text)
    with pytest.raises(FormatError, match=r"--format columns .* --format crfsuite"):
        open_sentences(path)
    assert type(open_sentences(path, format=name)) is FORMATS[name]
    assert type(open_sentences(path, expected=name)) is FORMATS[name]
