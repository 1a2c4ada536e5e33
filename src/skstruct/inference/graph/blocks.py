"""Block moves on a graph: give a random induced tree its best labels, with all others held."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, widened
from skstruct.compiled.lanes import LANES, load, maximum, splat, store, table
from skstruct.compiled.random import Stream, combine
from skstruct.inference.graph.links import Links
from skstruct.inference.scores import Scores
from skstruct.inference.space import MIN_GAIN

_MEMBER = -1
# A block takes in any number of unsettled nodes, but only this many others, so that the late
# rounds of a search cost in proportion to what still changes.
_MAX_SETTLED = 32
_N_SMOOTHINGS = 2


@compiled_methods
class Blocks(NamedTuple):
    """A node is *unsettled* if no block has held it since a neighbour changed.

    All but the first two fields are scratch, with an entry for each node.
    """

    links: Links
    n_labels: int
    random: Stream
    unsettled: Ints
    contacts: Ints  # how many of its neighbours are in the block, or `_MEMBER`
    reached: Ints  # the nodes with contacts, of which the last are still to be tried
    members: Ints  # parents before their children
    parents: Ints
    faces: Ints  # of the link to the parent, with the parent's labels as rows
    best: Floats  # (node, label): the most that the node's subtree can score

    @staticmethod
    def create(links: Links, n_labels: int, max_nodes: int) -> "Blocks":
        unsettled, contacts, reached, members, parents, faces = np.zeros((6, max_nodes), np.int64)
        scratch = unsettled, contacts, reached, members, parents, faces, table(max_nodes, n_labels)
        return Blocks(links, n_labels, Stream.create(), *scratch)

    def on(self, links: Links) -> "Blocks":
        return Blocks(links, *self[1:])

    def begin(self, y: Ints) -> None:
        """The start is random, so it can seed the choice of blocks."""
        digest = np.uint64(0)
        for node in range(len(y)):
            self.unsettled[node] = True
            digest = combine(digest, y[node])
        self.random.restart(0, digest)

    def smooth(self, y: Ints, scores: Scores) -> None:
        """Each node's own best label, and then a few rounds of iterated conditional modes."""
        for node in range(len(y)):
            y[node] = 0
            for label in range(1, self.n_labels):
                if scores.unary[node, label] > scores.unary[node, y[node]]:
                    y[node] = label
        for _ in range(_N_SMOOTHINGS):
            for node in range(len(y)):
                self._score_alone(node, y, scores)
                y[node] = self._best_label(node)

    def settle_interiors(self, y: Ints) -> None:
        """Leave unsettled only the nodes that have a neighbour of another label."""
        for node in range(len(y)):
            self.unsettled[node] = False
            for entry in self.links.entries(node):
                self.unsettled[node] |= y[self.links.neighbour(entry)] != y[node]

    def improve(self, y: Ints, scores: Scores) -> float:
        gained = 0.0
        for root in range(len(y)):
            if self.unsettled[root]:
                n_members, n_reached = self._grow(root)
                gain = self._pass_upwards(n_members, y, scores)
                if gain > MIN_GAIN:
                    self._relabel(n_members, y, scores)
                    gained += gain
                for node in self.reached[:n_reached]:
                    self.contacts[node] = 0
        return gained

    def _grow(self, root: int) -> tuple[int, int]:
        """Add nodes in random order, each with just one neighbour in the block: its parent."""
        self.reached[0], self.contacts[root] = root, 1
        n_members, n_tried, n_reached, n_settled = 0, 0, 1, 0
        while n_tried < n_reached:
            self.random.shuffle(self.reached[n_tried:n_reached], 1)
            node = self.reached[n_tried]
            n_tried += 1
            if self.contacts[node] == 1 and (self.unsettled[node] or n_settled < _MAX_SETTLED):
                n_settled += 1 - self.unsettled[node]
                self.members[n_members] = node
                n_members += 1
                n_reached = self._admit(node, n_reached)
        return n_members, n_reached

    def _admit(self, node: int, n_reached: int) -> int:
        self.contacts[node], self.unsettled[node] = _MEMBER, False
        for entry in self.links.entries(node):
            other = self.links.neighbour(entry)
            if self.contacts[other] == 0:
                self.parents[other], self.faces[other] = node, self.links.face(entry)
                self.reached[n_reached] = other
                n_reached += 1
            if self.contacts[other] != _MEMBER:
                self.contacts[other] += 1
        return n_reached

    def _pass_upwards(self, n_members: int, y: Ints, scores: Scores) -> float:
        """Fill `best`, from the leaves to the root, and return how much the block can gain."""
        present = 0.0
        for node in self.members[:n_members]:
            self._score_alone(node, y, scores)
            present += self.best[node, y[node]]
        for place in range(n_members - 1, 0, -1):
            node = self.members[place]
            parent, start = (
                self.parents[node],
                scores.pair_block(self.faces[node] ^ 1, self.n_labels),
            )
            present += scores.pair[start + y[node], y[parent]]
            for block in range(0, self.best.shape[1], LANES):
                most = splat(-np.inf)
                for label in range(self.n_labels):
                    link = load(scores.pair, start + label, block)
                    most = maximum(most, splat(self.best[node, label]) + link)
                store(self.best, parent, block, load(self.best, parent, block) + most)
        root = self.members[0]
        return float(self.best[root, self._best_label(root)] - present)

    def _score_alone(self, node: int, y: Ints, scores: Scores) -> None:
        """Start `best` from the node's own scores, its loop, and its links out of the block."""
        for block in range(0, self.best.shape[1], LANES):
            store(self.best, node, block, load(scores.unary, node, block))
        for entry in self.links.entries(node):
            other, face = self.links.neighbour(entry), self.links.face(entry)
            if other == node:
                for label in range(self.n_labels):
                    self.best[node, label] += scores.pair_score(face * self.n_labels + label, label)
            elif self.contacts[other] != _MEMBER:
                self._add_link(node, face ^ 1, y[other], scores)

    def _relabel(self, n_members: int, y: Ints, scores: Scores) -> None:
        for place in range(n_members):
            node = self.members[place]
            if place > 0:
                self._add_link(node, self.faces[node], y[self.parents[node]], scores)
            label = self._best_label(node)
            if label != y[node]:
                y[node] = label
                for entry in self.links.entries(node):
                    other = self.links.neighbour(entry)
                    self.unsettled[other] = self.contacts[other] != _MEMBER

    def _add_link(self, node: int, face: int, label: int, scores: Scores) -> None:
        """Add to a node's `best` the scores of a link whose other end has this label."""
        row = scores.pair_block(face, self.n_labels) + label
        for block in range(0, self.best.shape[1], LANES):
            added = load(scores.pair, row, block)
            store(self.best, node, block, load(self.best, node, block) + added)

    def _best_label(self, node: int) -> int:
        most, best_label = -np.inf, 0
        for label in range(self.n_labels):
            if self.best[node, label] > most:
                most, best_label = self.best[node, label], label
        return widened(best_label)
