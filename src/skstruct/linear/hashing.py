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
from skstruct.compiled.hash_lanes import load_hashes, store_hashes
from skstruct.compiled.jit import compiled_methods, optional_method, widened
from skstruct.compiled.lanes import LANES, load, splat, total
from skstruct.compiled.random import Hash, scramble
from skstruct.linear.gradient import Gradient

ROLES = "hdxz"

View = tuple[str, ...]
Roles = tuple[int, ...]  # the rows of the first two roles, or of all four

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
_FACTS = _ODD[len(ROLES)]  # the others are for the roles
_FIRST_LANES = np.tri(LANES + 1, LANES, -1)  # row n starts with n ones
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

    def of_group(self, group: int) -> range:
        return range(self.bounds[group], self.bounds[group + 1])

    def digest(self, template: int, views: Ints, rows: Roles, facts: Hash) -> Hash:
        """A feature's hash, to which more may be added. Shifted by `shift`, it is an index."""
        digest = self.salts[template] + (facts & self.masks[template]) * _FACTS
        for role in range(len(rows)):
            digest += views[np.uint64(rows[role]), self.views[template, role]] * _ODD[role]
        return digest


@optional_method("take_group")
def take_group(
    sink: Sink, templates: Templates, group: int, views: Ints, rows: Roles, facts: Hash
) -> float:
    """Give `sink` the features of some words under a group of templates."""
    taken = 0.0
    for template in templates.of_group(group):
        taken += sink.take(templates.digest(template, views, rows, facts) >> templates.shift)
    return taken


@compiled_methods
class FeatureList(NamedTuple):
    """A sink that lists the features of several parts of one sentence, to score them together.

    It hashes eight templates at a time. And weights lie far apart, so reading them all in one short
    loop lets the waits for memory overlap. That is several times as fast as a `Reader`.
    """

    constants: Ints  # (2, template): salts and masks
    picked: Ints  # (role and word, template): the view that the template takes; word 0 is row 0
    indices: Ints  # (1, feature)
    found: Floats  # (1, feature): its weight
    ends: Ints  # (part + 1,): where each part's features start
    state: Ints  # the number of features, and the row before the sentence's first

    @staticmethod
    def create(templates: Templates, n_words: int, n_parts: int, n_features: int) -> "FeatureList":
        constants = np.pad([templates.salts, templates.masks], ((0, 0), (0, LANES)))
        picked = np.zeros((len(ROLES) * (n_words + 1), constants.shape[1]), np.uint32)
        shape = 1, n_features + LANES
        features = np.zeros(shape, np.uint32), np.zeros(shape)
        counts = np.zeros(n_parts + 1, np.int64), np.zeros(2, np.int64)
        return FeatureList(constants, picked, *features, *counts)

    def read_sentence(self, templates: Templates, views: Ints, start: int, size: int) -> None:
        self.state[1] = start - 1
        for word in range(size + 1):
            row = np.uint64(start - 1 + word if word else 0)
            for template in range(len(templates.salts)):
                for role in range(len(ROLES)):
                    view = views[row, templates.views[template, role]]
                    self.picked[np.uint64(word * len(ROLES) + role), template] = view

    def clear(self) -> None:
        self.state[0] = 0

    def take(self, index: Hash) -> float:
        count = self.state[0]
        self.indices[0, np.uint64(count)], self.state[0] = index, count + 1
        return 0.0

    def take_group(
        self, templates: Templates, group: int, views: Ints, rows: Roles, facts: Hash
    ) -> float:
        first, stop = widened(templates.bounds[group]), widened(templates.bounds[group + 1])
        count, before = self.state[0], self.state[1]
        block = first
        while block < stop:
            digests = (load_hashes(self.constants, 1, block) & facts) * _FACTS
            digests = digests + load_hashes(self.constants, 0, block)
            for role in range(len(rows)):
                own = max(rows[role] - before, 0) * len(ROLES) + role
                digests = digests + load_hashes(self.picked, own, block) * _ODD[role]
            store_hashes(self.indices, 0, count + block - first, digests >> templates.shift)
            block += LANES
        self.state[0] = count + stop - first
        return 0.0

    def end_part(self, part: int) -> None:
        self.ends[part + 1] = self.state[0]

    def fetch(self, weights: Floats) -> None:
        reader = Reader(weights)
        for place in range(np.uint64(self.state[0])):
            self.found[0, place] = reader.take(np.uint64(self.indices[0, place]))

    def score(self, part: int) -> float:
        """After `fetch`."""
        score, block, stop = splat(0.0), self.ends[part], self.ends[part + 1]
        while block < stop:
            score += load(self.found, 0, block) * load(_FIRST_LANES, min(stop - block, LANES), 0)
            block += LANES
        return total(score)
