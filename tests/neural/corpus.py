"""Small data that a tiny encoder can learn: nouns are of the letters a to h, verbs of s to z."""

import numpy as np

from skstruct import MultiLabel, Parser, Tagger

MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"


def word(random, letters):
    return "".join(random.choice(list(letters), random.randint(2, 5)))


def sentences(n, seed):
    """Words, tags and trees. Each noun hangs from the one verb."""
    random, rows = np.random.RandomState(seed), []
    for _ in range(n):
        length = random.randint(2, 7)
        verb = random.randint(length)
        words = [word(random, "stuvwxyz" if i == verb else "abcdefgh") for i in range(length)]
        tags = ["V" if i == verb else "N" for i in range(length)]
        arcs = [(verb + 1, "subj" if i < verb else "obj") for i in range(length)]
        rows.append((words, tags, [*arcs[:verb], (0, "root"), *arcs[verb + 1 :]]))
    return map(list, zip(*rows, strict=True))


def texts(n, seed):
    random = np.random.RandomState(seed)
    Y = random.randint(2, size=(n, 2))
    kinds = [[("ab", "yz")[a], ("gh", "st")[b]] * 2 for a, b in Y]
    return [" ".join(word(random, letters) * 2 for letters in own) for own in kinds], Y


def examples(kind, n, seed):
    if kind is MultiLabel:
        return texts(n, seed)
    X, tags, trees = sentences(n, seed)
    return X, tags if kind is Tagger else trees


KINDS = Tagger, Parser, MultiLabel
