"""What a span tagger knows besides its weights: tokens, labels, phrases and the kind of output."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.compiled.lanes import padded
from skstruct.estimators.entities import EntityTask
from skstruct.estimators.span_tagger.annotations import Annotation, read_spans, warn_of_changes
from skstruct.estimators.span_tagger.features import N_ROLES, SpanFeatures
from skstruct.estimators.span_tagger.inputs import TOKEN_PATTERNS, Text, read_texts
from skstruct.estimators.span_tagger.lexicon import Corpus, Lexicon
from skstruct.estimators.span_tagger.tokens import Tokens
from skstruct.estimators.tagger.words import WordFeatures
from skstruct.estimators.task import Tallies, check_labels, passes_for
from skstruct.inference.chart import spans as brackets
from skstruct.inference.chart.segmentations import SemiMarkov, decode_segments, encode_segments
from skstruct.inference.chart.space import ChartSpace
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import Defaults
from skstruct.metrics import Span
from skstruct.validation import options
from skstruct.validation.checks import check_some_examples, require
from skstruct.validation.labels import ExampleError
from skstruct.wording import counted

KINDS = "disjoint", "nested", "tiling"
MAX_WIDTH = 500
MAX_CELLS = 2**26  # of one example's table of scores, which with its chart takes about 3 GiB
HASH_BITS = 8, 20  # the least and the most
_LEAST_MARGINAL = 1e-3
_MOST_KEPT_CELLS = 2**13  # a lone text's space is kept for its length, if it is this small
# Without it, training would start from outputs full of false spans. Their large gradients would
# then shorten every later step. Saved models depend on it.
_BIAS = -2.0


@dataclass(frozen=True, kw_only=True)
class SpanProblem(Problem):
    features: SpanFeatures
    inputs: list[Text]


class TokenSpans(list[Span]):
    """Spans that count tokens, even if their text was a string."""


@dataclass(frozen=True)
class SpanTagging(EntityTask):
    words: WordFeatures
    lexicon: Lexicon
    labels: list[Any]
    kind: str
    max_width: int
    tokens: str | None  # how strings are split, or `None` if the inputs are lists of tokens
    hash_bits: int

    def __post_init__(self) -> None:
        check_labels(self.labels)
        require(self.kind in KINDS, "the kind of spans is not known")
        require(self.tokens is None or self.tokens in TOKEN_PATTERNS, "its tokens are not known")
        require(options.count("max_width", self.max_width) <= MAX_WIDTH, "max_width is too large")
        require(options.count("the hash size", self.hash_bits) <= HASH_BITS[1], "too many hashes")

    @property
    def n_columns(self) -> int:
        """Of the features of tokens in their roles."""
        return N_ROLES * Tokens.width(self.words)

    @property
    def is_tiling(self) -> bool:
        return self.kind == "tiling"

    def weights_shape(self) -> tuple[int, int]:
        n_labels = len(self.labels)
        return self.n_columns + 2**self.hash_bits + self.is_tiling * n_labels, n_labels

    # Inputs

    def problem(self, X: Any) -> SpanProblem:
        texts = self._read(X)
        tokens = Tokens.of(texts, self.words)
        known = self.lexicon.look_up(Corpus(tokens.words, tokens.bounds, self.max_width))
        return self._assemble(texts, tokens, known)

    def training_problem(self, X: Any, y: Any) -> SpanProblem:
        warn_of_changes(annotations := self._annotations(y, self._read(X)))
        return self.learn_from(annotations)[1]

    def learn_from(self, annotations: list[Annotation]) -> tuple[Lexicon, SpanProblem]:
        """The lexicon of some training data, and its problem, which uses no other lexicon."""
        texts = [annotation.text for annotation in annotations]
        self._check_sizes(texts)
        tokens = Tokens.of(texts, self.words)
        check_some_examples(tokens.bounds[-1])
        for index, annotation in enumerate(annotations):
            if fault := self._fault(annotation):
                raise ExampleError(fault, index)
        spans = np.concatenate(list(map(self._rows, annotations)))
        spans[:, 1:] += tokens.bounds[:-1].repeat(list(map(len, annotations)))[:, None]
        lexicon, known = Lexicon.learn(Corpus(tokens.words, tokens.bounds, self.max_width), spans)
        problem = self._assemble(texts, tokens, known)
        return lexicon, replace(problem, truths=self.encode(annotations)[0])

    def _read(self, X: Any) -> list[Text]:
        texts = read_texts(X, self.tokens or "words")
        if texts and isinstance(texts[0].source, str) != (self.tokens is not None):
            forms = ["strings", "lists of tokens"][:: 1 if self.tokens else -1]
            raise ValueError("the model was trained on {}, but X holds {}".format(*forms))
        self._check_sizes(texts)
        return texts

    def _check_sizes(self, texts: list[Text]) -> None:
        limit = MAX_CELLS // (self.max_width * padded(len(self.labels)))
        for index, text in enumerate(texts):
            if len(text.tokens) > limit:
                cause = f"it has {len(text.tokens):,} tokens, past this model's limit of {limit:,}"
                raise ExampleError(f"{cause}; split it, or train with a lower max_width", index)

    def _assemble(self, texts: list[Text], tokens: Tokens, known: Ints) -> SpanProblem:
        rest = 2**self.hash_bits, len(self.labels), self.is_tiling, 0.0 if self.is_tiling else _BIAS
        features = SpanFeatures(tokens.roles(), tokens.hashes(), known, tokens.bounds, *rest)
        length, row = len(tokens.columns), self.max_width * padded(len(self.labels))
        if len(texts) == 1 and length * row <= _MOST_KEPT_CELLS:
            space = self.spaces.get(length, lambda: self._space(features))
        else:
            space = self._space(features)
        return SpanProblem(space, features=features, sizes=space.sizes(), inputs=texts)

    def _space(self, features: SpanFeatures, miss_cost: float = 1.0) -> ChartSpace:
        lengths, n_labels = np.diff(features.bounds), len(self.labels)
        shapes = np.column_stack([lengths, np.full(len(lengths), self.max_width)])
        if self.is_tiling:
            return ChartSpace.create(SemiMarkov(n_labels, True), shapes, miss_costs=miss_cost)
        recurrence = brackets.Brackets(brackets.KINDS.index(self.kind), n_labels)
        return ChartSpace.create(recurrence, shapes, miss_costs=miss_cost)

    def for_training(self, problem: SpanProblem, miss_cost: float) -> SpanProblem:
        """With costs, and without the empty examples."""
        kept = problem.sizes > 0
        features = problem.features._replace(bounds=np.unique(problem.features.bounds))
        return replace(
            problem,
            space=self._space(features, miss_cost),
            features=features,
            sizes=problem.sizes[kept],
            importances=None if problem.importances is None else problem.importances[kept],
            inputs=list(itertools.compress(problem.inputs, kept)),
            texts=problem.texts and list(filter(None, problem.texts)),
        )

    def defaults(self, problem: Any) -> Defaults:
        norm = problem.features.typical_norm()
        passes = passes_for(problem.features.bounds[-1], scale=2500, least=5, most=30)
        l2 = 0.2 * norm**2 / len(problem)
        rate = 0.15 if self.is_tiling else 0.25
        return Defaults(l2, online_l2=0.0, learning_rate=rate / norm, passes=passes)

    # True outputs

    def check_truths(self, y: Any, problem: Any) -> list[Annotation]:
        return self._annotations(y, problem.inputs)

    def _annotations(self, y: Any, texts: list[Text]) -> list[Annotation]:
        pairs = zip(texts, read_spans(y, texts), strict=True)
        return [Annotation(*pair, self.max_width, self.kind == "nested") for pair in pairs]

    def _fault(self, annotation: Annotation) -> str | None:
        """Why no output has these spans, if none has."""
        for label in (span.label for span in annotation if span.label not in self._numbers):
            return f"the model has no label {label!r}; fit without warm_start"
        if not self.is_tiling or annotation.is_tiling:
            return None
        gaps = zip([0, *(span.stop for span in annotation)], annotation, strict=False)
        last = annotation[-1].stop if annotation else 0
        index = next((stop for stop, span in gaps if stop < span.start), last)
        token = f"token {index}, {annotation.text.tokens[index]!r}"
        width = counted(self.max_width, "token")
        return f"spans must tile the text, but none of at most {width} has {token}"

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {label: number for number, label in enumerate(self.labels)}

    def _rows(self, spans: list[Span]) -> Ints:
        rows = [(self._numbers[label], start, stop) for label, start, stop in spans]
        return np.array(rows, np.int64).reshape(-1, 3)

    def encode(self, truths: list[Annotation]) -> tuple[Ints, Bools]:
        outputs: list[Ints] = [np.zeros(0, np.int32)]
        fits = [self._fault(annotation) is None for annotation in truths]
        for annotation, has_output in zip(truths, fits, strict=True):
            n, rows = len(annotation.text.tokens), self._rows(annotation if has_output else [])
            if not self.is_tiling:
                outputs.append(brackets.encode_spans(rows, n, self.max_width))
            else:  # kernels need some valid output
                outputs.append(encode_segments(rows, n) if has_output else np.zeros(n, np.int32))
        is_whole = np.array([annotation.is_whole for annotation in truths], bool)
        return np.concatenate(outputs), np.array(fits, bool) & is_whole

    # Predicted outputs

    def outputs(self, decoded: Ints, sizes: Ints) -> list[TokenSpans]:
        """By start, and outermost first."""
        outputs = []
        for start, stop in itertools.pairwise(bounds_of(sizes).tolist()):
            y = decoded[start:stop]
            rows = (
                decode_segments(y) if self.is_tiling else brackets.decode_spans(y, self.max_width)
            )
            ordered = sorted(rows.tolist(), key=lambda row: (row[1], -row[2]))
            outputs.append(TokenSpans(Span(self.labels[label], *ends) for label, *ends in ordered))
        return outputs

    def predictions(self, problem: Any, decoded: Ints, examples: Ints | None = None) -> Any:
        texts = problem.inputs if examples is None else [problem.inputs[i] for i in examples]
        outputs = super().predictions(problem, decoded, examples)
        return [list(map(text.from_tokens, own)) for text, own in zip(texts, outputs, strict=True)]

    @property
    def has_entities(self) -> bool:
        return True

    def entities(self, output: Any) -> list[Span]:
        return output.given if isinstance(output, Annotation) else list(output)

    def entity_marginals(self, output: Any, marginals: Any) -> list[float]:
        return [marginals.get(span, _LEAST_MARGINAL) for span in output]

    def trivial(self, problem: Any, truths: Ints) -> tuple[str, Ints] | None:
        empty = self._annotations([[]] * len(problem), problem.inputs)
        return None if self.is_tiling else ("Finding no spans", self.encode(empty)[0])

    def marginals(self, problem: Any, cells: Floats, bounds: Ints) -> list[dict[Span, float]]:
        marginals = []
        for text, start, stop in zip(problem.inputs, bounds, bounds[1:], strict=False):
            table = cells[start:stop].reshape(-1, self.max_width, len(self.labels))
            own = {}
            for first, extra, label in np.argwhere(table >= _LEAST_MARGINAL).tolist():
                span = Span(self.labels[label], first, first + extra + 1)
                own[text.from_tokens(span)] = float(table[first, extra, label])
            marginals.append(own)
        return marginals

    def tallies(self, problem: Problem, truths: list[Annotation], predicted: list[Any]) -> Tallies:
        """F1 against the spans as they were given, whether or not the model can give them."""
        found = (
            map(truth.text.from_tokens, spans) if isinstance(spans, TokenSpans) else spans
            for truth, spans in zip(truths, predicted, strict=True)
        )
        sets = zip((set(truth.given) for truth in truths), map(set, found), strict=True)
        return Tallies.of(((2 * len(a & b), len(a) + len(b)) for a, b in sets), if_empty=0.0)
