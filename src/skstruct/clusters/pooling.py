"""One task from all shards: the vocabularies, labels and scaling that one machine would find.

Each shard learns a task, or for a tagger just counts its words, and the results are merged.
"""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skstruct.clusters.shards import Shards
from skstruct.compiled.arrays import Ints
from skstruct.estimators.data import Data
from skstruct.estimators.tagger.estimator import Tagger, read_tagged
from skstruct.estimators.tagger.sequences import ItemFeatures, Sequences
from skstruct.estimators.tagger.words import LEAST_COUNT, WordFeatures, neighbours_of, number_values
from skstruct.linear.attributes import Attributes
from skstruct.linear.problem import Problem
from skstruct.linear.scaling import Moments, Scaler
from skstruct.structures.plain import Columns
from skstruct.structures.tables import Layout
from skstruct.validation.checks import describe, require
from skstruct.validation.labels import ordered_labels


def learn_task(model: Any, data: Shards[Data]) -> tuple[Any, Shards[Problem]]:
    """As the model's `_learn_task`, for data in shards."""
    tasks = list(data.gather(_task_of_shard, model))
    fields = {
        field.name: _merge(field.name, [getattr(own, field.name) for own in tasks])
        for field in dataclasses.fields(tasks[0])
    }
    task = dataclasses.replace(tasks[0], **fields)
    return task, data.map(lambda own: task.training_problem(*own))


def _task_of_shard(data: Data, model: Any) -> Any:
    if not isinstance(model, Tagger):
        return model._learn_task(*data)[0]
    # Which features a tagger keeps depends on counts over all shards, so counts stand in for them.
    inputs, sequences, truths, _ = read_tagged(*data)
    counts: Any = _ItemCounts.of(sequences, is_wide=model._tags_records())
    return model._new_task(counts, ordered_labels(truths, partial=True), inputs, truths)


def _merge(name: str, values: list[Any]) -> Any:
    """One field of the task, from its value in each shard."""
    first = values[0]
    if name == "labels":
        return ordered_labels(values)
    if name == "shortlist":
        return first and max(values)
    if isinstance(first, _ItemCounts):
        return _merge_items(values)
    if isinstance(first, Scaler):
        return _merge_scalers(values)
    if isinstance(first, Layout):
        return Layout.pooled(values)
    if isinstance(first, Columns):
        return Columns.learn(
            np.zeros(own.width) if own.names is None else dict.fromkeys(own.names) for own in values
        )
    for other in values:
        if (_is_plain(first) or other is None) and other != first:
            raise ValueError(
                f"the shards of the data differ in {name}: {describe(first)} and {describe(other)}"
            )
    return first  # they agree, or it came from the options


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, bool | int | float | str | None)


def _merge_scalers(scalers: Sequence[Scaler], columns: Sequence[Ints] | None = None) -> Scaler:
    """`columns` says where each scaler's columns go, if they differ."""
    if columns is None:
        widths = sorted({len(scaler.scales) for scaler in scalers})
        require(len(widths) == 1, f"the shards of the data have {widths} features")
        columns = [np.arange(widths[0])] * len(scalers)
    width = max(int(own.max(initial=-1)) for own in columns) + 1
    n_rows, *fields = zip(*(scaler.moments for scaler in scalers), strict=True)
    joined = Moments(sum(n_rows), *map(np.concatenate, fields))
    return Scaler.of(joined.by_column(np.concatenate(columns), width))


class _WordCounts(NamedTuple):
    words: list[str]
    counts: Ints
    # (bigram, 2), where the edge of a sentence counts as one more word. Each is listed as often as
    # it occurs, up to the count that gives it a feature.
    bigrams: Ints
    is_wide: bool

    @staticmethod
    def of(sentences: Sequence[Sequence[str]], is_wide: bool) -> "_WordCounts":
        words, tokens = number_values(itertools.chain.from_iterable(sentences))
        edge, near = len(words), neighbours_of(tokens, sentences, len(words))
        keys = [tokens * (edge + 1) + near[1], edge * (edge + 1) + tokens[near[-1] == edge]]
        distinct, counts = np.unique(np.concatenate(keys), return_counts=True)
        bigrams = np.divmod(np.repeat(distinct, np.minimum(counts, LEAST_COUNT)), edge + 1)
        return _WordCounts(
            list(map(str, words)), np.bincount(tokens), np.column_stack(bigrams), is_wide
        )


def _merge_words(shards: Sequence[_WordCounts]) -> WordFeatures:
    words, numbers = number_values(word for shard in shards for word in shard.words)
    counts = np.bincount(numbers, np.concatenate([shard.counts for shard in shards]))
    edge, ends = len(words), np.cumsum([len(shard.words) for shard in shards])
    pairs = zip(np.split(numbers, ends[:-1]), shards, strict=True)
    bigrams = np.concatenate([np.append(own, edge)[shard.bigrams] for own, shard in pairs])
    before, after = bigrams[bigrams[:, 1] != edge].T, bigrams[bigrams[:, 0] != edge].T
    near = {-1: (before[0], before[1]), 1: (after[1], after[0])}
    return WordFeatures.of(words, counts, near, shards[0].is_wide)


class _ItemCounts(NamedTuple):
    form: str
    words: _WordCounts | None
    own: ItemFeatures | None  # the user's features alone

    @staticmethod
    def of(sequences: Sequences, is_wide: bool) -> "_ItemCounts":
        words = None if sequences.tokens is None else _WordCounts.of(sequences.tokens, is_wide)
        rest = sequences._replace(tokens=None)
        own = ItemFeatures.learn(rest)[0] if rest.form() else None
        return _ItemCounts(sequences.form(), words, own)


def _merge_items(shards: Sequence[_ItemCounts]) -> ItemFeatures:
    forms = " and ".join(dict.fromkeys(shard.form for shard in shards))
    require(forms == shards[0].form, f"the shards of the data hold {forms}")
    counts = [shard.words for shard in shards if shard.words]
    words = _merge_words(counts) if counts else None
    owns = [shard.own for shard in shards if shard.own]
    if not owns:
        return ItemFeatures(words, None, None)
    scalers = [own.scaler for own in owns if own.scaler]
    lists = [own.attributes.names if own.attributes else own.columns or [] for own in owns]
    if not owns[0].attributes and not owns[0].columns:
        return ItemFeatures(words, None, _merge_scalers(scalers))
    names, places = number_values(name for own in lists for name in own)
    scaler = _merge_scalers(scalers, np.split(places, np.cumsum(list(map(len, lists)))[:-1]))
    if owns[0].attributes:
        return ItemFeatures(words, Attributes(names), scaler)
    return ItemFeatures(words, None, scaler, names)
