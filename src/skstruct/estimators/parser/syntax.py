"""The words of sentences as compiled code reads them, and the features of their parts.

Saved models depend on every definition here.
"""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints, select_pieces
from skstruct.compiled.jit import compiled_methods, inline, widened
from skstruct.compiled.random import Hash, combine
from skstruct.inference.tree.parts import ARC, NOBODY, VALENCY, Part
from skstruct.linear.hashing import Sink, Templates, take_group

# The groups of templates: one for each kind of part, and then those that an arc repeats.
GROUPS = (
    *("arc", "siblings", "grandparent", "grand-siblings", "three siblings", "any siblings"),
    *("next heads", "crossing", "valency"),
    *("each tag between", "each head feature", "each dependent feature", "each pair of features"),
    *("each sibling", "each child"),
)
_BETWEEN, _HEAD_FEATURE, _DEPENDENT_FEATURE, _FEATURE_PAIR = range(VALENCY + 1, VALENCY + 5)
EACH_SIBLING, EACH_CHILD = range(VALENCY + 5, len(GROUPS))

# Words fall into this many classes by tag; these are the ones that are counted by name.
N_CLASSES = 18
VERBS, PUNCTUATION, CONJUNCTIONS = range(3)

# Each fact has four bits of one word.
_FACTS = (
    *("dir", "dist", "near", "x-side", "x-order", "x-near", "z-side", "z-order"),
    *("verbs", "puncts", "conjs", "like-h", "like-d", "same", "doubt"),
)
FACTS = {name: 0xF << 4 * place for place, name in enumerate(_FACTS)}
_DIR, _DIST, _NEAR, _X_SIDE, _X_ORDER, _X_NEAR, _Z_SIDE, _Z_ORDER = range(0, 32, 4)
_VERBS, _PUNCTS, _CONJS, _LIKE_H, _LIKE_D, _SAME, _DOUBT = range(32, 60, 4)

# The first views of every word: nothing, and those that "same" compares.
FIRST_VIEWS = ((), ("lemma",), ("fine",), ("feats",))
MOST_FEATURES = 16  # of one word; an arc has a feature for each pair of them

# The hash of each class, at the place 2 ** class % 19. Those places all differ.
_CLASS_HASHES = np.zeros(N_CLASSES + 1, np.uint64)
with np.errstate(over="ignore"):
    for _kind in range(N_CLASSES):
        _CLASS_HASHES[2**_kind % len(_CLASS_HASHES)] = combine(0, _kind)


@compiled_methods
class Words(NamedTuple):
    """A row for each word. Row 0 is `NOBODY`'s, and each sentence starts with one for its root."""

    bounds: Ints  # where each sentence's rows start
    views: Ints  # (row, view)
    classes: Ints
    seen: Ints  # (row, class): how many words of the class came before, modulo 2¹⁶
    morphology_bounds: Ints
    morphology: Ints  # the hashes of each word's features, such as Case=Nom
    keys: Ints  # a hash of each sentence's forms

    def size(self, sentence: int) -> int:
        return int(self.bounds[sentence + 1] - self.bounds[sentence])

    def select(self, sentences: Ints) -> tuple["Words", Ints]:
        """Some of the sentences, and the old number of each of their rows. Runs in Python."""
        bounds, rows = select_pieces(self.bounds, sentences)
        rows = np.append(0, rows)
        morphology_bounds, places = select_pieces(self.morphology_bounds, rows)
        by_row = self.views[rows], self.classes[rows], self.seen[rows]
        morphology = morphology_bounds, self.morphology[places]
        return Words(1 + bounds, *by_row, *morphology, self.keys[sentences]), rows

    def arc(
        self, templates: Templates, start: int, head: int, word: int, doubt: int, sink: Sink
    ) -> float:
        """Give `sink` the features of an arc, in the sentence whose rows begin at `start`."""
        rows = start + head, start + word
        facts = self.arc_facts(rows[0], rows[1]) | np.uint64(doubt << _DOUBT)
        total = take_group(sink, templates, ARC, self.views, rows, facts)
        for template in templates.of_group(_BETWEEN):
            digest = templates.digest(template, self.views, rows, facts)
            between = self._classes_between(min(rows), max(rows))
            while between:
                bit = between & -between
                between ^= bit
                kind = _CLASS_HASHES[np.uint64(bit) % np.uint64(N_CLASSES + 1)]
                total += sink.take((digest + kind) >> templates.shift)
        if templates.bounds[_HEAD_FEATURE] < templates.bounds[_HEAD_FEATURE + 1]:
            total += self._morphology(templates, rows, facts, sink)
        return total

    def _classes_between(self, low: int, high: int) -> int:
        """A bit for each, since a branch for each would often be mispredicted."""
        first, stop, bits = np.uint64(min(low + 1, high)), np.uint64(high), 0
        for kind in range(N_CLASSES):
            bits |= (self.seen[stop, kind] != self.seen[first, kind]) << kind
        return bits

    def _morphology(
        self, templates: Templates, rows: tuple[int, int], facts: Hash, sink: Sink
    ) -> float:
        """Each feature of the head, each of the dependent, and each pair of them."""
        bounds, total = self.morphology_bounds, 0.0
        for group in range(_HEAD_FEATURE, _FEATURE_PAIR + 1):
            row = rows[0] if group == _HEAD_FEATURE else rows[1]
            n_outer = bounds[rows[0] + 1] - bounds[rows[0]] if group == _FEATURE_PAIR else 1
            for template in templates.of_group(group):
                digest = templates.digest(template, self.views, rows, facts)
                for outer in range(n_outer):
                    first = digest
                    if group == _FEATURE_PAIR:
                        first += self.morphology[bounds[rows[0]] + outer] * np.uint64(3)
                    place = bounds[row]
                    while place < bounds[row + 1]:
                        total += sink.take((first + self.morphology[place]) >> templates.shift)
                        place += 1
        return total

    def arc_facts(self, head: int, word: int) -> Hash:
        """Facts about two rows."""
        low, high = min(head, word) + 1, max(head, word)
        facts = _placing(head, word)
        for kind, place in (
            (VERBS, _VERBS),
            (PUNCTUATION, _PUNCTS),
            (CONJUNCTIONS, _CONJS),
            (widened(self.classes[head]), _LIKE_H),
            (widened(self.classes[word]), _LIKE_D),
        ):
            count = widened(self.seen[high, kind] - self.seen[low, kind]) & 0xFFFF
            facts |= min(count, 2) << place
        for view in range(1, len(FIRST_VIEWS)):
            facts |= int(self.views[head, view] == self.views[word, view]) << _SAME + view
        return np.uint64(facts)

    def part(self, templates: Templates, start: int, kind: int, words: Part, sink: Sink) -> float:
        """Give `sink` the features of any part but an arc."""
        head, word, third, fourth = words
        if kind == VALENCY:
            counts = np.uint64(third << _X_SIDE | fourth << _Z_SIDE)
            return take_group(sink, templates, kind, self.views, (start + head, 0), counts)
        facts = _placing(head, third if word == NOBODY else word)
        if third != NOBODY:
            facts |= (1 + (third < head)) << _X_SIDE
            if word != NOBODY:
                facts |= (1 + (third < word)) << _X_ORDER | _nearness(third - word) << _X_NEAR
        if fourth != NOBODY:
            facts |= _side(fourth, head) << _Z_SIDE | _side(fourth, max(word, third)) << _Z_ORDER
        rows = start + head, _row(start, word), _row(start, third), _row(start, fourth)
        return take_group(sink, templates, kind, self.views, rows, np.uint64(facts))


def most_features(templates: Templates, n_others: int) -> int:
    """A bound on those of one arc and of so many other parts."""
    sizes = np.diff(templates.bounds).tolist()
    repeats = N_CLASSES, MOST_FEATURES, MOST_FEATURES, MOST_FEATURES**2
    of_arc = sizes[ARC] + np.dot(sizes[_BETWEEN:EACH_SIBLING], repeats)
    return int(of_arc + n_others * max(sizes[ARC + 1 : _BETWEEN]))


@inline
def _row(start: int, word: int) -> int:
    return 0 if word == NOBODY else start + word


@inline
def _side(word: int, other: int) -> int:
    return 1 + (word < other) + (word <= other)


@inline
def _nearness(offset: int) -> int:
    length = abs(offset)
    return 1 + (length > 1) + (length > 3) + (length > 8)


@inline
def _placing(head: int, word: int) -> int:
    length = abs(head - word)
    distance = min(length, 6) + (length > 7) + (length > 10) + (length > 15) + (length > 25)
    return int(word > head) << _DIR | distance << _DIST | _nearness(length) << _NEAR
