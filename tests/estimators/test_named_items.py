"""Rows of named attributes without SciPy, against those that training makes with it."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from skstruct.estimators.tagger.sequences import ItemFeatures, read_sequences

NAMES = st.sampled_from("abcd")
ITEMS = st.lists(NAMES, min_size=1) | st.dictionaries(NAMES, st.integers(-2, 3))


@given(st.lists(st.lists(ITEMS, max_size=4), max_size=4))
@example([[], [["a", "a"], ["a"], {"a": 3}, {}], [["b", "a", "a"]]])  # "a" is centred
def test_prediction_makes_the_rows_of_training(X):
    sequences = read_sequences([[{"z": 1}], *X])
    features, expected = ItemFeatures.learn(sequences)
    for own, other in zip(features.rows(sequences), expected, strict=True):
        assert np.array_equal(own, other)
        assert np.asarray(own).dtype == np.asarray(other).dtype
