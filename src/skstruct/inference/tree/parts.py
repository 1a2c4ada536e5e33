"""The parts of a dependency tree, found by attaching one word at a time to a forest.

A part is a kind and up to four words: a head, a dependent, and two more that the kind explains.
`NOBODY` stands for a word that is not there, such as the sibling beyond the outermost one.
"""

from typing import NamedTuple, Protocol

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline, outline, widened

Part = tuple[int, int, int, int]

NOBODY = -1

ARC = 0
# Order 2.
SIBLINGS = 1  # the dependent, and its neighbour towards the head on the same side
GRANDPARENT = 2  # the head's head
# Order 3.
GRAND_SIBLINGS = 3  # as `SIBLINGS`, and the head's head
THREE_SIBLINGS = 4  # as `SIBLINGS`, and the next neighbour towards the head
ANY_SIBLINGS = 5  # two dependents, the later first
NEXT_HEADS = 6  # the word before the dependent, and its head
CROSSING = 7  # an arc that crosses, as its dependent and its head; the later dependent is first
VALENCY = 8  # in place of words: the head's numbers of dependents on the left and on the right

MOST_COUNTED = 5  # on one side, by `VALENCY`


class PartVisitor(Protocol):
    def part(self, kind: int, words: Part, amount: float) -> float:
        """Take note of a part. The values returned are summed."""


_WORD_BITS = 11  # so at most 2,047 words
_WORD_MASK = (1 << _WORD_BITS) - 1
CODE_BITS = 4 + 4 * _WORD_BITS


@compiled_methods
class PartList(NamedTuple):
    """A visitor that lists the parts of one attachment, each packed into a code."""

    codes: Ints
    amounts: Floats
    length: Ints

    @staticmethod
    def create(max_words: int) -> "PartList":
        size = most_parts(max_words)
        return PartList(np.zeros(size, np.int64), np.zeros(size), np.zeros(1, np.uint64))

    def part(self, kind: int, words: Part, amount: float) -> float:
        code, place = kind, self.length[0]
        for word in words:
            code = code << _WORD_BITS | (widened(word) + 1)
        self.codes[place], self.amounts[place] = code, amount
        self.length[0] = place + np.uint64(1)
        return 0.0


def most_parts(max_words: int) -> int:
    """Of one attachment. Each other word is in at most three, as a child that also crosses."""
    return 3 * max_words + 20


@inline
def unpacked(code: int) -> tuple[int, Part]:
    """The kind and the words of a part in a `PartList`."""
    return code >> 4 * _WORD_BITS, (_word(code, 3), _word(code, 2), _word(code, 1), _word(code, 0))


@inline
def _word(code: int, place: int) -> int:
    return (code >> place * _WORD_BITS & _WORD_MASK) - 1


@compiled_methods
class Forest(NamedTuple):
    """Words with or without heads. A head's dependents are linked outwards, on each side."""

    order: int
    heads: Ints
    nearest: Ints  # (head, side), where side 1 is the right
    beyond: Ints  # the next dependent of the same head

    @staticmethod
    def create(max_words: int, order: int) -> "Forest":
        heads, beyond = np.zeros((2, max_words), np.int64)
        return Forest(order, heads, np.zeros((max_words, 2), np.int64), beyond)

    def clear(self, n: int) -> None:
        for word in range(n + 1):
            self.heads[word] = self.nearest[word, 0] = self.nearest[word, 1] = NOBODY

    def attach(self, word: int, head: int) -> None:
        _, inner, outer = self.neighbours(word, head)
        self.heads[word], self.beyond[word] = head, outer
        self._link(head, word, inner, word)

    def detach(self, word: int) -> None:
        head = int(self.heads[word])
        _, inner, _ = self.neighbours(word, head)
        self.heads[word] = NOBODY
        self._link(head, word, inner, int(self.beyond[word]))

    def _link(self, head: int, word: int, inner: int, following: int) -> None:
        if inner == NOBODY:
            self.nearest[head, int(word > head)] = following
        else:
            self.beyond[inner] = following

    def neighbours(self, word: int, head: int) -> tuple[int, int, int]:
        """The two dependents of `head` that come before `word`, going outwards, and the next."""
        second, inner, outer = NOBODY, NOBODY, int(self.nearest[head, int(word > head)])
        while outer != NOBODY and abs(outer - head) < abs(word - head):
            second, inner, outer = inner, outer, int(self.beyond[outer])
        return second, inner, outer

    def visit_attachment(self, word: int, head: int, amount: float, visitor: PartVisitor) -> float:
        """Visit the parts that attaching a headless word would make, less those it would break."""
        return _visit_attachment(self, word, head, amount, visitor)

    def _visit_siblings(self, word: int, head: int, amount: float, visitor: PartVisitor) -> float:
        second, inner, outer = self.neighbours(word, head)
        above, total = int(self.heads[head]), 0.0
        for near, far, sign in ((inner, word, 1), (word, outer, 1), (inner, outer, -1)):
            if near != NOBODY or far != NOBODY:
                total += visitor.part(SIBLINGS, (head, far, near, NOBODY), sign * amount)
                if self.order > 2 and above != NOBODY:
                    total += visitor.part(GRAND_SIBLINGS, (head, far, near, above), sign * amount)
        if self.order > 2:
            last = NOBODY if outer == NOBODY else int(self.beyond[outer])
            made = (second, inner, word, 1), (inner, word, outer, 1), (word, outer, last, 1)
            broken = (second, inner, outer, -1), (inner, outer, last, -1)
            for near, middle, far, sign in made + broken:
                if middle != NOBODY and far != NOBODY:
                    total += visitor.part(THREE_SIBLINGS, (head, far, middle, near), sign * amount)
        return total

    def _visit_below(self, word: int, head: int, amount: float, visitor: PartVisitor) -> float:
        """The parts in which `head` becomes the grandparent."""
        total = 0.0
        for side in range(2):
            near, far = NOBODY, int(self.nearest[word, side])
            while near != NOBODY or far != NOBODY:
                if self.order > 2:
                    total += visitor.part(GRAND_SIBLINGS, (word, far, near, head), amount)
                if far == NOBODY:
                    break
                total += visitor.part(GRANDPARENT, (word, far, head, NOBODY), amount)
                near, far = far, int(self.beyond[far])
        return total

    def _visit_family(self, word: int, head: int, amount: float, visitor: PartVisitor) -> float:
        total, n_left, n_right = 0.0, 0, 0
        for side in range(2):
            other = int(self.nearest[head, side])
            while other != NOBODY:
                pair = head, max(word, other), min(word, other), NOBODY
                total += visitor.part(ANY_SIBLINGS, pair, amount)
                n_left, n_right, other = n_left + 1 - side, n_right + side, int(self.beyond[other])
        for added in range(0 if n_left + n_right else 1, 2):
            left = min(n_left + added * (word < head), MOST_COUNTED)
            right = min(n_right + added * (word > head), MOST_COUNTED)
            total += visitor.part(VALENCY, (head, NOBODY, left, right), (2 * added - 1) * amount)
        return total

    def _visit_next_heads(self, word: int, head: int, amount: float, visitor: PartVisitor) -> float:
        before, after = int(self.heads[word - 1]), int(self.heads[word + 1])
        total = 0.0
        for words in ((head, word, word - 1, before), (after, word + 1, word, head)):
            if words[0] != NOBODY and words[3] != NOBODY:
                total += visitor.part(NEXT_HEADS, words, amount)
        return total

    def _visit_crossings(self, word: int, head: int, amount: float, visitor: PartVisitor) -> float:
        low, high, total = min(word, head), max(word, head), 0.0
        for inside in range(low + 1, high):
            above = int(self.heads[inside])
            if above != NOBODY and not low <= above <= high:
                total += visitor.part(CROSSING, _crossing(word, head, inside, above), amount)
            for side in range(2):
                below = int(self.nearest[inside, side])
                while below != NOBODY:
                    if not low <= below <= high:
                        total += visitor.part(
                            CROSSING, _crossing(word, head, below, inside), amount
                        )
                    below = int(self.beyond[below])
        return total


@outline
def _visit_attachment(
    forest: Forest, word: int, head: int, amount: float, visitor: PartVisitor
) -> float:
    total = visitor.part(ARC, (head, word, NOBODY, NOBODY), amount)
    total += forest._visit_siblings(word, head, amount, visitor)
    total += forest._visit_below(word, head, amount, visitor)
    if forest.heads[head] != NOBODY:
        total += visitor.part(GRANDPARENT, (head, word, int(forest.heads[head]), NOBODY), amount)
    if forest.order > 2:
        total += forest._visit_family(word, head, amount, visitor)
        total += forest._visit_next_heads(word, head, amount, visitor)
        total += forest._visit_crossings(word, head, amount, visitor)
    return total


@inline
def _crossing(word: int, head: int, other: int, other_head: int) -> Part:
    return (head, word, other, other_head) if word > other else (other_head, other, word, head)
