"""Pictures are read back, as a person would follow their lines."""

import re
import unicodedata
from xml.etree import ElementTree

import pytest
from estimators.samples import refused
from hypothesis import given
from hypothesis import strategies as st
from parsing.grammar import random_heads

from skstruct.drawing import draw_tree

SVG = "{http://www.w3.org/2000/svg}"
any_heads = st.integers(1, 14).flatmap(random_heads)


def drawing(heads):
    return draw_tree([f"w{i}" for i in range(len(heads))], [(head, "dep") for head in heads])


def texts(picture):
    assert picture.svg == picture._repr_svg_()
    root = ElementTree.fromstring(picture.svg.encode())
    assert {element.tag.removeprefix(SVG) for element in root} <= {"rect", "path", "text"}
    return [element.text for element in root.iter(f"{SVG}text") if element.text]


def test_a_tree_whose_arcs_cross():
    words = [("Rain", "NOUN"), ("fell", "VERB"), ("that", "PRON"), ("froze", "VERB")]
    picture = draw_tree(words, [(2, "nsubj"), (0, "root"), (4, "nsubj"), (1, "acl")])
    assert str(picture).splitlines() == [
        " ╭─┬─── 1 Rain   NOUN  nsubj",
        "─┴─│─── 2 fell   VERB  root",
        "   │ ╭─ 3 that   PRON  nsubj",
        "   ╰─┴─ 4 froze  VERB  acl",
    ]


@given(any_heads)
def test_each_branch_leads_to_the_head(heads):
    rows = str(drawing(heads)).splitlines()
    for row, head in zip(rows, heads, strict=True):
        if head == 0:
            assert row.startswith("─")
            continue
        column, number = re.search("[╭├╰]", row).start(), rows.index(row) + 1
        between = rows[min(head, number) : max(head, number) - 1]
        assert rows[head - 1][column] in ("┼┬" if head < number else "┼┴")
        assert all(other[column] in "│├" for other in between)
        assert re.match(r"[─│┬┼┴]+ +\d", row[column + 1 :])


@given(any_heads)
def test_each_arrow_runs_from_head_to_dependent(heads):
    root = ElementTree.fromstring(drawing(heads)._repr_svg_())
    middles = [int(e.get("x")) for e in root.iter(f"{SVG}text") if (e.text or "").startswith("w")]
    paths = [re.findall(r"-?\d+", e.get("d")) for e in root.iter(f"{SVG}path")]
    for word, (line, tip) in enumerate(zip(paths[::2], paths[1::2], strict=True)):
        nearest = min(middles, key=lambda x: abs(x - int(line[0])))
        assert nearest == middles[heads[word] - 1 if heads[word] else word]
        assert int(tip[0]) == middles[word] < int(root.get("width"))


def test_wide_and_combining_characters_stay_in_columns():
    picture = draw_tree(["猫が", "e\u0301te\u0301", "abcde"], [(i, "dep") for i in range(3)])
    widths = {
        sum(
            0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) == "W")
            for c in row
        )
        for row in str(picture).splitlines()
    }
    assert len(widths) == 1


def test_markup_and_control_characters_are_shown_as_text():
    picture = draw_tree([("</text><script>&", "\x1b[2J\n")], [(0, "\u202e\ud800\uffff")])
    shown = [r"\u202e\ud800\uffff", "</text><script>&", r"\x1b[2J\n"]
    assert texts(picture) == shown
    assert str(picture).split()[2:] == [*shown[1:], shown[0]]


@given(st.text(st.characters(exclude_categories=()), min_size=1))
def test_any_word_gives_valid_xml_and_one_line(word):
    picture = draw_tree([word], [(0, "root")])
    assert len(texts(picture)) == 2
    assert len(str(picture).splitlines()) == 1


def test_an_empty_sentence_and_a_deep_one():
    assert (str(drawing([])), texts(drawing([]))) == ("", [])
    assert len(str(drawing(range(1100))).splitlines()) == 1100


@pytest.mark.parametrize(("heads", "fault"), [([2, 1], "cycle"), ([0, 3], "the head 3")])
def test_what_is_not_a_tree_is_refused(heads, fault):
    with refused("the sentence", fault):
        drawing(heads)


def test_wrong_heads_and_relations_are_marked_with_the_truth():
    words = ["Rain", "fell", "that", "froze"]
    truth = [(2, "nsubj"), (0, "root"), (4, "nsubj"), (1, "acl")]
    picture = draw_tree(words, [(2, "obj"), (0, "root"), (4, "nsubj"), (2, "acl")], truth=truth)
    corrections = [line.partition("✗ ")[2] for line in str(picture).splitlines()]
    assert corrections == ["nsubj of fell", "", "", "acl of Rain"]
    labels = list(ElementTree.fromstring(picture.svg.encode()).iter(f"{SVG}text"))
    [red] = {own.get("fill") for own in labels if own.text == "obj"}
    marked = [own.text for own in labels if own.get("fill") == red]
    assert marked == ["obj", "✗ nsubj of fell", "acl", "✗ acl of Rain"]
    assert draw_tree(words, truth, truth=truth).svg == draw_tree(words, truth).svg
    with refused("the true tree"):
        draw_tree(words, truth, truth=truth[:2])
