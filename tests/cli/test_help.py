import re

import pytest

from skstruct.formats.tagged import FORMATS
from skstruct.inference.objectives import OBJECTIVES
from skstruct.inference.search import SEARCHES
from skstruct.linear.solvers import SOLVERS


@pytest.mark.parametrize(
    ("flag", "names"),
    [
        ("objective", OBJECTIVES),
        ("search", SEARCHES.keys() - {"proposal"}),  # only a user's structure has one
        ("solver", SOLVERS),
        ("format", FORMATS),
    ],
)
def test_help_names_every_choice(shell, flag, names):
    text = re.sub(r"(?<=\w-)\n +", "", shell.ok("train", "tag", "--help"))
    listed = re.search(rf"--{flag} NAME[^:]*:([^.]*)\.", text)[1]
    assert set(re.findall(r"[\w-]+", listed)) - {"or"} == set(names) - {
        "beam"
    }  # no command has one
