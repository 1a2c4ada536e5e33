"""The phrases that were spans in training. Saved models depend on the hashes and the codes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import kernel
from skstruct.compiled.random import scramble
from skstruct.validation.checks import require, require_array

_COUNTS = 2, 4  # steps in how often a phrase was a span
_SHARES = 0.25, 0.6, 0.9  # and in the share of its occurrences that were
_CODES_A_LABEL = (len(_COUNTS) + 1) * (len(_SHARES) + 1)
_N_FOLDS = 10
_EMPTY_PHRASE = np.uint64(1)  # its hash


class Corpus(NamedTuple):
    """Texts end to end."""

    words: Ints  # (token,): a number for each word
    bounds: Ints  # (text + 1,)
    max_width: int

    def hashes(self, starts: Ints, stops: Ints) -> Ints:
        """Of these phrases."""
        hashes = np.empty(len(starts), np.int64)
        _hash_phrases(np.array(self.words), np.array(starts), np.array(stops), hashes)
        return hashes

    def find(self, keys: Ints) -> tuple[Ints, Ints, Ints]:
        """Each occurrence of a phrase whose hash is in the sorted `keys`: start, length, place."""
        places = np.zeros((len(self.words), self.max_width), np.int32)
        _find_phrases(np.array(self.words), self.bounds, np.require(keys, np.int64, "W"), places)
        starts, extras = places.nonzero()
        return starts, extras + 1, places[starts, extras] - 1

    def table(self, starts: Ints, lengths: Ints, codes: Ints) -> Ints:
        """(token, length - 1): these codes, and 0 elsewhere."""
        table = np.zeros((len(self.words), self.max_width), np.uint16)
        table[starts, lengths - 1] = codes
        return table


@kernel
def _hash_phrases(words: Ints, starts: Ints, stops: Ints, hashes: Ints) -> None:
    for phrase in range(len(hashes)):
        digest = _EMPTY_PHRASE
        for token in range(starts[phrase], stops[phrase]):
            digest = scramble(digest + np.uint64(words[token]))
        hashes[phrase] = np.int64(digest)


@kernel
def _find_phrases(words: Ints, bounds: Ints, keys: Ints, places: Ints) -> None:
    """`places` is (token, length - 1), and counts from 1."""
    for text in range(len(bounds) - 1):
        for start in range(bounds[text], bounds[text + 1]):
            digest = _EMPTY_PHRASE
            for extra in range(min(places.shape[1], bounds[text + 1] - start)):
                digest = scramble(digest + np.uint64(words[start + extra]))
                place = np.searchsorted(keys, np.int64(digest))
                if place < len(keys) and keys[place] == np.int64(digest):
                    places[start, extra] = place + 1


@dataclass(frozen=True)
class Lexicon:
    """A phrase's code tells its usual label, and how often and how reliably it was a span."""

    keys: Ints  # the sorted hashes of the phrases
    codes: Ints  # from 1

    def __post_init__(self) -> None:
        require_array(self.keys, "the list of phrases", "i", [len(self.keys)])
        require_array(self.codes, "the codes of phrases", "i", [len(self.keys)])
        require((self.keys[:-1] < self.keys[1:]).all(), "phrases are not sorted")

    @staticmethod
    def empty() -> "Lexicon":
        return Lexicon(np.zeros(0, np.int64), np.zeros(0, np.int64))

    @staticmethod
    def learn(corpus: Corpus, spans: Ints) -> tuple["Lexicon", Ints]:
        """From `spans` of (span, 3): label, start and stop in the corpus. It also gives `look_up`.

        In that table, each tenth of the corpus has the codes that the other nine give it. If a text
        saw its own spans, every true span would be known, and training would trust nothing else.
        The tenths are runs of texts, so that a document's names mostly stay in one.
        """
        labels, starts, stops = spans.T
        keys, entries = np.unique(corpus.hashes(starts, stops), return_inverse=True)
        found_at, lengths, places = corpus.find(keys)

        def codes_from(is_used: Ints) -> Ints:
            """(phrase,), from the spans and occurrences that start at these tokens."""
            n_occurrences = np.bincount(places[is_used[found_at]], minlength=len(keys))
            return _codes(entries[is_used[starts]], labels[is_used[starts]], n_occurrences)

        sizes = np.diff(corpus.bounds)
        folds = np.repeat(corpus.bounds[:-1] * _N_FOLDS // len(corpus.words), sizes)
        held_out = np.array([codes_from(folds != fold) for fold in range(_N_FOLDS)])
        table = corpus.table(found_at, lengths, held_out[folds[found_at], places])
        return Lexicon(keys, codes_from(np.ones(len(folds), bool))), table

    def look_up(self, corpus: Corpus) -> Ints:
        """(token, length - 1): the code of the phrase that starts there, or 0."""
        starts, lengths, places = corpus.find(self.keys)
        return corpus.table(starts, lengths, self.codes[places])


def _codes(entries: Ints, labels: Ints, n_occurrences: Ints) -> Ints:
    """(phrase,), given the phrase and the label of each span. It is 0 if it never was one."""
    counts = np.zeros((len(n_occurrences), labels.max(initial=0) + 1), np.int32)
    np.add.at(counts, (entries, labels), 1)
    n_spans = counts.sum(axis=1)
    share = np.digitize(n_spans / np.maximum(n_occurrences, 1), _SHARES)
    grade = np.digitize(n_spans, _COUNTS) * (len(_SHARES) + 1) + share
    return np.where(n_spans > 0, 1 + counts.argmax(axis=1) * _CODES_A_LABEL + grade, 0)
