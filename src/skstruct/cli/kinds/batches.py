"""Reading a file of sentences a part at a time."""

from collections.abc import Iterable, Iterator

from skstruct.formats.limits import in_batches, weight_in_lines
from skstruct.formats.sentences import Sentence

_BATCH_LINES = 20_000


def sentence_batches(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    return in_batches(sentences, _weigh, _BATCH_LINES)


def _weigh(sentence: Sentence) -> float:
    return weight_in_lines(sum(map(len, sentence.lines)), len(sentence.lines))
