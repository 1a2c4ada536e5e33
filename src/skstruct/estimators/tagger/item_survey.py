"""What one shard of sequences tells of the features of items."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skstruct.estimators.tagger.sequences import ItemFeatures, Sequences
from skstruct.estimators.tagger.word_counts import WordCounts
from skstruct.estimators.tagger.words import number_values
from skstruct.linear.attributes import Attributes
from skstruct.linear.scaling import Scaler
from skstruct.validation.checks import require


class ItemSurvey(NamedTuple):
    form: str
    words: WordCounts | None
    own: ItemFeatures | None  # the user's features alone

    @staticmethod
    def of(sequences: Sequences, is_wide: bool) -> "ItemSurvey":
        words = None if sequences.tokens is None else WordCounts.of(sequences.tokens, is_wide)
        rest = sequences._replace(tokens=None)
        return ItemSurvey(
            sequences.form(), words, ItemFeatures.learn(rest)[0] if rest.form() else None
        )

    @staticmethod
    def pooled(shards: Sequence["ItemSurvey"]) -> ItemFeatures:
        """The features that learning from all of their sequences at once would give."""
        forms = " and ".join(dict.fromkeys(shard.form for shard in shards))
        require(forms == shards[0].form, f"the shards of the data hold {forms}")
        counts = [shard.words for shard in shards if shard.words]
        words = WordCounts.pooled(counts) if counts else None
        owns = [shard.own for shard in shards if shard.own]
        if not owns:
            return ItemFeatures(words, None, None)
        scalers = [own.scaler for own in owns if own.scaler]
        lists = [own.attributes.names if own.attributes else own.columns or [] for own in owns]
        if not owns[0].attributes and not owns[0].columns:
            return ItemFeatures(words, None, Scaler.pooled(scalers))
        names, places = number_values(name for own in lists for name in own)
        scaler = Scaler.pooled(scalers, np.split(places, np.cumsum(list(map(len, lists)))[:-1]))
        if owns[0].attributes:
            return ItemFeatures(words, Attributes(names), scaler)
        return ItemFeatures(words, None, scaler, names)
