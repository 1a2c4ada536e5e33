"""The spaCy component "skstruct", which an entry point registers.

spaCy imports this module for every pipeline, so the engine is imported only with a model.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.parts_of_speech import IDS as PARTS_OF_SPEECH
from spacy.pipeline import Pipe
from spacy.tokens import Doc, Span, Token
from spacy.util import filter_spans, minibatch

import skstruct

_UNNAMED = "ENTITY"  # for tags such as "B", since spaCy takes the empty label for no entity


@Language.factory("skstruct", default_config={"sets": "auto", "spans_key": "sc", "encoder": None})  # type: ignore[untyped-decorator]
def make_component(
    nlp: Language, name: str, sets: str, spans_key: str, encoder: str | None
) -> "Component":
    return Component(name, sets, spans_key, encoder)


class Component(Pipe):  # type: ignore[misc]
    """Runs a saved `Tagger`, `SpanTagger`, `Parser` or `Annotator` on each sentence.

    The model comes from `from_disk`, and not from the config, so that a saved pipeline holds the
    model itself and names no other file.
    """

    def __init__(self, name: str, sets: str, spans_key: str, encoder: str | None) -> None:
        self.name, self.sets, self.spans_key, self.encoder = name, sets, spans_key, encoder
        self.model: Any = None

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            try:
                self._annotate(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    @property
    def labels(self) -> tuple[str, ...]:
        """Of entities, tags or relations, for `nlp.pipe_labels`."""
        if self.model is None:
            return ()
        if self._target == "tree":
            parts = getattr(self.model, "_parts", {"parser": self.model})
            return tuple(parts["parser"].relations_)
        if self._target in ("ents", "spans") and hasattr(self.model, "predict_spans"):
            spans = self.model._fitted_task().entities(self.model.classes_.tolist())
            return tuple(sorted({str(span.label) or _UNNAMED for span in spans}))
        return tuple(map(str, self.model.classes_))

    # The model

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Any]] | None = None,
        *,
        nlp: Language | None = None,
        path: Path | None = None,
    ) -> None:
        """Take the model that a config names in `[initialize.components]`."""
        if path is not None:
            self.from_disk(path)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "Component":
        model = skstruct.load_predictor(path, encoder=self.encoder)
        possible = _possible_targets(model)
        if not possible:
            kinds = "a Tagger of tokens, a SpanTagger, a Parser or an Annotator"
            raise ValueError(f"{path}: spaCy can run {kinds}, but not this {type(model).__name__}")
        if self.sets not in ("auto", *possible):
            choices = " or ".join(map(repr, possible))
            raise ValueError(f"{path}: sets is {self.sets!r}, but this model can set {choices}")
        self.model, self._file = model, Path(path).read_bytes()
        self._target = possible[0] if self.sets == "auto" else self.sets
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).write_bytes(self.to_bytes())

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "Component":
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "model")).write_bytes(data)
            return self.from_disk(path)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        self._check_has_model()
        return self._file

    def _check_has_model(self) -> None:
        if self.model is None:
            remedy = f"nlp.get_pipe({self.name!r}).from_disk(MODEL)"
            raise ValueError(f"the component {self.name!r} has no model yet; call {remedy}")

    # Annotation

    def _annotate(self, docs: list[Doc]) -> None:
        """One call of the model takes the sentences of all the docs."""
        self._check_has_model()
        by_doc = [list(doc.sents) if doc.has_annotation("SENT_START") else [doc[:]] for doc in docs]
        sentences = [own for own_doc in by_doc for own in own_doc if _words(own)]
        outputs = iter(self._predict(sentences) if sentences else ())
        for doc, own_doc in zip(docs, by_doc, strict=True):
            pairs = [(own, next(outputs)) for own in own_doc if _words(own)]
            if self._target == "tree":
                _set_trees(doc, own_doc, pairs)
            elif self._target in ("tag", "pos"):
                _set_tags(doc, self._target, pairs)
            else:
                self._set_spans(doc, [span for pair in pairs for span in self._spans(*pair)])

    def _predict(self, sentences: list[Span]) -> list[Any]:
        if self._target == "tree":
            return _parse(self.model, list(map(_words, sentences)))
        if self._reads_strings:
            return list(self.model.predict([sentence.text for sentence in sentences]))
        X = [[word.text for word in _words(sentence)] for sentence in sentences]
        if self._target in ("ents", "spans") and hasattr(self.model, "predict_spans"):
            return list(self.model.predict_spans(X))
        return list(self.model.predict(X))

    @property
    def _reads_strings(self) -> bool:
        return getattr(self.model._fitted_task(), "tokens", None) is not None

    def _spans(self, sentence: Span, found: list[Any]) -> Iterator[Span]:
        """A span of characters grows to the tokens that it touches."""
        doc, words, offset = sentence.doc, _words(sentence), sentence.start_char
        for label, start, stop in found:
            name = str(label) or _UNNAMED
            if self._reads_strings:
                yield doc.char_span(offset + start, offset + stop, name, alignment_mode="expand")
            else:
                yield Span(doc, words[start].i, words[stop - 1].i + 1, name)

    def _set_spans(self, doc: Doc, spans: list[Span]) -> None:
        """As with spaCy's own recogniser, entities that are already there stay."""
        if self._target == "spans":
            doc.spans[self.spans_key] = list({(s.start, s.end, s.label): s for s in spans}.values())
            return
        # A blocked token begins an entity that has no label.
        is_free = [token.ent_iob_ not in ("B", "I") for token in doc]
        new = filter_spans([span for span in spans if all(is_free[span.start : span.end])])
        taken = {index for span in new for index in range(span.start, span.end)}
        outside = [doc[i : i + 1] for i, free in enumerate(is_free) if free and i not in taken]
        doc.set_ents(new, outside=outside, default="unmodified")


def _possible_targets(model: Any) -> list[str]:
    """What a model can set in a doc, with the usual choice first."""
    kind = type(model).__name__
    if kind in ("Parser", "Annotator"):
        return ["tree"]
    if kind == "SpanTagger":
        return ["spans", "ents"] if model._fitted_task().kind == "nested" else ["ents", "spans"]
    if kind != "Tagger" or (task := model._fitted_task()).items.scaler is not None:
        return []
    if task.has_entities:
        return ["ents", "spans", "tag"]
    return ["pos", "tag"] if set(task.labels) <= PARTS_OF_SPEECH.keys() else ["tag"]


def _words(sentence: Span) -> list[Token]:
    """spaCy makes tokens of extra white space, which our models have never seen."""
    return [token for token in sentence if not token.is_space]


def _set_tags(doc: Doc, target: str, pairs: list[tuple[Span, list[Any]]]) -> None:
    for token in doc:
        if token.is_space:
            setattr(token, f"{target}_", "SPACE" if target == "pos" else "_SP")
    for sentence, tags in pairs:
        for word, tag in zip(_words(sentence), tags, strict=True):
            setattr(word, f"{target}_", str(tag))


def _parse(model: Any, sentences: list[list[Token]]) -> list[tuple[Any, Any]]:
    """The annotated words and the arcs of each sentence."""
    from skstruct.formats.treebank import MAX_WORDS

    if (longest := max(map(len, sentences))) > MAX_WORDS:
        raise ValueError(
            f"a sentence has {longest:,} words, past the limit of {MAX_WORDS:,}; "
            "put a component such as 'sentencizer' before the parser"
        )
    X = [[(word.text, word.pos_) for word in words] for words in sentences]
    if hasattr(model, "annotate_words"):
        return [(own.words, own.arcs) for own in model.annotate_words(X)]
    return list(zip(tagged := model.tag(X), model.predict(tagged), strict=True))


def _set_trees(doc: Doc, sentences: list[Span], pairs: list[tuple[Span, Any]]) -> None:
    """White space hangs from the word before it, or else from the first of its sentence."""
    heads, relations = np.arange(len(doc)), ["dep"] * len(doc)
    for sentence in filter(len, sentences):
        latest = next(iter(_words(sentence)), sentence[0]).i
        for token in sentence:
            heads[token.i] = latest = latest if token.is_space else token.i
            if token.is_space:
                token.pos_ = "SPACE"
    for sentence, (annotated, arcs) in pairs:
        words = _words(sentence)
        for token, word, (head, relation) in zip(words, annotated, arcs, strict=True):
            heads[token.i], relations[token.i] = words[head - 1].i if head else token.i, relation
            _fill_in(token, word)
    offsets = heads - np.arange(len(doc))
    names = (own if offset else "ROOT" for own, offset in zip(relations, offsets, strict=True))
    codes = np.array(list(map(doc.vocab.strings.add, names)), np.uint64)
    # Setting heads one by one would take time in the square of the length of the doc.
    doc.from_array(["HEAD", "DEP"], np.column_stack([offsets.astype(np.uint64), codes]))


def _fill_in(token: Token, word: Any) -> None:
    """What an earlier component has set stays."""
    if word.upos in PARTS_OF_SPEECH:
        token.pos_ = token.pos_ or word.upos
    else:
        token.tag_ = token.tag_ or word.upos
    token.tag_, token.lemma_ = token.tag_ or word.xpos, token.lemma_ or word.lemma
    if word.feats and not token.has_morph():
        token.set_morph(word.feats)
