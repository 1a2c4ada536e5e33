"""The component in real spaCy pipelines, which find it by the installed entry point."""

import importlib
import json
import pickle
import subprocess
import sys

import pytest
from estimators.samples import ALL_CASES, refused

from skstruct import SpanTagger, Tagger, load
from skstruct.metrics.entities import entity_tags

pytestmark = pytest.mark.slow  # the quick tier has no spaCy

TOWNS = "the mayor of  Lima sees Oslo.\n\nOslo sees the dog."
GRAMMAR = "\nthe dog sees \n the old catem. the owl hears foxem."


def trained(name):
    if name in ("Parser", "Annotator", "Tagger"):
        make, X, y, *_ = ALL_CASES[name]
        return make(max_iter=5).fit(X[:60], y[:60])
    if name == "pos":
        X = ALL_CASES["Parser"].X[:60]
        return Tagger().fit(*([[word[field] for word in x] for x in X] for field in (0, 1)))
    if name == "strings":
        return SpanTagger(tokens="characters").fit(["in Oslo's", "at Oslo"], [[("town", 3, 7)]] * 2)
    X, y = [[*x, "."] for x in ALL_CASES["SpanTagger"].X[:60]], ALL_CASES["SpanTagger"].y[:60]
    if name == "nested":
        return SpanTagger().fit(X, y)
    places = ([span for span in own if span.label == "place"] for own in y)
    return Tagger().fit(X, list(map(entity_tags, places, map(len, X))))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def path_of(name):
        if not (path := folder / name).exists():
            trained(name).save(path)
        return path

    folder = tmp_path_factory.mktemp("models")
    return path_of


def pipeline(path=None, before=("sentencizer",), **config):
    nlp = importlib.import_module("spacy").blank("en")
    for name in before:
        nlp.add_pipe(name)
    component = nlp.add_pipe("skstruct", config=config)
    if path:
        component.from_disk(path)
    return nlp


def words(tokens):
    return [token for token in tokens if not token.is_space]


def listed(spans):
    return [(span.label_, span.text) for span in spans]


def test_tags_are_the_models_own_for_each_sentence(saved):
    doc = pipeline(saved("Tagger"))("the \t run sees the. run")
    expected = load(saved("Tagger")).predict([["the", "run", "sees", "the", "."], ["run"]])
    assert [[word.tag_ for word in words(own)] for own in doc.sents] == expected
    assert [doc[1].tag_, doc[2].tag_] == ["_SP", "N"]
    assert not doc.has_annotation("POS")


def test_universal_tags_go_to_pos_unless_told_otherwise(saved):
    tags = ["DET", "NOUN", "VERB"]
    assert [token.pos_ for token in pipeline(saved("pos"), before=())("the dog sees")] == tags
    assert [token.tag_ for token in pipeline(saved("pos"), sets="tag")("the dog sees")] == tags


def test_entity_tags_become_entities_and_earlier_ones_stay(saved):
    doc = pipeline(saved("entities"))(TOWNS)
    assert listed(doc.ents) == [("place", "Lima"), ("place", "Oslo"), ("place", "Oslo")]
    assert doc.has_annotation("ENT_IOB", require_complete=True)
    nlp = pipeline(saved("entities"), before=("sentencizer", "entity_ruler"))
    nlp.get_pipe("entity_ruler").add_patterns([{"label": "mine", "pattern": "Lima sees"}])
    assert listed(nlp(TOWNS).ents) == [("mine", "Lima sees"), ("place", "Oslo"), ("place", "Oslo")]


def test_nested_spans_go_to_a_group_and_the_outermost_to_entities(saved):
    outermost = [("person", "the mayor of  Lima"), ("place", "Oslo"), ("place", "Oslo")]
    doc = pipeline(saved("nested"), spans_key="found")(TOWNS)
    assert sorted(listed(doc.spans["found"])) == sorted([*outermost, ("place", "Lima")])
    assert not doc.ents
    assert listed(pipeline(saved("nested"), sets="ents")(TOWNS).ents) == outermost


def test_spans_of_characters_are_placed_in_the_doc(saved):
    doc = pipeline(saved("strings"))("in Oslo's. at Oslo")
    found = load(saved("strings")).predict([own.text for own in doc.sents])
    assert found == [[("town", 3, 7)]] * 2
    assert [(own.start_char, own.end_char) for own in doc.ents] == [(3, 7), (14, 18)]


@pytest.mark.parametrize("name", ["Parser", "Annotator"])
def test_trees_are_the_models_own_and_keep_the_sentences(saved, name):
    doc, model = pipeline(saved(name))(GRAMMAR), load(saved(name))
    sentences = list(map(words, doc.sents))
    X = [[word.text for word in own] for own in sentences]
    assert list(map(" ".join, X)) == ["the dog sees the old catem .", "the owl hears foxem ."]
    parser = getattr(model, "parser_", model)
    for own, tagged, arcs in zip(sentences, parser.tag(X), parser.predict(X), strict=True):
        assert [word.pos_ for word in own] == [word.upos for word in tagged]
        expected = [(own[a - 1], b) if a else (own[i], "ROOT") for i, (a, b) in enumerate(arcs)]
        assert [(word.head, word.dep_) for word in own] == expected
    assert [(token.head.text, token.dep_) for token in doc if token.is_space] == [
        ("the", "dep"),
        ("sees", "dep"),
    ]
    assert str(doc[2].morph) == "Case=Nom"


@pytest.mark.parametrize("name", ["Tagger", "entities", "nested", "Parser"])
def test_a_batch_is_one_call_and_gives_what_single_docs_do(saved, name, monkeypatch):
    nlp, texts, calls = pipeline(saved(name)), [TOWNS, "", " \n ", GRAMMAR, "Oslo"], []
    expected = [nlp(text).to_json() for text in texts]
    model = nlp.get_pipe("skstruct").model
    predict = model.predict
    monkeypatch.setattr(model, "predict", lambda X: calls.append(X) or predict(X), raising=False)
    assert [doc.to_json() for doc in nlp.pipe(texts, batch_size=4)] == expected
    assert len(calls) == 2


NEW_PROCESS = """
import json, sys, spacy
spacy.blank("en")
assert "skstruct.spacy_component" in sys.modules and "numba" not in sys.modules
nlp = spacy.load("pipeline")
docs = [nlp(sys.argv[1]), *nlp.pipe([sys.argv[1]] * 2, n_process=2, batch_size=1)]
print(json.dumps([doc.to_json() for doc in docs]))
"""


def test_the_pipeline_lists_the_labels(saved):
    for name in "entities", "nested", "Parser", "Annotator":
        nlp = importlib.import_module("spacy").blank("en")
        nlp.add_pipe("skstruct").from_disk(saved(name))
        doc = nlp(TOWNS if name in ("entities", "nested") else "the dog sees the old catem.")
        found = {span.label_ for span in [*doc.ents, *doc.spans.get("sc", [])]}
        found |= {token.dep_ for token in doc if token.head != token}
        assert found
        assert found <= set(nlp.pipe_labels["skstruct"])


def test_a_saved_pipeline_needs_no_other_file(saved, tmp_path):
    (path := tmp_path / "model").write_bytes(saved("entities").read_bytes())
    nlp = pipeline(path)
    nlp.add_pipe("skstruct", name="tags").from_disk(saved("Tagger"))
    path.unlink()
    nlp.to_disk(tmp_path / "pipeline")
    command = [sys.executable, "-c", NEW_PROCESS, TOWNS]
    out = subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout
    assert json.loads(out) == [nlp(TOWNS).to_json()] * 3
    assert str(tmp_path) not in nlp.config.to_str()


def test_bytes_pickles_and_configs(saved):
    nlp, expected = pipeline(saved("entities")), pipeline(saved("entities"))(TOWNS).to_json()
    from_bytes = type(nlp).from_config(nlp.config).from_bytes(nlp.to_bytes())
    assembled = pipeline()
    assembled.config["initialize"]["components"]["skstruct"] = {"path": str(saved("entities"))}
    assembled.initialize()
    for twin in from_bytes, pickle.loads(pickle.dumps(nlp)), assembled:
        assert twin(TOWNS).to_json() == expected


def test_mistakes_are_explained(saved, tmp_path):
    with refused("has no model yet", "from_disk"):
        pipeline()("text")
    with refused("sets is 'ents'", "can set 'tag'"):
        pipeline(saved("Tagger"), sets="ents")
    Tagger().fit([[{"a": 1}]], [["A"]]).save(tmp_path / "model")
    with refused("a Tagger of tokens", "not this Tagger"):
        pipeline(tmp_path / "model")
    with refused("2,001 words", "sentencizer"):
        pipeline(saved("Parser"), before=())("dog " * 2001)
