"""Ways to find outputs of high score in any space. They know nothing of features or weights."""

from skstruct.search.exact import EXACT
from skstruct.search.exhaustive import EXHAUSTIVE
from skstruct.search.protocol import Finder, Search
from skstruct.search.randomized import AUGMENTED, GREEDY, UNIFORM

__all__ = ["SEARCHES", "Finder", "Search"]

SEARCHES = {search.name: search for search in (GREEDY, AUGMENTED, UNIFORM, EXACT, EXHAUSTIVE)}
