import subprocess
import sys

import numpy as np
import pytest
from sklearn.utils import check_random_state

from skstruct.validation.options import seed


@pytest.mark.parametrize(
    "make_state",
    [lambda: 0, lambda: np.uint32(2**32 - 1), lambda: np.random.RandomState(3), lambda: None],
)
def test_seeds_are_drawn_as_in_scikit_learn(make_state):
    np.random.seed(5)
    expected = check_random_state(make_state()).randint(2**31 - 1)
    np.random.seed(5)
    assert seed(make_state()) == expected


@pytest.mark.parametrize("state", [-1, 2**32, 1.0, "0"])
def test_other_random_states_are_refused(state):
    with pytest.raises(ValueError, match="random_state must be"):
        seed(state)


def test_validation_does_not_import_scikit_learn():
    code = "from skstruct.validation import labels, matrices, options"
    code += "; import sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "skstruct.validation.options" in modules
    assert "sklearn" not in modules
