"""Minimum cuts, by the augmenting paths of Boykov and Kolmogorov (2004).

A tree grows from the source and another from the sink, and flow is sent where they meet. SciPy's
`maximum_flow` takes only 32-bit integers as capacities, cannot be called from a kernel, and is
slower; `benchmarks/cuts.py` measures it.
"""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline, outline

_SOURCE, _FREE, _SINK = 1, 0, -1
_NONE, _TERMINAL = -1, -2  # in place of an arc
_FAR = 2**62
# The columns of `arcs`: the node that it points to, and the next arc that leaves the same node.
_HEAD, _NEXT = range(2)
# The columns of `nodes`. The first two are queues, as linked lists that end in a node's own number.
_ACTIVE, _ORPHANS = range(2)
_FIRST = 2  # arc that leaves it
_SIDE = 3  # the tree that it is in
_PARENT = 4  # the arc to its parent; `_NONE` for an orphan
_DEPTH, _STAMP = 5, 6  # its distance from its terminal, and when that was last known to be right


@compiled_methods
class Network(NamedTuple):
    """Scratch memory, in few arrays since each one adds to the time to compile every search.

    Arcs come in pairs, so `arc ^ 1` is the reverse of `arc`.
    """

    supplies: Floats  # (node,): the capacity from the source, or if negative, to the sink
    capacities: Floats  # (arc,)
    arcs: Ints
    nodes: Ints  # its last two rows have the first node of each queue, and the last

    @staticmethod
    def create(max_nodes: int, max_arcs: int) -> "Network":
        tables = np.zeros((max_arcs, 2), np.int32), np.zeros((max_nodes + 2, 8), np.int32)
        return Network(np.zeros(max_nodes), np.zeros(max_arcs), *tables)

    def clear(self, n_nodes: int) -> None:
        nodes = self.nodes
        nodes[-2, _ACTIVE] = nodes[-2, _ORPHANS] = _NONE
        for node in range(n_nodes):
            self.supplies[node] = 0.0
            nodes[node, _ACTIVE] = nodes[node, _ORPHANS] = nodes[node, _FIRST] = _NONE

    def set_arc(self, arc: int, tail: int, head: int, capacity: float) -> None:
        self.arcs[arc, _HEAD], self.capacities[arc] = head, capacity
        self.arcs[arc, _NEXT], self.nodes[tail, _FIRST] = self.nodes[tail, _FIRST], arc

    def is_with_source(self, node: int) -> bool:
        """After `cut`: whether it is on the source's side of every minimum cut."""
        return bool(self.nodes[node, _SIDE] == _SOURCE)


@outline
def cut(network: Network, n_nodes: int) -> None:
    supplies, _, _, nodes = network
    active, orphans, time = nodes[:, _ACTIVE], nodes[:, _ORPHANS], 0
    for node in range(n_nodes):
        nodes[node, _SIDE] = int(supplies[node] > 0) - int(supplies[node] < 0)
        nodes[node, _PARENT], nodes[node, _DEPTH], nodes[node, _STAMP] = _TERMINAL, 1, 0
        _push(active, node)
    while active[-2] != _NONE:
        node = _pop(active)
        while True:  # staying with one node keeps the work close in memory
            bridge = _grow(network, node)
            if bridge == _NONE:
                break
            _augment(network, bridge)
            time += 1
            while orphans[-2] != _NONE:
                _adopt(network, _pop(orphans), time)


@inline
def _grow(network: Network, node: int) -> int:
    """Take in free neighbours, until an arc from the source's tree to the sink's is found."""
    _, capacities, arcs, nodes = network
    side, arc = nodes[node, _SIDE], nodes[node, _FIRST]
    while arc != _NONE and side != _FREE:
        other = arcs[arc, _HEAD]
        if capacities[_with_flow(arc, side)] > 0:
            if nodes[other, _SIDE] == -side:
                return _with_flow(arc, side)
            if nodes[other, _SIDE] == _FREE:
                _hang(nodes, other, arc ^ 1, node)
                _push(nodes[:, _ACTIVE], other)
            elif (
                nodes[other, _STAMP] <= nodes[node, _STAMP]
                and nodes[other, _DEPTH] > nodes[node, _DEPTH]
            ):
                _hang(nodes, other, arc ^ 1, node)  # a shorter way to the terminal
        arc = arcs[arc, _NEXT]
    return _NONE


@inline
def _augment(network: Network, bridge: int) -> None:
    """Fill the path through this arc. A node whose arc to its parent is full is an orphan."""
    supplies, capacities, arcs, nodes = network
    amount, ends = capacities[bridge], (arcs[bridge ^ 1, _HEAD], arcs[bridge, _HEAD])
    for end in ends:
        node, side = end, nodes[end, _SIDE]
        while nodes[node, _PARENT] != _TERMINAL:
            amount = min(amount, capacities[_with_flow(nodes[node, _PARENT] ^ 1, side)])
            node = arcs[nodes[node, _PARENT], _HEAD]
        amount = min(amount, side * supplies[node])
    _send(capacities, bridge, amount)
    for end in ends:
        node, side = end, nodes[end, _SIDE]
        while nodes[node, _PARENT] != _TERMINAL:
            arc = nodes[node, _PARENT]
            if not _send(capacities, _with_flow(arc ^ 1, side), amount) > 0:
                _orphan(nodes, node)
            node = arcs[arc, _HEAD]
        supplies[node] -= side * amount
        if not side * supplies[node] > 0:
            _orphan(nodes, node)


@inline
def _adopt(network: Network, node: int, time: int) -> None:
    """Give an orphan the parent that is nearest to the terminal, or else set it free."""
    _, capacities, arcs, nodes = network
    side, arc, least = nodes[node, _SIDE], nodes[node, _FIRST], _FAR
    nearest = arc
    while arc != _NONE:
        other = arcs[arc, _HEAD]
        if nodes[other, _SIDE] == side and capacities[_with_flow(arc ^ 1, side)] > 0:
            depth = _depth(arcs, nodes, other, time)
            if depth < least:
                nearest, least = arc, depth
        arc = arcs[arc, _NEXT]
    if least < _FAR:
        _hang(nodes, node, nearest, arcs[nearest, _HEAD])
        return
    nodes[node, _SIDE], arc = _FREE, nodes[node, _FIRST]
    while arc != _NONE:
        other = arcs[arc, _HEAD]
        if nodes[other, _SIDE] == side:
            if capacities[_with_flow(arc ^ 1, side)] > 0:
                _push(nodes[:, _ACTIVE], other)
            if nodes[other, _PARENT] == arc ^ 1:
                _orphan(nodes, other)
        arc = arcs[arc, _NEXT]


@inline
def _depth(arcs: Ints, nodes: Ints, start: int, time: int) -> int:
    """`_FAR` below an orphan. The path is stamped, so that later walks can stop on it."""
    node, steps = start, 0
    while nodes[node, _STAMP] != time and nodes[node, _PARENT] != _TERMINAL:
        if nodes[node, _PARENT] == _NONE:
            return _FAR
        node, steps = arcs[nodes[node, _PARENT], _HEAD], steps + 1
    depth, node = steps + nodes[node, _DEPTH], start
    for step in range(steps):
        nodes[node, _STAMP], nodes[node, _DEPTH] = time, depth - step
        node = arcs[nodes[node, _PARENT], _HEAD]
    nodes[node, _STAMP] = time
    return int(depth)


@inline
def _hang(nodes: Ints, node: int, arc: int, parent: int) -> None:
    nodes[node, _PARENT], nodes[node, _SIDE] = arc, nodes[parent, _SIDE]
    nodes[node, _STAMP], nodes[node, _DEPTH] = nodes[parent, _STAMP], nodes[parent, _DEPTH] + 1


@inline
def _orphan(nodes: Ints, node: int) -> None:
    nodes[node, _PARENT] = _NONE
    _push(nodes[:, _ORPHANS], node)


@inline
def _send(capacities: Floats, arc: int, amount: float) -> float:
    """Return the capacity that is left."""
    capacities[arc ^ 1] += amount
    capacities[arc] -= amount
    return float(capacities[arc])


@inline
def _with_flow(arc: int, side: int) -> int:
    """Of an arc from a parent to its child and the reverse, the one that carries the flow."""
    return arc ^ int(side == _SINK)


@inline
def _push(queue: Ints, node: int) -> None:
    """Unless it is there already."""
    if queue[node] == _NONE:
        queue[-2 if queue[-2] == _NONE else queue[-1]] = node
        queue[node] = queue[-1] = node


@inline
def _pop(queue: Ints) -> int:
    node = queue[-2]
    queue[-2] = _NONE if queue[node] == node else queue[node]
    queue[node] = _NONE
    return int(node)
