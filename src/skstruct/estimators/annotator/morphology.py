"""Choosing XPOS and features, given UPOS and the tree. Saved models depend on the attributes.

Each UPOS has its own tagger, so that a word is scored only for the labels that it can have.
"""

from collections import defaultdict
from collections.abc import Iterator

from skstruct.estimators.tagger.fitted import FittedTagger
from skstruct.estimators.tagger.words import shape_of
from skstruct.formats.treebank import Arc, Word

Parsed = list[tuple[list[Word], list[Arc]]]

_EDGE = Word("")


def training_examples(sentences: Parsed) -> dict[str, tuple[list[object], list[list[str]]]]:
    """By UPOS, the `X` and `y` of its tagger. Each word is a sequence of its own."""
    labels = defaultdict(list)
    for words, _ in sentences:
        for word in words:
            labels[word.upos].append([f"{word.xpos}\t{word.feats}"])
    return {upos: (X, labels[upos]) for upos, X in _inputs(sentences).items()}


def with_morphology(taggers: dict[str, FittedTagger], sentences: Parsed) -> list[list[Word]]:
    labels = {upos: iter(taggers[upos].predict(X)) for upos, X in _inputs(sentences).items()}

    def completed(word: Word) -> Word:
        xpos, _, feats = next(labels[word.upos])[0].partition("\t")
        return Word(word.form, word.upos, feats, "", xpos)

    return [list(map(completed, words)) for words, _ in sentences]


def _inputs(sentences: Parsed) -> dict[str, list[object]]:
    inputs: dict[str, list[object]] = defaultdict(list)
    for words, arcs in sentences:
        for word, attributes in zip(words, _attributes(words, arcs), strict=True):
            inputs[word.upos].append([attributes])
    return inputs


def _attributes(words: list[Word], arcs: list[Arc]) -> Iterator[list[str]]:
    """Lists are padded at both ends, so that they count as heads do."""
    padded = [_EDGE, *words, _EDGE]
    forms, tags = [word.form.lower() for word in padded], [word.upos for word in padded]
    dependents: list[list[str]] = [[] for _ in padded]
    subjects = [0] * len(padded)
    for place, (head, relation) in enumerate(arcs, 1):
        dependents[head] += f"dependent {relation}", f"dependent {relation} {forms[place][-4:]}"
        if "subj" in relation:
            subjects[head] = place
    for place, (head, relation) in enumerate(arcs, 1):
        form, subject = forms[place], subjects[place] or subjects[head]
        yield [
            f"form {form}",
            f"shape {shape_of(padded[place].form)}",
            *[f"suffix {form[-length:]}" for length in range(1, min(len(form), 6) + 1)],
            *[f"prefix {form[:length]}" for length in (1, 3)],
            f"previous {forms[place - 1]}",
            f"next {forms[place + 1]}",
            f"previous tag {tags[place - 1]}",
            f"next tag {tags[place + 1]}",
            f"relation {relation}",
            f"relation and ending {relation} {form[-2:]}",
            f"head {tags[head]} {forms[head][-3:]}",
            f"subject {forms[subject]}",
            f"subject's ending {tags[subject]} {forms[subject][-1:]}",
            *dependents[place],
        ]
