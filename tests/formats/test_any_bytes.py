"""Whatever a file holds, its reader gives a result or one line that says what is wrong."""

import gzip
import time

import numpy as np
import pytest
from formats.damage import damaged
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skstruct.formats import (
    FormatError,
    read_arff,
    read_columns,
    read_conllu,
    read_csv,
    read_treebank,
)
from skstruct.formats.lines import read_lines
from skstruct.formats.spans import SpanFile, Style
from skstruct.formats.tables import open_table, to_table
from skstruct.formats.tagged import open_sentences
from skstruct.formats.treebank import Arc, read_unparsed, with_tree, words_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CONLLU = """\
# text = Zoë's
1-2|Zoë's|_|_|_|_|_|_|_|_
1|Zoë|Zoë|PROPN|_|Case=Gen|0|root|_|_
1.1|x|_|_|_|_|_|_|1:dep|_
2|'s|_|PART|_|_|1|case|_|_

1|#|#|SYM|_|_|0|root|_|_
""".replace("|", "\t")
COLUMNS = "-DOCSTART- O\n\n# id = 1\nZoë N B-PER\n# SYM O\n\nsleeps V O\n"
TAGS_CSV = 'n,word,tag\n1,Zoë,B-PER\n,",",O\n2,=,O\n'
PLUS = "# global.columns = ID FORM MISC\n1\tZoë\tNE=B-PER|a=b\n2\tis\t_\n"
JSON_TAGS = '{"tokens": ["Zoë", "is"], "tags": ["B-PER", 0]}\n\n{"tokens": []}\n'
JSON_SPANS = """\
{"text": "🙂 Zoë", "spans": [{"start": 3, "end": 6, "label": "P", "text": "Zoë"}]}
["Zoë", {"entities": [[0, 3, "P"]]}]
"""
TASKS = """[{"data": {"text": "Zoë"}, "annotations": [{"result": [
{"from_name": "a", "value": {"start": 0, "end": 3, "labels": ["P"]}}]}]}]"""
CRFSUITE = "A\tw=a\\:b\tlength:2.5\t__BOS__\nB\\:\tw=ö\n\nA\tx:-1e3\n"
ARFF = """\
@relation 'r: -C -2' % note
@attribute 'x y' real
@attribute c {u,'v\\'w'}
@attribute a {0,1}
@attribute b {true,false}
@data
1.5,u,1,true
{0 ?,1 'v\\'w',3 false}
"""
CSV = 'x;"c; d";a;b\n1,5;"u\nv";1;TRUE\n;=w;0;FALSE\n'
LIBSVM = "3 9 3\n0,2 1:0.5 8:1 # note\n 2:-1e3\n1\n"
LISTS = """\
text,size,tags
one short text,5 kg,"['a', 'b\\'; c']"
and here is another,7 kg,[]
"""
DATES = """\
@relation r
@attribute d date "dd MMM yyyy 'at' HH:mm"
@attribute tags string
@data
'31 Jan 2001 at 12:00',a;b
"""
XML = '<?xml version="1.0" encoding="utf-8"?><s><label name="a"><label name="b"/></label></s>'


def with_xml(path):
    table = path.with_name("table.arff")
    table.write_text(ARFF)
    return read_arff(table, labels=path)


def attributes(path):
    return open_sentences(path, format="crfsuite").read_annotated()


def tagged_again(path):
    file = open_sentences(path)
    return [file.render(each, file.column_index(None), ["T"] * len(each.tokens)) for each in file]


def spans(path):
    return SpanFile(path, read_lines(path)).read_annotated()


def spans_again(path):
    file = SpanFile(path, read_lines(path))
    return list(file.render(each.with_spans([], each.style(Style()), {}) for each in file))


def csv_tags(path):
    return read_columns(path.rename(path.with_suffix(".csv")), sentence_column=1)


def parsed_again(path):
    sentences = read_unparsed(path)
    return [with_tree(each, words_of(each), [Arc(0, "r")] * len(each.rows)) for each in sentences]


def labelled_again(path):
    file, labels = open_table(path), ["a", "new"]
    text = list(file.render_header(labels))
    for chunk in file.chunks():
        text += chunk.render_chunk(labels, np.ones((len(chunk.row_lines), 2)))
    return text


def with_lists(path):
    return to_table(open_table(path), labels="tags")


READERS = {
    "CoNLL-U": (read_conllu, CONLLU),
    "treebank": (read_treebank, CONLLU),
    "columns": (read_columns, COLUMNS),
    "columns as CSV": (csv_tags, TAGS_CSV),
    "CoNLL-U Plus": (lambda path: read_conllu(path, column="misc:NE"), PLUS),
    "tags in JSON": (read_columns, JSON_TAGS),
    "spans in JSON": (spans, JSON_SPANS),
    "Label Studio": (spans, TASKS),
    "tagging JSON": (tagged_again, JSON_TAGS),
    "filling spans": (spans_again, JSON_SPANS),
    "filling Label Studio": (spans_again, TASKS),
    "CRFsuite": (attributes, CRFSUITE),
    "ARFF": (read_arff, ARFF),
    "XML": (with_xml, XML),
    "CSV": (lambda path: read_csv(path, labels=2), CSV),
    "LIBSVM": (lambda path: to_table(open_table(path)), LIBSVM),
    "lists and words": (with_lists, LISTS),
    "lists and dates": (with_lists, DATES),
    "tagging CoNLL-U": (tagged_again, CONLLU),
    "tagging columns": (tagged_again, COLUMNS),
    "tagging CRFsuite": (tagged_again, CRFSUITE),
    "parsing CoNLL-U": (parsed_again, CONLLU),
    "parsing tokens": (parsed_again, "# text = a b.\na\nb\n.\n\n#\n"),
    "labelling ARFF": (labelled_again, ARFF),
    "labelling CSV": (labelled_again, CSV),
    "labelling LIBSVM": (labelled_again, LIBSVM),
}


def fault_of(read, path):
    try:
        read(path)
    except FormatError as error:
        return str(error)
    return None


@pytest.mark.parametrize("name", READERS)
def test_the_samples_are_valid(write, name):
    read, text = READERS[name]
    assert read(write(text))


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_bytes(write, name, data):
    read, text = READERS[name]
    plain = damaged(text.encode())
    others = damaged(text.encode("utf-16")) | damaged(gzip.compress(text.encode(), mtime=0))
    path = write(data.draw(data.draw(st.sampled_from([plain, plain, others, st.binary()]))))
    if fault := fault_of(read, path):
        assert fault.startswith(str(path.parent))
        assert len(fault.splitlines()) == 1


@pytest.mark.parametrize("name", READERS)
def test_a_long_run_of_one_character_is_not_a_hang(write, name):
    """A pattern that backtracks takes minutes over what is otherwise read in milliseconds."""
    read, text = READERS[name]
    places = [at + 1 for at, character in enumerate(text) if character in ":=;{'#"]
    for character in "1 =":
        for at in places:
            started = time.process_time()
            fault_of(read, write(text[:at] + character * 100_000 + "x" + text[at:]))
            assert time.process_time() - started < 5, (character, at)
