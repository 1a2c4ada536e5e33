"""The feature templates that a new parser starts with. A saved model holds its own copy.

h is the head and d the dependent; x and z are the other words of a part, in the order that
`inference.tree` gives them. `properties` defines what follows a dot, and `syntax` the other terms.
"""


def _each(templates: str, *endings: str) -> list[str]:
    """Templates, split at commas, each with each ending."""
    return [
        f"{text.strip()} {ending}".strip() for text in templates.split(",") for ending in endings
    ]


PRUNER = {
    "arc": [
        *_each("h.fine d.fine, h.key d.key, h.lemma d.tag, h.tag d.lemma", "dir near"),
        *_each(
            "h.tag d.tag", "dir dist", "dir like-h like-d", "dir verbs puncts", "dir conjs same"
        ),
        *_each("h.lemma, h.xtag d.xtag, h.lemma d.lemma, h.tag d.feats, h.feats d.tag", "dir"),
        *_each(
            """h.key-1, h.key+1, d.key-1, d.key+1, h.before, d.before, d.after,
            h.tag+1 d.tag-1, h.tag-1 d.tag-1, h.tag+1 d.tag+1, h.tag-1 d.tag+1""",
            "h.tag d.tag dir",
        ),
        *_each("h.tag d.key d.tag+1, h.tag d.key d.tag-1", "dir near like-h"),
    ],
    "each tag between": ["h.tag d.tag dir"],
}

_ARCS = {
    "arc": [
        *_each(
            """h.lemma, h.fine, d.lemma, d.fine, h.tag d.tag, h.fine d.fine, h.xtag d.xtag,
            h.key d.key, h.lemma d.fine, h.fine d.lemma, h.lemma d.lemma""",
            "dir",
            "dir dist",
        ),
        *_each(
            """h.word, d.word, h.word d.tag, h.tag d.word, h.word d.word, h.lemma d.key,
            h.key d.lemma, h.feats d.tag, h.tag d.feats, h.feats d.feats, h.suffix h.tag d.fine,
            h.fine d.suffix d.tag, h.lemma d.before d.tag, h.lemma d.after d.tag,
            h.tag d.lemma d.before""",
            "dir",
        ),
        *_each("h.lemma d.fine, h.lemma d.lemma, h.fine d.fine same, h.tag d.tag same", ""),
        *_each(
            """h.tag+1 d.tag-1, h.tag-1 d.tag-1, h.tag+1 d.tag+1, h.tag-1 d.tag+1,
            h.tag-1, h.tag+1, d.tag-1, d.tag+1""",
            "h.tag d.tag dir near",
        ),
        *_each(
            """h.key-1, h.key+1, d.key-1, d.key+1, h.before, h.after, d.before, d.after,
            h.before d.before, h.tag-1 h.tag-2, h.tag+1 h.tag+2, d.tag-1 d.tag-2, d.tag+1 d.tag+2,
            h.lemma-1, h.lemma+1, d.lemma-1, d.lemma+1""",
            "h.tag d.key dir",
        ),
        *_each(
            "verbs, puncts, conjs, like-h, like-d, like-h like-d, verbs puncts conjs, same conjs",
            "h.tag d.tag dir",
        ),
    ],
    "each tag between": ["h.tag d.tag dir"],
    "each head feature": ["h.tag d.fine dir"],
    "each dependent feature": ["h.fine d.tag dir"],
    "each pair of features": ["h.tag d.tag"],
}

_SECOND_ORDER = {
    "siblings": [
        *_each("h.tag d.tag x.tag", "dir", "dir x-near", "dir near"),
        *_each(
            """d.tag x.tag, d.key x.key, d.lemma x.tag, d.tag x.lemma, h.fine d.fine x.fine,
            h.tag d.key x.key, h.xtag d.xtag x.xtag, h.lemma d.tag x.tag, h.tag d.lemma x.tag,
            h.tag d.tag x.lemma, h.lemma d.key x.key, h.tag d.tag x.tag d.before,
            h.feats d.tag x.tag""",
            "dir",
        ),
    ],
    "grandparent": [
        *_each("x.tag h.tag d.key", "dir x-side x-order", "dir x-side x-near"),
        *_each(
            """x.tag h.tag d.tag, x.fine h.fine d.fine, x.key h.key d.key, x.xtag h.xtag d.xtag,
            x.tag d.tag, x.tag d.lemma, x.lemma d.key, x.lemma h.tag d.tag, x.tag h.lemma d.key,
            x.tag h.tag d.lemma, x.lemma h.lemma d.key, x.fine h.xtag d.key, x.lemma d.lemma,
            x.tag h.tag d.key x.before""",
            "dir x-side",
        ),
    ],
}

_THIRD_ORDER = {
    "grand-siblings": _each(
        """z.tag h.tag d.tag x.tag, z.tag h.tag d.key x.key, z.fine h.fine d.tag x.tag,
        z.lemma h.tag d.key x.tag, z.tag h.lemma d.tag x.tag, z.tag h.tag d.tag x.key x.tag-1""",
        "dir z-side",
    ),
    "three siblings": _each("h.tag d.tag x.tag z.tag, h.tag d.key x.key z.key", "dir"),
    "any siblings": _each(
        """h.tag d.tag x.tag, h.fine d.key x.key, h.lemma d.fine x.fine, h.tag d.lemma x.tag,
        h.tag d.tag x.lemma, h.tag d.tag d.before x.tag x.before""",
        "dir x-side",
    ),
    "next heads": _each(
        "d.tag x.tag, d.key x.key, d.tag x.tag h.tag z.tag, d.key x.tag h.tag, d.tag x.key z.tag",
        "dir z-side z-order",
    ),
    "crossing": ["", "d.tag h.tag dir", "x.tag z.tag z-order", "d.key", "x.key"],
    "valency": [*_each("h.tag, h.fine, h.lemma", "x-side", "z-side"), "h.fine x-side z-side"],
}

_PRUNED = {"arc": [*_ARCS["arc"], *_each("doubt", "", "d.tag", "h.tag d.tag dir")]}

HEADS = {
    1: _ARCS,
    2: _ARCS | _PRUNED | _SECOND_ORDER,
    3: _ARCS | _PRUNED | _SECOND_ORDER | _THIRD_ORDER,
}

# Here x is the head's head, a sibling, or a child of the dependent.
RELATIONS = {
    "arc": [
        *_each("d.word, d.lemma, d.feats, d.xtag, d.suffix d.tag, h.lemma, h.fine", ""),
        *_each(
            """d.fine, h.tag d.tag, h.fine d.fine, h.xtag d.xtag, h.key d.key, h.lemma d.fine,
            h.tag d.lemma, h.lemma d.lemma, h.feats d.tag, h.suffix h.tag d.fine""",
            "dir",
        ),
        *_each("h.tag d.key, h.tag d.lemma", "dir near"),
        *_each("h.tag d.fine", "dir dist", "dir puncts conjs", "dir same", "dir like-d verbs"),
        *_each(
            "d.key-1, d.key+1, d.tag-1 d.tag+1, h.key-1, h.key+1, d.before, d.after, d.lemma-1",
            "h.tag d.tag dir",
        ),
    ],
    "each head feature": ["h.tag d.fine dir"],
    "each dependent feature": ["h.tag d.tag dir"],
    "grandparent": _each(
        "x.tag h.tag d.tag dir x-side, x.lemma h.tag d.key, x.tag h.fine d.key", ""
    ),
    "each sibling": _each("x.key h.tag d.fine dir x-side x-order, x.lemma h.tag d.tag dir", ""),
    "each child": _each(
        "x.key h.tag d.tag dir x-order, x.lemma d.tag, x.key h.lemma, x.tag d.lemma, x.fine d.fine",
        "",
    ),
}
