import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_treebank import DOCUMENT, TEXT

from skstruct.formats import (
    AnnotatedSentence,
    Arc,
    FormatError,
    Token,
    Word,
    raw_text,
    read_documents,
    read_treebank,
    write_conllu,
)


def read(folder, text):
    (folder / "file").write_bytes(text.encode())
    return read_documents(folder / "file")


@pytest.mark.parametrize("saved", [DOCUMENT, "\ufeff" + DOCUMENT.replace("\n", "\r\n").strip()])
def test_the_text_is_spelled_from_the_tokens(tmp_path, saved):
    texts, [document] = read(tmp_path, saved)
    assert texts == [TEXT]
    assert document[0].tokens[1:3] == [Token("don't", 2), Token("sing", 1, "")]


def test_what_is_written_reads_back(tmp_path):
    texts, documents = read(tmp_path, DOCUMENT * 2)
    write_conllu(tmp_path / "out.gz", documents)
    assert read_documents(tmp_path / "out.gz") == (texts, documents)


def test_a_parsers_words_and_arcs_can_be_written(tmp_path):
    words, arcs = [Word("Rain", "NOUN"), Word("fell")], [Arc(2, "nsubj"), Arc(0, "root")]
    write_conllu(tmp_path / "out", [[AnnotatedSentence(words, arcs)]])
    assert read_treebank(tmp_path / "out") == ([words], [arcs])


def test_nothing_is_written_if_a_form_would_break_a_row(tmp_path):
    with pytest.raises(ValueError, match=r"sentence 1: .* cannot be written"):
        write_conllu(tmp_path / "out", [[AnnotatedSentence([Word("a\tb")], [Arc(0, "root")])]])
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("span", ["3-4", "2-2", "2-9", "1-3"])
def test_a_range_must_cover_the_next_words(tmp_path, span):
    with pytest.raises(FormatError, match=f"3: the range {span} does not fit"):
        read(tmp_path, DOCUMENT.replace("2-3", span))


@given(st.integers(0, len(DOCUMENT)), st.integers(0, 3), st.text("\t\n -_=|\\u1#", max_size=3))
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path_factory, place, n_cut, inserted):
    text = DOCUMENT[:place] + inserted + DOCUMENT[place + n_cut :]
    try:
        texts, _ = read(tmp_path_factory.getbasetemp(), text)
    except FormatError:
        return
    assert texts[0].strip()


def test_long_text_is_cut_between_paragraphs_and_nothing_is_lost(monkeypatch):
    monkeypatch.setattr(raw_text, "_USUAL_PIECE", 3)
    lines = ["", "one", "two", "", "  three", ""]
    assert list(raw_text.text_pieces(enumerate(lines))) == ["\none\ntwo\n\n  ", "three\n\n"]
