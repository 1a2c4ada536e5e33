"""What a table's cells become: categories, words, times, and lists of labels."""

from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file

from skstruct.formats import FormatError, libsvm, read_arff, read_csv
from skstruct.formats.csv import csv_line
from skstruct.formats.label_lists import ListStyle
from skstruct.formats.table_features import feature_matrix
from skstruct.formats.tables import open_table, to_table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def column(write):
    """Read a CSV whose one feature has these cells."""
    return lambda *cells: read_csv(
        write("c,a\n" + "".join(csv_line([cell, "1"]) for cell in cells)), labels=1
    )


@pytest.fixture
def lists(write):
    """Read a CSV whose labels are listed in these cells."""
    return lambda *cells: read_csv(
        write("tags,a\n" + "".join(csv_line([cell, "0.5"]) for cell in cells)), labels="tags"
    )


def arff(declared, *rows):
    header = f"@relation 'r: -C 1'\n@attribute a {{0,1}}\n@attribute c {declared}\n@data\n"
    return header + "".join(row + "\n" for row in rows)


@pytest.mark.parametrize(
    "cells", ["E1 E14 W2", "0-17 18-24 65+", "<18 >65", "1st 2nd", "1/2 3/4", "a@b.c d@e.f"]
)
def test_codes_and_ranges_are_categories(column, cells):
    assert column(*cells.split()).feature_names == [f"c={cell}" for cell in cells.split()]


@pytest.mark.parametrize(
    "cells", ["1 5%", "1 $3", "5% 6%", "1 2 3+", "1 −2", "1 1e999", "1 1'000", "1 2 (3)", "1 inf"]
)
def test_numbers_that_are_not_read_do_not_become_categories(column, cells):
    with pytest.raises(FormatError, match="in column 'c' is not a finite number"):
        column(*cells.split())


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2 kg", "3.5kg"], ":2: '2 kg' in column 'c' looks like a number with a unit"),
        (["EUR 2", "EUR 3"], "with a unit"),
        (["2001-01-31", "2001-02-01"], "'c' looks like a date or time"),
        (["jazz", "Jazz"], ":3: 'Jazz' in column 'c' and 'jazz' are two categories"),
        (["1-4", "5-9", "0"], ":4: '0' in column 'c' is read as a category"),
    ],
)
def test_doubtful_categories_give_a_warning(column, cells, message):
    with pytest.warns(UserWarning, match=message):
        assert len(column(*cells).feature_names) == len(cells)


def test_free_text_gives_words(column):
    table = column("The cat, the hat", "a Cat is here", "")
    assert table.feature_names == [
        f"c has {word}" for word in ("a", "cat", "hat", "here", "is", "the")
    ]
    assert table.X.toarray().tolist() == [[0, 1, 1, 0, 0, 1], [1, 1, 0, 1, 1, 0], [0] * 6]
    assert "c has 猫" in column("我的猫在睡觉呢", "今天天气非常好").feature_names
    assert len(column(*(f"about topic{n}" for n in range(101))).feature_names) == 102


def test_long_names_that_recur_are_categories(column):
    assert len(column(*["high school or less", "some years of college"] * 2).feature_names) == 2


@pytest.mark.parametrize(
    ("declared", "cell"),
    [
        ("date", "2001-01-31T13:05:00"),
        ("DATE 'yyyy-MM-dd HH:mm:ss.SSS'", "'2001-01-31 13:05:00.000'"),
        ("date ddMMyyHHmm", "3101011305"),
        ("date \"EEE d MMMM yyyy 'at' h:mm a\"", "'Wed 31 January 2001 at 1:05 PM'"),
        ("date \"yyyy%MM%dd'T'HH:mmXXX\"", "'2001%01%31T14:05+01:00'"),
    ],
)
def test_dates_are_times(write, declared, cell):
    table = read_arff(write(arff(declared, f"0,{cell}", "1,?", "{0 1}")))
    assert table.feature_names == ["c in seconds"]
    expected = datetime(2001, 1, 31, 13, 5, tzinfo=UTC).timestamp()
    assert_array_equal(table.X.toarray(), [[expected], [np.nan], [0]])


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("date MM/yy", ":5: '31/01' in column 'c' is not a date in the format 'MM/yy'"),
        ("date ww/yy", "in column 'c', 'ww' in the format 'ww/yy' is not supported"),
        ("date dd/dd", "'dd' in the format"),
    ],
)
def test_bad_dates(write, declared, message):
    with pytest.raises(FormatError, match=message):
        read_arff(write(arff(declared, "0,31/01")))


def test_a_string_of_digits_is_text(write):
    assert read_arff(write(arff("string", "0,01", "1,1"))).feature_names == ["c=01", "c=1"]
    with pytest.warns(UserWarning, match="is read as a number"):
        assert read_arff(write(arff("string", *(f"0,{n}" for n in range(101))))).X[100] == 100


@pytest.mark.parametrize(
    ("declared", "cell", "name", "value"),
    [
        ("date ddMMyyyy", "31012001", "c", 31012001),
        ("date", "2001-01-31T13:05:00", "c=2001-01-31T13:05:00", 1),
        ("string", "007", "c", 7),
        ("string", "'a text that has words'", "c=a text that has words", 1),
    ],
)
def test_the_names_in_earlier_models_keep_their_meaning(write, declared, cell, name, value):
    file = open_table(write(arff(declared, f"0,{cell}"))).read_whole()
    assert feature_matrix(file, [name]).tolist() == [[value]]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("x (m; rough),y,a\n1,2,0\n", ["x (m; rough)", "y"]),
        ('\nx;1,y,a\n1,"2",0\n', ["x;1", "y"]),
        ("x, m;y, s;a\n1,5;2,5;0\n", ["x, m", "y, s"]),
        ("x;1,2\ty\ta\n1\t2\t0\n", ["x;1,2", "y"]),
    ],
)
def test_a_name_may_hold_another_separator(write, text, names):
    assert read_csv(write(text), labels=1).feature_names == names


def test_arff_values_between_tabs_may_be_padded(write):
    assert read_arff(write(arff("{u,v}", "0 \t v "))).X.tolist() == [[0, 1]]


@pytest.mark.parametrize(
    "cells",
    [
        ("['a', 'b c']", "[]", "['a']"),
        ('["a","b c"]', "", '["\\u0061"]'),
        ("['a' 'b c']", "[]", "['a']"),
        ("{'b c', 'a'}", "set()", "{'a'}"),
        ("('a', 'b c')", "()", "('a',)"),
        ("[a, b c]", "[]", "[a]"),
        ("a|b c", "", "a|a|"),
        ("a; b c", "", "a"),
        ("b c,a", "", "a"),
    ],
)
def test_lists_of_labels(lists, cells):
    table = lists(*cells)
    assert (table.label_names, table.Y.tolist()) == (["a", "b c"], [[1, 1], [0, 0], [1, 0]])
    assert (table.feature_names, table.X.tolist()) == (["a"], [[0.5]] * 3)


@pytest.mark.parametrize("cells", [("2,10", "1"), ("[2, 10]", "[1]"), ("[ 2 10]", "[1]")])
def test_listed_numbers_are_in_order_and_are_no_fractions(lists, cells):
    table = lists(*cells)
    assert (table.label_names, table.Y.tolist()) == (["1", "2", "10"], [[0, 1, 1], [1, 0, 0]])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["['a']", "['a', 'b"], ":3: .* is not a list of labels"),
        (["[['a']]"], ":2: .* is not a list of labels"),
        (["a|b", "?"], r":3: '\?' in column 'tags' is not a list of labels, such as a\|b"),
        (["[]"], "lists no labels"),
        (["0", "1"], "is one label, not a list"),
        (list(map(str, range(5001))), "5,001 distinct labels, past the limit"),
    ],
)
def test_bad_lists(lists, cells, message):
    with pytest.raises(FormatError, match=message):
        lists(*cells)


def test_a_second_separator_gives_a_warning_where_it_joins_labels(lists):
    assert lists("a, b|c").label_names == ["a, b", "c"]
    with pytest.warns(UserWarning, match=":3: .* has 'a,b' as one label"):
        lists("a|b", "a,b")


def test_a_misspelt_column_of_labels(write):
    with pytest.raises(FormatError, match="no column or XML file named 'tgas'"):
        read_csv(write("x,tags\n1,a\n"), labels="tgas")


@given(st.lists(st.text(st.characters(codec="utf-8"), min_size=1)), st.sampled_from("'\""))
def test_quoted_lists_hold_any_labels(names, quote):
    assert ListStyle(quote=quote).can_hold(names)


@pytest.mark.parametrize("header", ["", "4 11 3\n"])
@pytest.mark.parametrize("comment", [None, "a note"])
def test_libsvm_as_scikit_learn_writes_it(write, header, comment):
    X = np.array([[0, 0.5, 1], [2, 0, 0], [0, 0, 0], [0, 0, 0]])
    Y = np.array([[0, 0, 0], [1, 0, 1], [0, 1, 0], [0, 0, 0]])
    dump_svmlight_file(X, Y, str(path := write("")), multilabel=True, comment=comment)
    table = to_table(open_table(write(header + path.read_text())))
    assert table.feature_names == table.label_names == ["0", "1", "2"]
    assert_array_equal(table.X.toarray(), X)
    assert_array_equal(table.Y, Y)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 2", "expected INDEX:VALUE, not '2'"),
        ("1 qid:2 1:1", "expected INDEX:VALUE"),
        ("1 2:1 02:1", "the index 2 occurs twice"),
        ("1 1:inf", "'inf' in column '1' is not a finite number"),
        ("1 2:1 3:1 4:1", "more features than the limit of 3"),
    ],
)
def test_bad_libsvm(write, monkeypatch, line, message):
    monkeypatch.setattr(libsvm, "MAX_COLUMNS", 3)
    with pytest.raises(FormatError, match=f":2: .*{message}"):
        to_table(open_table(write(f"0 1:1\n{line}\n")))
