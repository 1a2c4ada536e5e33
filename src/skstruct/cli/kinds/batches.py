"""Reading a file of sentences a part at a time."""

from collections.abc import Iterable, Iterator

from skstruct.formats.sentences import Sentence

_BATCH_LINES = 20_000


def sentence_batches(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    batch: list[Sentence] = []
    for sentence in sentences:
        if batch and sentence.first_line - batch[0].first_line >= _BATCH_LINES:
            yield batch
            batch = []
        batch.append(sentence)
    if batch:
        yield batch
