"""Saved parsers, sound and not."""

import numpy as np
import pytest
from estimators.test_invalid_models import MISSING, ModelFile, places
from parsing.grammar import TEST, TRAIN, forms, heads_of, is_tree

import skstruct
from skstruct.formats import FormatError

X = TEST[0][:3] + forms(TEST[0][3:6])


def test_a_loaded_parser_is_the_same(parser, tmp_path):
    parser.save(tmp_path / "first")
    loaded = skstruct.load(tmp_path / "first")
    assert loaded.predict_top_k(X, 2) == parser.predict_top_k(X, 2)
    assert loaded.get_params() == parser.get_params()
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_a_parser_without_a_tagger(tmp_path):
    model = skstruct.Parser(max_iter=1).fit(forms(TRAIN[0]), TRAIN[1])
    model.save(tmp_path / "model")
    assert skstruct.load(tmp_path / "model").predict_top_k(X, 1) == model.predict_top_k(X, 1)


@pytest.mark.parametrize(
    ("place", "change"),
    [
        ("order", 1),
        ("order", 4),
        ("pruner", None),
        ("pruner.most", 0),
        ("pruner.most", 10**9),
        ("pruner.reach", 0),
        ("hashing.bits", lambda bits: bits + 1),
        ("hashing.bits", 60),
        ("hashing.groups", {"cousins": []}),
        ("hashing.groups.arc.0", "h.colour"),
        ("hashing.groups.arc.0", "h.tag+99"),
        ("pruner.hashing.bits", lambda bits: bits + 1),
        ("labeller.hashing.bits", lambda bits: bits + 1),
        ("labeller.relations", lambda names: names[:-1]),
        ("labeller.relations", lambda names: names[:1] * len(names)),
        ("labeller.root_relation", 7),
        ("tagger.task.labels.0", 7),
        *(
            (f"{stage}.weights", table)
            for stage in ("tagger", "pruner", "labeller")
            for table in (None, [[0.0]])
        ),
    ],
)
def test_invalid_contents_are_refused(parser_of, tmp_path, place, change):
    ModelFile(parser_of(3), tmp_path).assert_refused(f"task.{place}", change)


def test_weights_that_are_not_finite_are_refused(parser_of, tmp_path):
    file = ModelFile(parser_of(3), tmp_path)
    tables = {name: array for name, array in file.arrays.items() if array.dtype == np.float32}
    assert len(tables) >= 4
    for name, table in tables.items():
        file.arrays[name] = table * np.nan
        file.assert_refused("metadata", {})
        file.arrays[name] = table


@pytest.mark.parametrize("change", [MISSING, None, -1, "text", []])
def test_a_file_that_loads_gives_trees(parser_of, tmp_path, change):
    file, broken = ModelFile(parser_of(2), tmp_path), {}
    for place in places(file.header["task"], "task."):
        if place.startswith("task.tagger.task."):  # a `Tagger`'s, which has its own tests
            continue
        try:
            trees = file.load_with(place, change).predict(X[2:4])
            assert all(is_tree(heads_of(tree)) for tree in trees)
        except FormatError:
            continue
        except Exception as error:
            broken[place] = error
    assert not broken
