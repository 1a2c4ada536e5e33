"""Feature templates over the words of a part, hashed into a table of weights.

A template is text such as "h.tag d.word d.tag+1 dir": a conjunction of properties of the part's
words (h, d, x and z, with an optional offset) and of facts about the part. All that a template asks
of one word is a *view*, hashed once for each word, so that a feature costs a few multiplications.
"""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.lanes import LANES
from skstruct.compiled.random import Hash, scramble
from skstruct.linear.gradient import Gradient

ROLES = "hdxz"

View = tuple[str, ...]

_ODD = tuple(
    np.uint64(number)
    for number in (
        0x9E3779B97F4A7C15,
        0xBF58476D1CE4E5B9,
        0x94D049BB133111EB,
        0xD6E8FEB86659FD93,
        0xCA5A826395121157,
    )
)
_HEAD, _DEPENDENT, _THIRD, _FOURTH, _FACTS = _ODD
_LANE_BITS, _LANE_MASK = np.uint64(LANES.bit_length() - 1), np.uint64(LANES - 1)


class Sink(Protocol):
    def take(self, index: Hash) -> float:
        """Do something with one feature. The values returned are summed."""


@compiled_methods
class Reader(NamedTuple):
    weights: Floats

    def take(self, index: Hash) -> float:
        return float(self.weights[index >> _LANE_BITS, index & _LANE_MASK])


@compiled_methods
class Writer(NamedTuple):
    gradient: Gradient
    amount: float

    def take(self, index: Hash) -> float:
        self.gradient.add(index >> _LANE_BITS, index & _LANE_MASK, self.amount)
        return 0.0


@compiled_methods
class Templates(NamedTuple):
    """Groups of templates, each for one kind of part."""

    bounds: Ints  # where each group starts
    views: Ints  # (template, role)
    masks: Ints  # the bits of its facts
    salts: Ints
    shift: Hash  # what leaves a hash with the bits of an index

    @staticmethod
    def create(
        groups: Sequence[Sequence[str]], facts: Mapping[str, int], views: list[View], bits: int
    ) -> "Templates":
        """`facts` gives each fact's mask. New views are added to `views`."""
        columns, masks, salts = [], [], []
        for group, templates in enumerate(groups):
            for template in templates:
                terms = template.split()
                masks.append(sum(facts[term] for term in set(terms) if "." not in term))
                salts.append(zlib.crc32(f"{group} {template}".encode()))
                for role in ROLES:
                    view = tuple(sorted(term[2:] for term in terms if term[:2] == f"{role}."))
                    views += [view] * (view not in views)
                    columns.append(views.index(view))
        return Templates(
            bounds_of(list(map(len, groups))).astype(np.uint64),
            np.array(columns, np.uint8).reshape(-1, len(ROLES)),
            np.array(masks, np.uint64),
            scramble(np.array(salts, np.uint64)),
            np.uint64(64 - bits),
        )

    def n_weights(self) -> int:
        return 1 << (64 - int(self.shift))

    def has(self, group: int) -> bool:
        return bool(self.bounds[group] < self.bounds[group + 1])

    def of_pair(
        self, group: int, views: Ints, rows: tuple[int, int], facts: Hash, extra: Hash, sink: Sink
    ) -> float:
        """Give `sink` the features of two words. `extra` is a hash that all of them include."""
        head, dependent, total = np.uint64(rows[0]), np.uint64(rows[1]), 0.0
        for template in range(self.bounds[group], self.bounds[group + 1]):
            digest = self._hash_pair(template, views, head, dependent, facts)
            total += sink.take((digest + extra) >> self.shift)
        return total

    def of_four(
        self, group: int, views: Ints, rows: tuple[int, int, int, int], facts: Hash, sink: Sink
    ) -> float:
        head, dependent, total = np.uint64(rows[0]), np.uint64(rows[1]), 0.0
        for template in range(self.bounds[group], self.bounds[group + 1]):
            digest = self._hash_pair(template, views, head, dependent, facts)
            digest += views[np.uint64(rows[2]), self.views[template, 2]] * _THIRD
            digest += views[np.uint64(rows[3]), self.views[template, 3]] * _FOURTH
            total += sink.take(digest >> self.shift)
        return total

    def _hash_pair(self, template: int, views: Ints, head: Hash, other: Hash, facts: Hash) -> Hash:
        digest = self.salts[template] + (facts & self.masks[template]) * _FACTS
        digest += views[head, self.views[template, 0]] * _HEAD
        return digest + views[other, self.views[template, 1]] * _DEPENDENT
