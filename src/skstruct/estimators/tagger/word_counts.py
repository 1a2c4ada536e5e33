"""What one shard of text tells of the features of words, in a form that shards can pool."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.estimators.tagger.words import LEAST_COUNT, WordFeatures, neighbours_of, number_values


class WordCounts(NamedTuple):
    words: list[str]
    counts: Ints
    # (bigram, 2), where the edge of a sentence counts as one more word. Each is listed as often as
    # it occurs, up to the count that earns a feature.
    bigrams: Ints
    is_wide: bool

    @staticmethod
    def of(sentences: Sequence[Sequence[str]], is_wide: bool) -> "WordCounts":
        words, tokens = number_values(itertools.chain.from_iterable(sentences))
        edge, near = len(words), neighbours_of(tokens, sentences, len(words))
        keys = [tokens * (edge + 1) + near[1], edge * (edge + 1) + tokens[near[-1] == edge]]
        distinct, counts = np.unique(np.concatenate(keys), return_counts=True)
        bigrams = np.divmod(np.repeat(distinct, np.minimum(counts, LEAST_COUNT)), edge + 1)
        return WordCounts(
            list(map(str, words)), np.bincount(tokens), np.column_stack(bigrams), is_wide
        )

    @staticmethod
    def pooled(shards: Sequence["WordCounts"]) -> WordFeatures:
        """The features that learning from all of their sentences at once would give."""
        words, numbers = number_values(word for shard in shards for word in shard.words)
        counts = np.bincount(numbers, np.concatenate([shard.counts for shard in shards]))
        edge, ends = len(words), np.cumsum([len(shard.words) for shard in shards])
        pairs = zip(np.split(numbers, ends[:-1]), shards, strict=True)
        bigrams = np.concatenate([np.append(own, edge)[shard.bigrams] for own, shard in pairs])
        before, after = bigrams[bigrams[:, 1] != edge].T, bigrams[bigrams[:, 0] != edge].T
        near = {-1: (before[0], before[1]), 1: (after[1], after[0])}
        return WordFeatures.of(words, counts, near, shards[0].is_wide)
