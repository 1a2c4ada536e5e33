"""Equal numbers give equal results, whatever holds them."""

import numpy as np
import pandas as pd
import pytest
from estimators.samples import as_lists, weights
from scipy import sparse

from skstruct import MultiLabel, StructuredModel, Tagger
from skstruct.structures import Sets

MATRICES = np.random.default_rng(0).integers(-2, 5, (6, 12, 3)).astype(float)
CHOSEN = (MATRICES[:, :, 0] > MATRICES[:, :, 1]).astype(int)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def untidy_sparse(array):
    """Stored zeros, and each value in two halves."""
    rows, columns = np.tile(np.indices(array.shape).reshape(2, -1), 2)
    return sparse.coo_array((np.tile(array.ravel() / 2, 2), (rows, columns)))


CONTAINERS = {
    "read-only": read_only,
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "column-major": np.asfortranarray,
    "float32": lambda array: array.astype(np.float32),
    "big-endian": lambda array: array.astype(">f8"),
    "integer": lambda array: array.astype(np.int8),
    "object": lambda array: array.astype(object),
    "lists": np.ndarray.tolist,
    "data frame": lambda array: pd.DataFrame(array).add_prefix("column"),
    "nullable data frame": lambda array: pd.DataFrame(array).astype("Int64"),
    "sparse matrix": sparse.csc_matrix,
    "untidy sparse": untidy_sparse,
}


def tagging(hold):
    return Tagger(), list(map(hold, MATRICES)), CHOSEN


def labelling(hold):
    return MultiLabel(), hold(np.vstack(MATRICES)), hold((np.vstack(MATRICES) > 1) * 1.0)


def choosing(hold):
    return StructuredModel(Sets()), list(map(hold, MATRICES)), CHOSEN


@pytest.mark.parametrize("job", [tagging, labelling, choosing])
@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_the_container_makes_no_difference(job, container):
    (model, X, y), (plain, plain_X, plain_y) = job(container), job(np.array)
    assert weights(model.fit(X, y)) == weights(plain.fit(plain_X, plain_y))
    assert as_lists(model.predict(X)) == as_lists(plain.predict(plain_X))


def test_a_series_is_read_by_position_and_not_by_index():
    index = range(len(MATRICES), 0, -1)
    X, y = pd.Series(list(MATRICES), index), pd.Series(list(CHOSEN), index)
    for model in (Tagger(), StructuredModel(Sets())):
        assert weights(model.fit(X, y)) == weights(model.fit(MATRICES, CHOSEN))
