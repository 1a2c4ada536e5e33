"""Sentences and dependency trees, in the forms that a parser takes."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain
from numbers import Integral
from typing import Any

from skstruct.compiled.arrays import Ints
from skstruct.formats.conllu import UNSPECIFIED
from skstruct.formats.treebank import MAX_WORDS, Arc, Word
from skstruct.validation.checks import as_examples, check_same_count, describe, require
from skstruct.validation.partial import has_open, is_open, named_by
from skstruct.validation.trees import NO_PARENT, tree_fault
from skstruct.wording import counted

_NEAR_MISSES = {"pos", "tag", "upostag", "POS", "UPOS"}


def read_sentences(X: Any) -> list[list[Word]]:
    return [read_sentence(x, f"example {index}") for index, x in enumerate(as_examples(X, "X"))]


def read_sentence(x: Any, name: str) -> list[Word]:
    """A word is its form alone, a pair (form, upos), a `Word`, or a dict with its fields."""
    require(not isinstance(x, Word), f"{name} is one word, but must be a list of words")
    items = _as_list(x, f"{name} must be a list of words")
    if len(items) > MAX_WORDS:
        raise ValueError(f"{name} has {len(items):,} words, past the limit of {MAX_WORDS:,}")
    types = set(map(type, items))
    if types == {str}:
        return list(map(Word, items))
    if types == {Word} and _need_no_change(items):
        return items
    return [_as_word(item, f"{name}, word {place}") for place, item in enumerate(items, start=1)]


def read_trees(y: Any, lengths: Ints) -> list[list[Arc]]:
    trees = as_examples(y, "y")
    check_same_count(len(lengths), len(trees))
    return [read_tree(tree, lengths[index], f"example {index}") for index, tree in enumerate(trees)]


def read_tree(tree: Any, length: int, name: str) -> list[Arc]:
    pairs = _as_list(tree, f"{name}: y must hold a (head, relation) pair for each word")
    require(
        len(pairs) == length,
        f"{name} has {counted(length, 'word')} but {counted(len(pairs), 'arc')}",
    )
    arcs = [_read_arc(pair, length, name, word) for word, pair in enumerate(pairs, start=1)]
    heads = NO_PARENT, *(arc.head for arc in arcs)
    if not has_open([heads]) and (fault := tree_fault(heads, root="single", noun="word")):
        raise ValueError(f"{name} is not a tree: {fault.cause}")
    return arcs


def _read_arc(pair: Any, length: int, name: str, word: int) -> Arc:
    """The head may be open and the relation `None`. `None` alone stands for both."""
    pair = (None, None) if pair is None else pair
    if isinstance(pair, dict) and pair.keys() >= {"head", "relation"}:  # as Arrow holds arcs
        pair = pair["head"], pair["relation"]
    if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[1], str | None)):
        raise ValueError(f"{name}, word {word}: expected (head, relation), not {describe(pair)}")
    head, relation = pair
    for each in named_by(head):
        if not isinstance(each, int | Integral) or not 0 <= int(each) <= length:
            raise ValueError(f"{name}, word {word}: the head {each!r} is not 0 to {length}")
    if type(head) is set and not head:
        raise ValueError(f"{name}, word {word}: the set of candidates is empty")
    return Arc(head if is_open(head) else int(head), relation and str(relation))


def is_whole(arc: Arc) -> bool:
    return not (is_open(arc.head) or is_open(arc.relation))


def _as_list(values: Any, fault: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise ValueError(f"{fault}, not {describe(values)}")
    return list(values)


def _need_no_change(words: list[Word]) -> bool:
    fields = list(chain.from_iterable(words))
    return set(map(type, fields)) == {str} and UNSPECIFIED not in fields


def _as_word(item: Any, name: str) -> Word:
    if isinstance(item, Mapping):
        for key in _NEAR_MISSES.intersection(() if "upos" in item else item):
            raise ValueError(f"{name} has the key {key!r}, but a tag goes under 'upos'")
        fields = [item.get(field) for field in Word._fields]
    elif isinstance(item, Word):
        fields = list(item)
    else:
        fault = f"{name} must be text, a pair (form, upos), a Word or a dict"
        fields = [item] if isinstance(item, str) else _as_list(item, fault)
        require(len(fields) in (1, 2), f"{fault}, not {describe(item)}")
    for place, (field, value) in enumerate(zip(Word._fields, fields, strict=False)):
        if field == "feats" and isinstance(value, Mapping):
            fields[place] = "|".join(f"{key}={value[key]}" for key in value)
        elif place and (value is None or (isinstance(value, str) and value == UNSPECIFIED)):
            fields[place] = ""
        elif not isinstance(value, str):
            raise ValueError(f"{name}: {field} must be text, not {describe(value)}")
    return Word(*map(str, fields))
