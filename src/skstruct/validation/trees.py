"""Whether a list of parents is a tree. Files, parsers and structures are all checked here."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

NO_PARENT = -1


class TreeFault(NamedTuple):
    node: int  # the first at which the fault shows
    cause: str


def tree_fault(
    parents: Sequence[Any], *, root: str = "any", noun: str = "node"
) -> TreeFault | None:
    """The first reason why `parents` is not a tree, if there is one.

    parents
        Each node's parent, or `NO_PARENT`. For a sentence, `(NO_PARENT, *heads)`.
    root
        "any"; "fixed", for node 0; or "single", for node 0 with at most one child.
    noun
        "node", or "word" to speak of words and heads.
    """
    is_sentence, last = noun == "word", len(parents) - 1
    roots, others = range(NO_PARENT, last + 1), range(0 if is_sentence else NO_PARENT, last + 1)
    for node, parent in enumerate(parents):
        is_number = type(parent) is int or isinstance(parent, Real)  # the first test is much faster
        if not (is_number and parent in (others if node else roots)):
            if is_sentence:
                return TreeFault(node, f"word {node}: the head {parent!r} is not 0 to {last}")
            return TreeFault(node, f"the parent of node {node} is {parent!r}, which is no node")
    parents = list(map(int, parents))
    if (looped := _first_on_cycle(parents)) is not None:
        if is_sentence:
            return TreeFault(looped, f"the heads form a cycle through word {looped}")
        return TreeFault(looped, f"node {looped} is on a cycle")
    if (n_roots := parents.count(NO_PARENT)) > 1:
        return TreeFault(_second(parents, NO_PARENT), f"it has {n_roots} roots")
    if root != "any" and parents[0] != NO_PARENT:
        return TreeFault(0, "the root must be node 0")
    if root == "single" and (n_children := parents.count(0)) > 1:
        if is_sentence:
            return TreeFault(_second(parents, 0), f"{n_children} words have the head 0")
        return TreeFault(_second(parents, 0), "the root must have just one child")
    return None


def check_tree(parents: Sequence[Any], name: str, *, root: str = "any", noun: str = "node") -> None:
    """Raise a `ValueError` that begins with `name`, if `tree_fault` finds a fault."""
    if fault := tree_fault(parents, root=root, noun=noun):
        raise ValueError(f"{name} is not a tree: {fault.cause}")


def _first_on_cycle(parents: list[int]) -> int | None:
    reached_from = [-1] * len(parents)
    for start in range(len(parents)):
        node = start
        while node != NO_PARENT and reached_from[node] < 0:
            reached_from[node] = start
            node = parents[node]
        if node != NO_PARENT and reached_from[node] == start:
            return node
    return None


def _second(parents: list[int], parent: int) -> int:
    return parents.index(parent, parents.index(parent) + 1)
