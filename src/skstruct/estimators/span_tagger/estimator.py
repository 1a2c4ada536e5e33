"""The estimator of labelled spans."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.estimators.base import read_only
from skstruct.estimators.encoders import TextEstimator
from skstruct.estimators.span_tagger.annotations import Annotation, read_spans, warn_of_changes
from skstruct.estimators.span_tagger.encoded import HEAD_SIZES, EncodedSpanTagging
from skstruct.estimators.span_tagger.features import N_ROLES
from skstruct.estimators.span_tagger.fitted import FittedSpanTagger
from skstruct.estimators.span_tagger.inputs import TOKEN_PATTERNS, Text, read_texts
from skstruct.estimators.span_tagger.lexicon import Lexicon
from skstruct.estimators.span_tagger.task import HASH_BITS, KINDS, MAX_WIDTH, SpanTagging
from skstruct.estimators.span_tagger.tokens import Tokens
from skstruct.estimators.tagger.words import WordFeatures
from skstruct.estimators.task import check_label_count, fields_of
from skstruct.inference.search import either
from skstruct.linear.problem import Problem
from skstruct.metrics import Span
from skstruct.validation import options
from skstruct.validation.checks import check_some_examples, require
from skstruct.validation.labels import ordered_labels

_MISS_COST = 3.0
_CUT_SHARE = 0.02  # if more of the spans than this begin or end inside a word, use characters
_LEAST_WIDTH = 8
_SHORT_WIDTH, _FITTING_SHARE = 16, 0.99


@dataclass(kw_only=True, repr=False, eq=False)
class SpanTagger(FittedSpanTagger, TextEstimator[SpanTagging]):
    """Finds labelled spans, flat or nested, and scores each span as a whole.

    One `x` is a list of tokens, or a string. One `y` is a list of `skstruct.metrics.Span`s, or of
    tuples `(label, start, stop)`, each of which covers `x[start:stop]`; or of dicts with those
    keys, where "end" may stand for "stop".

    kind
        "disjoint": no two spans overlap. "nested": if two do, one holds the other. "tiling": each
        token is in one span, and the labels of neighbours are scored. By default, the strictest
        that suits the training data.
    max_width
        The most tokens in a span. By default it leaves out at most 1% of the training spans.
    tokens
        How a string is split: into "words" and punctuation, or into "characters". By default,
        into characters if spans often begin or end inside words.
    miss_cost
        The cost of missing a span; a false one costs 1. Higher values find more spans. By default
        3, and 1 for a tiling.

    `predict_confidence` gives a number for each predicted span. `predict_marginals` gives a dict
    from spans to their probabilities, without those below 0.001.

    >>> X = ["the Bank of Peru", "a river bank"]
    >>> model = SpanTagger().fit(X, [[("ORG", 4, 16), ("LOC", 12, 16)], []])
    >>> model.predict(X)
    [[Span(label='ORG', start=4, stop=16), Span(label='LOC', start=12, stop=16)], []]
    """

    kind: str = "auto"
    max_width: int | str = "auto"
    tokens: str = "auto"
    miss_cost: float | str = "auto"

    def _check_options(self, client: Any) -> None:
        super()._check_options(client)
        require(client is None, "SpanTagger counts phrases in all the data, so it takes no client")
        for name, known in ("kind", KINDS), ("tokens", TOKEN_PATTERNS):
            value, choices = getattr(self, name), ["auto", *known]
            is_known = isinstance(value, str) and value in choices
            require(is_known, f"{name} must be {either(choices)}, not {value!r}")
        width = options.count("max_width", self.max_width, auto=1)
        require(width <= MAX_WIDTH, f"max_width is {width:,}, past the limit of {MAX_WIDTH}")
        options.amount("miss_cost", self.miss_cost, auto=1)

    def _learn_task(self, X: Any, y: Any) -> tuple[SpanTagging, Problem]:
        task, annotations = self._read_annotations(X, y)
        warn_of_changes(annotations)
        lexicon, problem = task.learn_from(annotations)
        return replace(task, lexicon=lexicon), problem

    def _learn_encoded_task(self, X: Any, y: Any) -> SpanTagging:
        task, annotations = self._read_annotations(X, y)
        task = replace(task, lexicon=task.learn_from(annotations)[0])
        texts = [tuple(map(str, annotation.text.tokens)) for annotation in annotations]
        network = self._new_network(
            "scores", texts, n_outputs=N_ROLES * len(task.labels), **HEAD_SIZES
        )
        return EncodedSpanTagging(**fields_of(task), network=network)

    def _read_annotations(self, X: Any, y: Any) -> tuple[SpanTagging, list[Annotation]]:
        """Checked training data, and the task that suits it, but for its lexicon."""
        unit = "words" if self.tokens == "auto" else self.tokens
        texts = read_texts(X, unit)
        spans = read_spans(y, texts)
        check_some_examples(len(texts))
        has_strings = isinstance(texts[0].source, str)
        require(has_strings or self.tokens == "auto", "tokens is for strings, but X holds lists")
        if self.tokens == "auto" and _are_words_cut(texts, spans):
            texts = read_texts([text.source for text in texts], unit := "characters")
        pairs = list(zip(texts, spans, strict=True))
        widest = options.count("max_width", self.max_width, auto=MAX_WIDTH)
        possible = [Annotation(*pair, widest, self.kind in ("auto", "nested")) for pair in pairs]
        require(any(possible), "y has no spans to learn from")
        kind = _kind_of(possible) if self.kind == "auto" else self.kind
        width = options.count("max_width", self.max_width, auto=_width_for(possible, kind))
        annotations = [Annotation(*pair, width, kind == "nested") for pair in pairs]
        labels = ordered_labels([[span.label for span in own] for own in annotations])
        check_label_count(len(labels))
        words, _ = WordFeatures.learn([text.tokens for text in texts], is_wide=True)
        n_tokens = sum(len(text.tokens) for text in texts)
        bits = int(np.clip(math.ceil(math.log2(8 * n_tokens)), *HASH_BITS))
        tokens = unit if has_strings else None
        return SpanTagging(words, Lexicon.empty(), labels, kind, width, tokens, bits), annotations

    def _changed_options(self, task: SpanTagging) -> list[str]:
        names = "kind", "max_width", "tokens"
        changed = [
            name for name in names if getattr(self, name) not in ("auto", getattr(task, name))
        ]
        return super()._changed_options(task) + changed

    def _for_training(self, task: SpanTagging, problem: Any) -> Problem:
        miss_cost = self._own_settings(task)["miss_cost"]
        return task.for_training(problem, miss_cost if self._uses_loss() else 1.0)

    def _own_settings(self, task: SpanTagging) -> dict[str, Any]:
        usual = 1.0 if task.is_tiling else _MISS_COST
        return super()._own_settings(task) | {
            "kind": task.kind,
            "max_width": task.max_width,
            "tokens": task.tokens,
            "miss_cost": options.amount("miss_cost", self.miss_cost, auto=usual),
        }

    def score(self, X: Any, y: Any, *, sample_weight: Any = None) -> float:
        """F1 over spans. A span is right if its label, start and stop all are."""
        return self._score(X, y, sample_weight)

    @property
    def feature_names_(self) -> list[str]:
        """Those of a span's tokens. The features of whole spans are hashed, and have no names."""
        return Tokens.names(self._learned("feature_names_").words)

    @property
    def coef_(self) -> Floats:
        """(label, feature): the weights of the features that have names."""
        task = self._learned("coef_")
        return read_only(self._weights[: N_ROLES * Tokens.width(task.words), : len(task.labels)].T)


def _are_words_cut(texts: list[Text], spans: list[list[Span]]) -> bool:
    n_cut = sum(sum(map(text.is_cut_by, own)) for text, own in zip(texts, spans, strict=True))
    return n_cut > _CUT_SHARE * sum(map(len, spans))


def _kind_of(annotations: list[Annotation]) -> str:
    if any(annotation.is_nested for annotation in annotations):
        return "nested"
    return "tiling" if all(annotation.is_tiling for annotation in annotations) else "disjoint"


def _width_for(annotations: list[Annotation], kind: str) -> int:
    """A few very wide spans are not worth their time, unless the spans must cover the text."""
    widths = np.array([span.stop - span.start for own in annotations for span in own])
    usual = max(np.quantile(widths, _FITTING_SHARE, method="higher"), _SHORT_WIDTH)
    return int(max(widths.max() if kind == "tiling" else min(widths.max(), usual), _LEAST_WIDTH))
