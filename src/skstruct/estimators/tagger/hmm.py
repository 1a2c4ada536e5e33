"""A smoothed hidden Markov model, written as the weights of a tagger.

Labels form a Markov chain with a start and an end. Given its label, an item emits its word, the
word's shape and each of the user's features independently. Features of the context get no weight.
"""

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Floats
from skstruct.estimators.tagger.sequences import ItemFeatures
from skstruct.estimators.tagger.words import VIEWS, WordFeatures
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.problem import Problem

_TRANSITION_PSEUDOCOUNT = 0.1
# How many observations' worth of a broader distribution of labels is added to a narrower one.
_SUFFIX_BACKOFF = 5.0
_BACKOFF = 0.3
_LEAST_VARIANCE = 1e-3


def estimate_hmm(items: ItemFeatures, problem: Problem) -> Floats:
    features, truths = problem.features, problem.examples.truths
    assert isinstance(features, NodeFeatures)
    importances = np.repeat(problem.relative_importances(), problem.sizes)
    shape = len(truths), features.n_labels
    labels = sparse.csr_array((importances, (np.arange(len(truths)), truths)), shape=shape)
    matrix = features.nodes.to_matrix().astype(float)
    counts, totals = (matrix.T @ labels).toarray(), labels.sum(axis=0) + 1e-9

    weights = problem.new_weights()
    emissions, transitions = np.split(weights[:, : features.n_labels], [items.n_columns])
    bias, own = np.zeros(features.n_labels), slice(items.n_built_in, None)
    if items.words:
        bias += _emit_words(items.words, counts, totals, emissions)
    if items.scaler:
        bias += _emit_values(matrix[:, own], importances, counts[own], totals, emissions[own])

    first, last = items.edge_columns()
    follows = np.ones(len(truths), bool)
    follows[features.bounds[:-1]] = False
    np.add.at(transitions, (truths[:-1][follows[1:]], truths[follows]), importances[follows])
    onward = _log_shares(np.column_stack([transitions, counts[last]]))
    # Every item is entered once, by a start or a transition, so those carry its label's bias.
    emissions[first], emissions[last] = _log_shares(counts[first]) + bias, onward[:, -1]
    transitions[:] = onward[:, :-1] + bias
    return weights


def _log_shares(counts: Floats) -> Floats:
    smoothed = counts + _TRANSITION_PSEUDOCOUNT
    return np.asarray(np.log(smoothed / smoothed.sum(axis=-1, keepdims=True)))


def _back_off(counts: Floats, broader: Floats, strength: float) -> Floats:
    """P(label | row), drawn towards a broader distribution."""
    return np.asarray((counts + strength * broader) / (counts.sum(1, keepdims=True) + strength))


def _emit_words(words: WordFeatures, counts: Floats, totals: Floats, emissions: Floats) -> Floats:
    """Fill in log P(shape | label) and log P(word | label), and return each label's bias.

    P(label | word) backs off through ever shorter suffixes, as in Brants's TnT, and Bayes' rule
    turns it round. Each suffix's weight is what it adds to the next shorter one, so an unknown
    word gets the estimate of its longest known suffix.
    """
    prior, shapes = totals / totals.sum(), counts[words.columns_of("shape")]
    frequencies = (shapes.sum(axis=1, keepdims=True) + 1) / totals.sum()
    emissions[words.columns_of("shape")] = np.log(
        _back_off(shapes, prior, _BACKOFF) * frequencies / prior
    )
    word_codes, distinct = np.unique(words.codes[:, VIEWS.index("word")], return_index=True)
    seen = counts[words.columns_of("word")][word_codes]
    # A new word is more like a typical word than a typical token, so each word counts once.
    votes = _back_off(seen, prior, 1e-6)
    typical = votes.mean(axis=0)
    broader = np.tile(typical, (len(votes), 1))
    for view in (view for view in VIEWS if view.startswith("suffix")):
        codes, table = words.codes[distinct, VIEWS.index(view)], emissions[words.columns_of(view)]
        pooled = np.zeros_like(table)
        np.add.at(pooled, codes, votes)
        narrower = _back_off(pooled[codes], broader, _SUFFIX_BACKOFF)
        narrower = np.where(codes[:, None] == words.UNKNOWN, broader, narrower)
        table[codes], broader = np.log(narrower / broader), narrower
    frequencies = (seen.sum(axis=1, keepdims=True) + 1e-6) / totals.sum()
    known = _back_off(seen, broader, _BACKOFF) * frequencies
    emissions[words.columns_of("word")][word_codes] = np.log(known / broader)
    return np.asarray(np.log(typical / prior))


def _emit_values(
    matrix: sparse.csr_array, importances: Floats, sums: Floats, totals: Floats, emissions: Floats
) -> Floats:
    """Features within [0, 1] are Bernoulli; others Gaussian, with one variance for all labels."""
    is_gaussian = np.zeros(len(sums), bool)
    is_gaussian[matrix.indices[(matrix.data < 0) | (matrix.data > 1)]] = True
    counts = sums[~is_gaussian]
    smoothed = _back_off(counts, totals / totals.sum(), _BACKOFF) * counts.sum(1, keepdims=True)
    chances = np.clip(smoothed / totals, 1e-12, 1 - 1 / (totals + 2))
    emissions[~is_gaussian] = np.log(chances / (1 - chances))

    means = sums[is_gaussian] / totals
    squares = importances @ matrix[:, np.flatnonzero(is_gaussian)].power(2)
    variances = np.maximum((squares - means**2 @ totals) / totals.sum(), _LEAST_VARIANCE)[:, None]
    emissions[is_gaussian] = means / variances
    return np.asarray(np.log1p(-chances).sum(axis=0) - (means**2 / (2 * variances)).sum(axis=0))
