"""A small model of each kind. When the format's version rises, save them by running this
file with `tests` on `PYTHONPATH`.
"""

import json
from pathlib import Path

import numpy as np
from structures.mine import CompiledRankings, Hyphenations

from skstruct import GraphLabeler, Matcher, MultiLabel, Parser, StructuredModel, Tagger
from skstruct.compat import CRF
from skstruct.constraints import Forbid
from skstruct.formats.model_file import FORMAT_VERSION
from skstruct.structures import DAGs

FOLDER = Path(__file__).parent

TOKENS = [["The", "dogs", "bark"], ["Cats", "sleep"], ["The", "cats", "chase", "42", "dogs"]] * 2
TAGS = [["DET", "NOUN", "VERB"], ["NOUN", "VERB"], ["DET", "NOUN", "VERB", "NUM", "NOUN"]] * 2
HEADS = [[2, 3, 0], [2, 0], [2, 3, 0, 5, 3]] * 2
TREES = [
    [(head, f"to-{tag}" if head else "root") for head, tag in zip(*pair, strict=True)]
    for pair in zip(HEADS, TAGS, strict=True)
]
WORDS = [
    [{"form": form, "upos": tag, "lemma": form[:3], "feats": "Case=Nom|K=V"} for form, tag in pairs]
    for pairs in map(zip, TOKENS, TAGS)
]
ITEMS = [[{"word": token, "length": len(token)} for token in tokens] for tokens in TOKENS]
BOTH = [list(zip(*pair, strict=True)) for pair in zip(TOKENS, ITEMS, strict=True)]
ROWS = np.sin(np.arange(60).reshape(20, 3) ** 2)
GRAPHS = [
    (np.sin(np.arange(18) * k).reshape(3, 3, 2), np.cos(np.arange(81) * k).reshape(9, 9, 1))
    for k in range(1, 5)
]
ORDERS = [ROWS[k : k + 3, None] - ROWS[k : k + 3] for k in (0, 3, 6)], [[0, 2, 1]] * 3
PATH = [(0, 1), (1, 2), (0, 2)]
NODES = [(ROWS[k : k + 3], PATH, -ROWS[k : k + 3, :1]) for k in range(0, 18, 3)]
PAIRS = [(edges, np.eye(3, k=1), np.eye(3, k=-1)) for edges, _ in GRAPHS]


def n_nouns(x, y):
    return y.count("NOUN")


# What must be passed to `load`, by the name of the case.
OWN_CODE = {
    "plain": {"structure": Hyphenations()},
    "compiled": {"structure": CompiledRankings()},
    "judged": {"output_features": n_nouns},
}

# For each name: the model, its training data, and the inputs to predict.
CASES = {
    "tagger": (Tagger(), (BOTH, TAGS), [BOTH[2][::-1], [("Unseen", {"length": 6})]]),
    "multilabel": (MultiLabel(), (ROWS, ROWS > 0), -ROWS[:3]),
    "structured": (StructuredModel(DAGs()), (GRAPHS, [np.eye(3, k=1)] * 4), GRAPHS[:2]),
    "parser": (Parser(), (WORDS, TREES), [WORDS[2] + WORDS[1], TOKENS[1] + TOKENS[0]]),
    "crf": (CRF(c2=0.1), (ITEMS, TAGS), [ITEMS[2][::-1]]),
    "graphs": (GraphLabeler(), (NODES, [["a", "b", "a"], ["b", "b", "c"]] * 3), NODES[:2]),
    "matcher": (Matcher(), (PAIRS, [[2, 1, 0]] * 4), PAIRS[:2]),
    "constrained": (
        Tagger(constraints=["contiguous", Forbid(last=["DET"])]),
        (TOKENS[:2], TAGS[:2]),
        [TOKENS[0][::-1]],
    ),
    "judged": (Tagger(output_features=n_nouns), (TOKENS, TAGS), [TOKENS[0][::-1]]),
    "plain": (StructuredModel(Hyphenations()), (["nata", "anna"], [{2}, {1}]), ["tana"]),
    "compiled": (StructuredModel(CompiledRankings()), ORDERS, ORDERS[0][:2]),
}


def behaviour(model, X):
    """Predictions, and numbers that any change to the features or the weights would move."""
    if isinstance(model, CRF):
        numbers = [p for items in model.predict_marginals(X) for i in items for p in i.values()]
    else:
        numbers = [score for found in model.predict_top_k(X, 1) for _, score in found]
    return [
        sorted(y) if isinstance(y, set) else np.asarray(y).tolist() for y in model.predict(X)
    ], numbers


if __name__ == "__main__":
    folder = FOLDER / f"format-{FORMAT_VERSION}"
    folder.mkdir()
    expected = {}
    for name, (model, data, X) in CASES.items():
        model.fit(*data).save(folder / f"{name}.model")
        expected[name] = behaviour(model, X)
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
