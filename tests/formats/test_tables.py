from itertools import chain, islice

import arff
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from skstruct.formats import FormatError, read_arff, read_csv, table_file
from skstruct.formats.table_features import column_means, feature_matrix, fill_missing
from skstruct.formats.tables import open_table, to_table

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
    "excel hint": "sep=;\n" + SEMICOLONS + "\n",
    "excel hint of bars": "sep=|\n" + SEMICOLONS.replace(";", "|"),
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


def in_chunks(path, features):
    return np.vstack(
        [dense(feature_matrix(chunk, features)) for chunk in open_table(path).chunks()]
    )


def rendered(path, names, labels):
    file, rows = open_table(path), iter(np.array(labels))
    chunks = (
        chunk.render_chunk(names, islice(rows, len(chunk.row_lines))) for chunk in file.chunks()
    )
    return "".join(chain(file.render_header(names), chain.from_iterable(chunks)))


@pytest.mark.parametrize("form", TABLES)
def test_every_form_gives_the_same_table(write, form):
    table = to_table(open_table(write(TABLES[form])), labels=2)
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
        ("x,a,b\n1_2,0,1\n", ":2: '1_2' in column 'x'"),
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
        to_table(open_table(write(text)), labels=2)


def test_the_index_that_pandas_writes_is_not_a_feature(write):
    assert read_csv(write(",x,a\n0,5,True\n"), labels=1).X.tolist() == [[5]]


@pytest.mark.filterwarnings("ignore:.*was not in the training data")
def test_a_test_table_is_matched_by_name(write):
    file = open_table(write("b,flag,id,colour,a,the size\n1,0,x,it's 5%,0,7\n0,1,y,new,0,8\n"))
    table = to_table(file, labels=["a", "b"], feature_names=FEATURES)
    assert table.X.tolist() == [[7, 0, 1, 0], [8, 0, 0, 1]]
    assert table.Y.tolist() == [[0, 1], [0, 0]]
    with pytest.raises(FormatError, match="no column for the feature 'weight'"):
        feature_matrix(file, ["weight"])


@pytest.mark.parametrize("form", TABLES)
def test_predictions_are_filled_in_or_added(write, form):
    names, labels = ["b", "=it's new", "a"], [[1, 1, 0], [0, 0, 1], [1, 0, 1]]
    table = to_table(open_table(write(rendered(write(TABLES[form]), names, labels))), labels=names)
    assert_array_equal(dense(table.X), X)
    assert table.Y.tolist() == labels


def test_arff_keeps_its_comments_and_spelling(write):
    path = write(HEADER + "% note\n1.50,?,1,?,? % why\n{0 2,3 ?,4 ?}\n")
    assert feature_matrix(open_table(path).read_whole(), ["the size"]).toarray().tolist() == [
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
def test_reading_in_chunks_changes_nothing(write, monkeypatch, form):
    path, labels = write(TABLES[form]), [[0, 1], [1, 1], [1, 0]]
    whole = rendered(path, ["a", "b"], labels)
    monkeypatch.setattr(table_file, "in_batches", lambda records, *_: ([each] for each in records))
    assert rendered(path, ["a", "b"], labels) == whole
    assert_array_equal(dense(to_table(open_table(path), labels=2).X), X)
    assert_array_equal(in_chunks(path, FEATURES), X)


def test_later_chunks_keep_the_decimal_mark_and_do_not_warn_again(write, monkeypatch):
    monkeypatch.setattr(table_file, "in_batches", lambda records, *_: ([each] for each in records))
    assert in_chunks(write("x;y\n1;0\n0,5;0\n"), ["x"]).tolist() == [[1], [0.5]]
    for text in ("x;y\n0,5;0\n1.5;0\n", "x;y\n1.5;0\n0,5;0\n"):
        with pytest.raises(FormatError, match=r":3: .*not a finite number"):
            in_chunks(write(text), ["x"])
    with pytest.warns(UserWarning, match=":3: 'b' in column 'c'") as caught:
        in_chunks(write("c\na\nb\nc\n"), ["c=a"])
    assert len(caught) == 1


def test_points_that_may_separate_thousands_give_a_warning(write):
    with pytest.warns(UserWarning, match=r":2: '1\.200' in column 'x' is read as a fraction"):
        read_csv(write("x;a\n1.200;1\n45.000;0\n"), labels=1)


@pytest.mark.parametrize(
    ("values", "row"),
    [("u 'v w'", "2 'v w' 1"), ("u,'v w',", "2,'v w',1,"), ("u\t'v w'", "2\tv w \t\t1")],
)
def test_arff_separators_are_those_of_weka(write, values, row):
    attributes = f"@attribute x real\n@attribute c {{{values}}}\n@attribute a {{0,1}}\n"
    table = read_arff(write(f"@relation r\n{attributes}@data\n{row}\n"), labels=1)
    assert (table.feature_names, table.X.tolist()) == (["x", "c=u", "c=v w"], [[2, 0, 1]])


def test_a_question_mark_in_quotes_is_a_value_and_without_them_is_missing(write):
    path = write("@relation r\n@attribute c {u,'?'}\n@attribute a {0,1}\n@data\n'?',0\n?,0\n")
    assert_array_equal(read_arff(path, labels=1).X, [[0, 1], [np.nan, np.nan]])


def test_an_option_of_a_weka_classifier_is_not_mekas(write):
    with pytest.raises(FormatError, match="--labels"):
        read_arff(write(binary_arff("r-weka.SMO -C 1.0")))


def test_entities_in_xml_are_neither_fetched_nor_multiplied(write):
    laughs = "".join('<!ENTITY e{} "{}">'.format(n + 1, f"&e{n};" * 10) for n in range(10))
    other = write('<label name="a"/>', "other.xml")
    outside = f'<!ENTITY e10 SYSTEM "{other}">'
    for entities in ('<!ENTITY e0 "ha">' + laughs, outside):
        xml = write(f"<!DOCTYPE labels [{entities}]><labels>&e10;</labels>", "labels.xml")
        with pytest.raises(FormatError, match="malformed XML"):
            read_arff(write(binary_arff("r")), labels=xml)


@pytest.mark.parametrize(("name", "n_labels"), [("emotions", 6), ("enron", 53)])
def test_real_files_agree_with_liac_arff(data, name, n_labels):
    path = data / f"multilabel/{name}-test.arff"
    table, reference = read_arff(path), arff.loads(path.read_text())
    assert table.Y.shape[1] == n_labels
    assert table.feature_names + table.label_names == [name for name, _ in reference["attributes"]]
    assert_array_equal(np.hstack([dense(table.X), table.Y]), np.array(reference["data"], float))
    assert rendered(path, table.label_names, table.Y).split() == path.read_text().split()
