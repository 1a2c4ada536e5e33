"""The compiled way from the tokens of sentences to the columns of their built-in features."""

from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods, inline, kernel
from skstruct.compiled.lanes import prefetch
from skstruct.compiled.lookup import HashTable, Texts
from skstruct.compiled.random import combine

N_PREFIXES, N_SUFFIXES = 4, 5
N_VIEWS = 2 + N_PREFIXES + N_SUFFIXES  # the word and its shape come first
N_PAIRS = 4
OUTSIDE = 1  # every view's code for what lies outside the sentence
_REACH = 2  # the largest offset of a template
# Most of the time would go to waiting for memory, so what a token needs is fetched this many
# tokens early. It is a power of two, and holds all offsets.
_WINDOW = 8


@compiled_methods
class Vocabulary(NamedTuple):
    codes: Ints  # (known word, view)
    numbers: HashTable  # the code of each view's values, and the place of each pair of codes
    # (template, 4): offset, view, first column, and for a pair the view's number of codes.
    # The first templates are the views of the token itself, and the last are the pairs.
    templates: Ints

    def spell_out(self, new: Texts, word: Any, shape: Any, into: Ints) -> None:
        """Write the codes of a new word, given where its letters and its shape start and stop."""
        for view in range(N_VIEWS):
            start, stop = shape if view == 1 else word
            if view >= 2 + N_PREFIXES:
                start = max(start, stop - (view - 1 - N_PREFIXES))
            elif view >= 2:
                stop = min(stop, start + view - 1)
            into[view] = self.numbers.get(new.hash(view, start, stop))

    def write_singles(self, window: Ints, token: int, columns: Ints, pairs: Ints) -> None:
        """Write a token's columns but those of its pairs, whose hashes go into `pairs`."""
        own, n_singles = window[_in_window(token)], len(self.templates) - N_PAIRS
        for view in range(N_VIEWS):
            columns[view] = self.templates[view, 2] + own[view]
        for template in range(N_VIEWS, len(self.templates)):
            which = np.uint64(self.templates[template, 1])  # of the views
            code = window[_in_window(token + self.templates[template, 0]), which]
            if template < n_singles:
                columns[template] = self.templates[template, 2] + code
            else:
                digest = combine(template, self.templates[template, 3] * code + own[which])
                pairs[template - n_singles] = digest
                self.numbers.expect(digest)

    def write_pairs(self, pairs: Ints, columns: Ints) -> None:
        for pair in range(N_PAIRS):
            template = len(self.templates) - N_PAIRS + pair
            columns[template] = self.templates[template, 2] + self.numbers.get(pairs[pair])


@inline
def _in_window(token: int) -> Any:
    return np.uint64(token & (_WINDOW - 1))


def columns_of(vocabulary: Vocabulary, lengths: Ints, words: Ints, new: Texts) -> Ints:
    """(token, template). `words` has the number of each token's word, or -1 for a new one.

    `new` has those words in lower case, in order, and then their shapes.
    """
    columns = np.empty((len(words), len(vocabulary.templates)), np.int32)
    scratch = np.empty((_WINDOW, N_VIEWS), np.int32), np.empty((_WINDOW, N_PAIRS), np.uint64)
    _fill(vocabulary, lengths, words, new, *scratch, columns)
    return columns


@kernel
def _fill(
    vocabulary: Vocabulary,
    lengths: Ints,
    words: Ints,
    new: Texts,
    window: Ints,
    pairs: Ints,
    columns: Ints,
) -> None:
    n_new, start, index, word, shape = len(new.lengths) // 2, 0, 0, (0, 0), (0, 0)
    for length in new.lengths[:n_new]:
        shape = 0, shape[1] + length
    for length in lengths:
        for ahead in range(start - _REACH, start + length + _REACH):
            codes, token = window[_in_window(ahead)], ahead - _REACH
            if not start <= ahead < start + length:
                for view in range(N_VIEWS):
                    codes[view] = OUTSIDE
            elif words[ahead] >= 0:
                prefetch(vocabulary.codes, words[min(ahead + _WINDOW, len(words) - 1)])
                known = vocabulary.codes[np.uint64(words[ahead])]
                for view in range(N_VIEWS):
                    codes[view] = known[view]
            else:
                word = word[1], word[1] + new.lengths[index]
                shape = shape[1], shape[1] + new.lengths[n_new + index]
                vocabulary.spell_out(new, word, shape, codes)
                index += 1
            if token >= start:
                if token >= _WINDOW:
                    vocabulary.write_pairs(pairs[_in_window(token)], columns[token - _WINDOW])
                vocabulary.write_singles(window, token, columns[token], pairs[_in_window(token)])
        start += length
    for token in range(max(len(words) - _WINDOW, 0), len(words)):
        vocabulary.write_pairs(pairs[_in_window(token)], columns[token])


@kernel
def put_pairs(table: HashTable, template: int, keys: Ints) -> None:
    for place, key in enumerate(keys):
        table.put(combine(template, key), place + 1)
