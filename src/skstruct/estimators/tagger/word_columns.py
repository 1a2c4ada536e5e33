"""The compiled way from the tokens of sentences to the columns of their built-in features."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.lookup import HashTable, Texts
from skstruct.compiled.random import combine

N_PREFIXES, N_SUFFIXES = 4, 5
N_VIEWS = 2 + N_PREFIXES + N_SUFFIXES  # the word and its shape come first
OUTSIDE = 1  # every view's code for what lies outside the sentence
_REACH = 2  # the largest offset of a template
_WINDOW = 8  # a power of two that holds all offsets


@compiled_methods
class Vocabulary(NamedTuple):
    codes: Ints  # (known word, view)
    numbers: HashTable  # the code of each view's values, and the place of each pair of codes
    templates: Ints  # (template, 4): offset, view, first column, and for a pair the number of codes

    def spell_out(self, new: Texts, word: int, start: int, into: Ints) -> int:
        """Write the codes of a new word, whose letters start there, and return where they end."""
        stop = start + new.lengths[2 * word]
        end: int = stop + new.lengths[2 * word + 1]
        for view in range(N_VIEWS):
            first, last = start, stop
            if view == 1:
                first, last = stop, end
            elif view >= 2 + N_PREFIXES:
                first = max(start, stop - (view - 1 - N_PREFIXES))
            elif view >= 2:
                last = min(stop, start + view - 1)
            into[view] = self.numbers.get(new.hash(view, first, last))
        return end

    def write_columns(self, window: Ints, token: int, columns: Ints) -> None:
        for template in range(len(self.templates)):
            view, n_codes = np.uint64(self.templates[template, 1]), self.templates[template, 3]
            code = window[(token + self.templates[template, 0]) & (_WINDOW - 1), view]
            if n_codes:
                key = code * n_codes + window[token & (_WINDOW - 1), view]
                code = self.numbers.get(combine(template, key))
            columns[np.uint64(token * len(self.templates) + template)] = (
                self.templates[template, 2] + code
            )


def columns_of(vocabulary: Vocabulary, lengths: Ints, words: Ints, new: Texts) -> Ints:
    """(token × template,). `words` has the number of each token's word, or -1 for a new one.

    `new` has two texts for each of those, in order: the word in lower case, and its shape.
    """
    columns = np.empty(len(words) * len(vocabulary.templates), np.int32)
    _fill(vocabulary, lengths, words, new, np.empty((_WINDOW, N_VIEWS), np.int64), columns)
    return columns


@kernel
def _fill(
    vocabulary: Vocabulary, lengths: Ints, words: Ints, new: Texts, window: Ints, columns: Ints
) -> None:
    start, n_new, n_letters = 0, 0, 0
    for length in lengths:
        for ahead in range(start - _REACH, start + length + _REACH):
            codes = window[ahead & (_WINDOW - 1)]
            is_inside = start <= ahead < start + length
            if is_inside and words[ahead] < 0:
                n_letters = vocabulary.spell_out(new, n_new, n_letters, codes)
                n_new += 1
            else:
                for view in range(N_VIEWS):
                    codes[view] = vocabulary.codes[words[ahead], view] if is_inside else OUTSIDE
            if ahead - _REACH >= start:
                vocabulary.write_columns(window, ahead - _REACH, columns)
        start += length


@kernel
def put_pairs(table: HashTable, template: int, keys: Ints) -> None:
    for place, key in enumerate(keys):
        table.put(combine(template, key), place + 1)
