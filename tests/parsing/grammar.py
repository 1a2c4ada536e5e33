"""A small language with a known grammar, and what makes a tree."""

import random

import networkx as nx
from hypothesis import strategies as st

from skstruct.formats import Arc, Word

_NOUNS = ["dog", "cat", "bird", "child", "fox", "baker", "king", "owl", "pilot", "goat", "poet"]
_ADJECTIVES = ["old", "red", "small", "wise", "brave"]
_VERBS = ["sees", "likes", "follows", "greets", "hears"]


def treebank(n, seed=0):
    """Subjects and objects come in any order, so only their case tells them apart."""
    rng = random.Random(seed)
    X, y = zip(*(_sentence(rng) for _ in range(n)), strict=True)
    return list(X), list(y)


def _sentence(rng):
    """Each item is a word, a name for it, the name of its head, and its relation."""
    phrases = [
        _noun_phrase(rng, "nsubj", "Case=Nom", ""),
        _noun_phrase(rng, rng.choice(["obj"] * 3 + ["obj:lvc"]), "Case=Acc", "em"),
        [(Word(rng.choice(_VERBS), "VERB", "VerbForm=Fin"), "verb", None, "root")],
    ]
    rng.shuffle(phrases)
    items = [item for phrase in phrases for item in phrase]
    items.append((Word(".", "PUNCT"), "stop", "verb", "punct"))
    numbers = {item[1]: number for number, item in enumerate(items, 1)} | {None: 0}
    return [item[0] for item in items], [Arc(numbers[item[2]], item[3]) for item in items]


def _noun_phrase(rng, relation, case, ending):
    modifiers = [(Word("the", "DET"), "det")] * rng.randrange(2)
    modifiers += [(Word(form, "ADJ"), "amod") for form in rng.sample(_ADJECTIVES, rng.randrange(3))]
    noun = Word(rng.choice(_NOUNS) + ending, "NOUN", case)
    return [(word, "", case, name) for word, name in modifiers] + [(noun, case, "verb", relation)]


def forms(X):
    return [[word.form for word in words] for words in X]


def heads_of(tree):
    return [head for head, _ in tree]


def is_tree(heads):
    """Whether the heads of words 1, 2, ... form a tree with one word under the root."""
    graph = nx.DiGraph((head, word) for word, head in enumerate(heads, 1))
    return nx.is_arborescence(graph) and len(graph) == len(heads) + 1 and heads.count(0) == 1


@st.composite
def random_heads(draw, n):
    order = draw(st.permutations(range(1, n + 1)))
    heads = {word: draw(st.sampled_from(order[:i] or [0])) for i, word in enumerate(order)}
    return [heads[word] for word in range(1, n + 1)]


def conllu(X, y):
    return "".join(
        f"# sent_id = {number}\n# text = {' '.join(word.form for word in words)}\n"
        + "".join(
            f"{i}\t{word.form}\t_\t{word.upos or '_'}\t_\t{word.feats or '_'}"
            f"\t{head}\t{relation}\t_\t_\n"
            for i, (word, (head, relation)) in enumerate(zip(words, tree, strict=True), 1)
        )
        + "\n"
        for number, (words, tree) in enumerate(zip(X, y, strict=True), 1)
    )


TRAIN, DEV, TEST = treebank(60), treebank(30, seed=1), treebank(30, seed=2)
