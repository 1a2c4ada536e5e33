from contextlib import suppress
from itertools import chain, islice

import arff
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from skstruct.formats import FormatError, read_arff, read_csv
from skstruct.formats.feature_columns import feature_matrix
from skstruct.formats.missing import column_means, fill_missing
from skstruct.formats.tables import open_sheet, to_table

HEADER = """\
% A comment, isn't it
@RELATION 'toy: -C -2'
@Attribute\t'the size'\tREAL % in cm
@attribute colour {'dark, red' , "it's 5%"}
@attribute flag{1,0}
@attribute a {0,1}
@attribute b {false,true}
@DATA
"""
DENSE = (
    HEADER + "1.5,'dark, red',1,1,false\n% note\n\n?, 'it\\'s 5%' ,0,0,true % why\n0,?,1,0,false\n"
)
SPARSE = HEADER + '{0 1.5,3 1}\n{0 ?, 1 "it\'s 5%", 2 0, 4 true}\n{1 ?}\n'
CSV = 'the size,colour,flag,a,b\n1.5,"dark, red",1,1,0\n,it\'s 5%,0,0,1\n0,?,1,0,0\n'
SEMICOLONS = (
    "the size;colour;flag;a;b\n1,5;dark, red;1;TRUE;FALSE\n;it's 5%;0;FALSE;TRUE\n0;;1;0;0\n"
)
TABLES = {
    "dense": DENSE,
    "sparse": SPARSE,
    "commas": CSV,
    "semicolons": SEMICOLONS,
    "excel hint": "sep=;\n" + SEMICOLONS + ";;;;\n",
    "tabs": SEMICOLONS.replace(";", "\t"),
}
FEATURES = ["the size", "colour=dark, red", "colour=it's 5%", "flag"]
X = [[1.5, 1, 0, 1], [np.nan, 0, 1, 0], [0, np.nan, np.nan, 1]]
Y = [[1, 0], [0, 1], [0, 0]]
XML = '<labels xmlns="http://mulan.sourceforge.net/labels">{}</labels>'


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def binary_arff(relation):
    attributes = "".join(f"@attribute {name} {{0,1}}\n" for name in "abc")
    return f"@relation '{relation}'\n{attributes}@data\n0,1,0\n"


def rendered(path, names, labels):
    sheet, rows = open_sheet(path), iter(np.array(labels))
    parts = (part.render_part(names, islice(rows, len(part.row_lines))) for part in sheet.parts())
    return "".join(chain(sheet.render_header(names), chain.from_iterable(parts)))


@pytest.mark.parametrize("form", TABLES)
def test_every_form_gives_the_same_table(write, form):
    table = to_table(open_sheet(write(TABLES[form])), labels=2)
    assert (table.feature_names, table.label_names) == (FEATURES, ["a", "b"])
    assert getattr(table.X, "format", None) == ("csr" if form == "sparse" else None)
    assert_array_equal(dense(table.X), X)
    assert_array_equal(table.Y, Y)


@pytest.mark.parametrize(
    ("relation", "labels", "expected"),
    [
        ("r: -C 2", None, "ab"),
        ("r: -C -2 -split 3", None, "bc"),
        ("r: -C 2", 2, "ab"),
        ("r: -C 2", -2, "bc"),
        ("r", 2, "bc"),
        ("r", "-2", "bc"),
        ("r", "first:2", "ab"),
        ("r", ["c", "a"], "ca"),
    ],
)
def test_choice_of_labels(write, relation, labels, expected):
    assert read_arff(write(binary_arff(relation)), labels=labels).label_names == list(expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["toy.arff", "toy-train.arff", "toy_test.arff.gz"])
def test_xml_is_found_beside_the_table(write, name):
    write(XML.format('<label name="c"><label name="b"/></label>'), "toy.xml")
    assert read_arff(write(binary_arff("r: -C -2"), name)).label_names == ["b", "c"]


def test_xml_wins_over_meka_with_a_warning(write):
    xml = write(XML.format('<label name="b"/>'), "labels.xml")
    with pytest.warns(UserWarning, match="using the XML"):
        assert read_arff(write(binary_arff("r: -C 1")), labels=xml).label_names == ["b"]


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ("\n<labels", "xml:2: malformed"),
        ("<a/>", "Mulan"),
        (XML.format('<label name="z"/>'), "'z'"),
    ],
)
def test_bad_xml(write, xml, message):
    with pytest.raises(FormatError, match=message):
        read_arff(write(DENSE.replace("-C -2", "")), labels=write(xml, "labels.xml"))


def test_labels_are_never_guessed(write):
    with pytest.raises(FormatError, match="--labels"):
        read_csv(write(CSV))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,?,1,1\n", ":9: the row has 4"),
        (HEADER + "1,green,1,1,true\n", ":9: 'green' in column 'colour'"),
        (HEADER + "inf,?,1,1,true\n", ":9: 'inf' in column 'the size'"),
        (HEADER + "{}\n{3 ?}\n", ":10: '\\?' in column 'a' is not a label"),
        (HEADER + "{5 1}\n", ":9: the index 5"),
        (HEADER + "{0 1,0 2}\n", ":9: .*twice"),
        (HEADER + "{0 1,3\n", ":9: .*does not end"),
        (HEADER + "{0 1}, {2}\n", ":9: instance weights"),
        (HEADER + "1,'dark,1,1,true\n", ":9: a quotation mark"),
        (HEADER, "no rows"),
        (HEADER.replace("@DATA", ""), "no @data"),
        (HEADER.replace("flag", "a"), ":6: two attributes"),
        ("x,a,b\n1,0,1\n\n1,0\n", ":4: the row has 2"),
        ("x,a,b\n1,0,2\n", ":2: '2' in column 'b' is not a label"),
        ("x,a,b\n1,0,1\n1o,0,1\n", ":3: '1o' in column 'x'"),
        ('x,a,b\n"1,234",0,1\n', ":2: '1,234'"),
        ("x;y;a;b\n0,5;1.234;0;1\n", ":2: '1.234'.*decimal comma"),
        ('x,a,b\n"1,0,1\n', ":2: malformed CSV"),
        ("x,a,a\n1,0,1\n", ":1: two columns"),
        ("0.5,0,1\n1,0,1\n", ":1: the first row must name"),
        ("Survey,,\nx,a,b\n1,0,1\n", ":1: the first row must name"),
        ("a,b\n0,1\n", "cannot take 2 labels"),
        ("id,a,b\n" + "".join(f"doc{i},0,1\n" for i in range(101)), ":102: .*limit of 100"),
    ],
)
def test_faults_name_their_place(write, text, message):
    with pytest.raises(FormatError, match=message):
        to_table(open_sheet(write(text)), labels=2)


def test_the_index_that_pandas_writes_is_not_a_feature(write):
    assert read_csv(write(",x,a\n0,5,True\n"), labels=1).X.tolist() == [[5]]


@pytest.mark.filterwarnings("ignore:.*was not in the training data")
def test_a_test_table_is_matched_by_name(write):
    sheet = open_sheet(write("b,flag,id,colour,a,the size\n1,0,x,it's 5%,0,7\n0,1,y,new,0,8\n"))
    table = to_table(sheet, labels=["a", "b"], feature_names=FEATURES)
    assert table.X.tolist() == [[7, 0, 1, 0], [8, 0, 0, 1]]
    assert table.Y.tolist() == [[0, 1], [0, 0]]
    with pytest.raises(FormatError, match="no column for the feature 'weight'"):
        feature_matrix(sheet, ["weight"])


@pytest.mark.parametrize("form", TABLES)
def test_predictions_are_filled_in_or_added(write, form):
    names, labels = ["b", "=it's new", "a"], [[1, 1, 0], [0, 0, 1], [1, 0, 1]]
    table = to_table(open_sheet(write(rendered(write(TABLES[form]), names, labels))), labels=names)
    assert_array_equal(dense(table.X), X)
    assert table.Y.tolist() == labels


def test_arff_keeps_its_comments_and_spelling(write):
    path = write(HEADER + "% note\n1.50,?,1,?,? % why\n{0 2,3 ?,4 ?}\n")
    assert feature_matrix(open_sheet(path).read_whole(), ["the size"]).toarray().tolist() == [
        [1.5],
        [2],
    ]
    expected = HEADER + "% note\n1.50,?,1,0,true % why\n{0 2,3 1}\n"
    assert rendered(path, ["a", "b"], [[0, 1], [1, 0]]) == expected


def test_csv_text_stays_text(write):
    path = write('id;note;x;a\n007;"a;\nb";-1,50;TRUE\n008;=1+1;2;\n')
    expected = "id;note;x;a;'@b\n007;\"a;\nb\";-1,50;FALSE;1\n008;'=1+1;2;TRUE;0\n"
    assert rendered(path, ["a", "@b"], [[0, 1], [1, 0]]) == expected


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_missing_values_take_the_mean(container):
    matrix = container(np.array([[3, np.nan], [0, np.nan], [np.nan, np.nan]]))
    assert dense(fill_missing(matrix, column_means(matrix))).tolist() == [[3, 0], [0, 0], [1.5, 0]]
    assert np.isnan(dense(matrix)).sum() == 4


@pytest.mark.parametrize("form", TABLES)
@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 300), st.integers(0, 20), st.text("\t\n ,;{}'\"%?\\-01a", max_size=4))
def test_damaged_text_gives_a_result_or_a_format_error(write, form, start, length, patch):
    path = write(TABLES[form][:start] + patch + TABLES[form][start + length :])
    with suppress(FormatError):
        table = to_table(open_sheet(path), labels=2)
        rendered(path, table.label_names, table.Y)


@pytest.mark.parametrize(("name", "n_labels"), [("emotions", 6), ("enron", 53)])
def test_real_files_agree_with_liac_arff(data, name, n_labels):
    path = data / f"multilabel/{name}-test.arff"
    table, reference = read_arff(path), arff.loads(path.read_text())
    assert table.Y.shape[1] == n_labels
    assert table.feature_names + table.label_names == [name for name, _ in reference["attributes"]]
    assert_array_equal(np.hstack([dense(table.X), table.Y]), np.array(reference["data"], float))
    assert rendered(path, table.label_names, table.Y).split() == path.read_text().split()
