"""The measures of the CoNLL 2018 shared task, for documents annotated from raw text."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from skstruct.metrics.reports import universal
from skstruct.validation.checks import require
from skstruct.wording import counted

_UNIVERSAL_FEATURES = {
    *("Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender"),
    *("Mood", "NumType", "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex"),
    *("Tense", "VerbForm", "Voice"),
}
_WORD_MEASURES = "words", "upos", "xpos", "feats", "lemmas", "uas", "las"
_ROOT = -1


class _Flat(NamedTuple):
    """A document. Places in its text count only the characters that are not white space."""

    text: str
    sentence_bounds: list[int]
    token_bounds: list[int]
    first_words: list[int]  # of each token, and then the number of words
    words: list[Any]
    heads: list[int]  # as places in `words`
    relations: list[str]

    @staticmethod
    def of(document: Sequence[Any]) -> "_Flat":
        flat, forms = _Flat("", [0], [0], [0], [], [], []), []
        for sentence in document:
            for token in sentence.tokens:
                forms.append("".join(token.form.split()))
                flat.token_bounds.append(flat.token_bounds[-1] + len(forms[-1]))
                flat.first_words.append(flat.first_words[-1] + token.n_words)
            flat.sentence_bounds.append(flat.token_bounds[-1])
            for head, relation in sentence.arcs:
                flat.heads.append(len(flat.words) + head - 1 if head else _ROOT)
                flat.relations.append(universal(relation))
            flat.words.extend(sentence.words)
        return flat._replace(text="".join(forms))


def annotation_report(true: Sequence[Any], predicted: Sequence[Any]) -> dict[str, float]:
    """Compare annotations of the same texts, each a list of `AnnotatedSentence`.

    Gives the F1 of ``tokens``, ``sentences``, ``words``, ``upos``, ``xpos``, ``feats``,
    ``lemmas``, ``uas`` and ``las``. A word can be right only if it is cut from the text rightly.
    As in the official scorer, only universal features and relations count.
    """
    require(
        len(true) == len(predicted),
        f"got {counted(len(true), 'document')} but {counted(len(predicted), 'prediction')}",
    )
    correct: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for index, documents in enumerate(zip(true, predicted, strict=True)):
        gold, guess = map(_Flat.of, documents)
        require(gold.text == guess.text, f"document {index}: the two texts differ")
        for name, bounds in {"tokens": "token_bounds", "sentences": "sentence_bounds"}.items():
            spans = [set(itertools.pairwise(getattr(own, bounds))) for own in (gold, guess)]
            correct[name] += len(spans[0] & spans[1])
            total[name] += len(spans[0]) + len(spans[1])
        total.update(dict.fromkeys(_WORD_MEASURES, len(gold.words) + len(guess.words)))
        correct.update(_right_measures(gold, guess))
    require(total["words"], "there are no words to score")
    return {name: 2 * correct[name] / total[name] for name in total}


def _right_measures(gold: _Flat, guess: _Flat) -> Iterator[str]:
    """The name of a measure, for each word that is right by it."""
    partners = dict(_aligned_words(gold, guess))
    for true, predicted in partners.items():
        a, b, head = gold.words[true], guess.words[predicted], gold.heads[true]
        is_attached = guess.heads[predicted] == (_ROOT if head == _ROOT else partners.get(head))
        are_right = (
            True,
            a.upos == b.upos,
            a.xpos == b.xpos,
            a.feats == b.feats or _universal_features(a.feats) == _universal_features(b.feats),
            a.lemma in ("", b.lemma),
            is_attached,
            is_attached and gold.relations[true] == guess.relations[predicted],
        )
        yield from itertools.compress(_WORD_MEASURES, are_right)


def _aligned_words(gold: _Flat, guess: _Flat) -> Iterator[tuple[int, int]]:
    """Between two shared token boundaries, words pair off by place or, in multiwords, by form."""
    places = {bound: token for token, bound in enumerate(guess.token_bounds)}
    shared = [(own, places[at]) for own, at in enumerate(gold.token_bounds) if at in places]
    for (a, b), (next_a, next_b) in itertools.pairwise(shared):
        true = range(gold.first_words[a], gold.first_words[next_a])
        predicted = range(guess.first_words[b], guess.first_words[next_b])
        if len(true) == len(predicted) == 1:
            yield true[0], predicted[0]
        elif len(true) > next_a - a or len(predicted) > next_b - b:
            forms = [gold.words[word].form.lower() for word in true]
            others = [guess.words[word].form.lower() for word in predicted]
            for i, j, size in SequenceMatcher(None, forms, others, False).get_matching_blocks():
                yield from zip(true[i : i + size], predicted[j : j + size], strict=True)


def _universal_features(feats: str) -> set[str]:
    return {each for each in feats.split("|") if each.partition("=")[0] in _UNIVERSAL_FEATURES}
