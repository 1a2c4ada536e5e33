"""What taggers and span taggers share: the layout of a file of sentences."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skstruct.cli.adapters.files import Examples, FileAdapter
from skstruct.formats.columns import ColumnFile, CsvColumnFile
from skstruct.formats.crfsuite_text import CrfsuiteFile
from skstruct.formats.errors import quoted, warn
from skstruct.formats.json_tags import JsonFile
from skstruct.formats.sentences import Columns, Sentence, SentenceFile
from skstruct.formats.tag_checks import without_prefix
from skstruct.validation.checks import require
from skstruct.wording import counted

BATCH_SIZE = 20_000  # tokens or characters
_REMEMBERED_FORMATS = {CrfsuiteFile: "crfsuite", CsvColumnFile: "csv", JsonFile: "jsonl"}


class Layout(NamedTuple):
    """Of the training file. The fields that are named after flags are as those gave them."""

    column: str | None = None
    width: int | None = None  # of a column file; other formats have `None`
    format: str | None = None  # CRFsuite's, CSV and JSON Lines also if they were detected
    unknown: str | None = None
    token_column: str | None = None
    sentence_column: str | None = None
    scheme: str | None = None
    style: list[str] | None = None  # how its JSON held spans


@dataclass(kw_only=True)
class SentenceAdapter(FileAdapter):
    format: str | None = None
    column: str | None = None
    token_column: str | None = None
    sentence_column: str | None = None
    scheme: str | None = None
    unknown: str | None = None
    _layout: Layout = field(default=Layout(), init=False)

    @property
    def _flags(self) -> Columns:
        return Columns(self.column, self.token_column, self.sentence_column)

    @property
    def _scheme(self) -> str | None:
        return self.scheme or self._layout.scheme

    def _remember(self, file: SentenceFile) -> None:
        """Take the layout of the training file."""
        format = _REMEMBERED_FORMATS.get(type(file), self.format)
        column = self.column or (file.default_key() if isinstance(file, JsonFile) else None)
        self._layout = Layout(
            column, _width(file), format, self.unknown, *self._flags[1:], self.scheme
        )

    def _select(self, file: SentenceFile) -> str | None:
        """Lay the file out by the flags, or else as in training. Returns its column of tags."""
        columns, trained = self._flags, self._layout
        is_alike = (_width(file) is None) == (trained.width is None)
        is_alike &= isinstance(file, JsonFile) == (trained.format == "jsonl")
        if is_alike and columns.token is None and columns.sentence is None:
            tags = columns.tags or trained.column
            columns = Columns(tags, trained.token_column, trained.sentence_column)
        if isinstance(file, ColumnFile):
            file.is_stated = "columns" in (self.format, trained.format)
        file.select(columns)
        return columns.tags

    def _index_to_fill(self, file: SentenceFile, column: str | None) -> int:
        if isinstance(file, ColumnFile):
            if column is not None and not column.isdecimal():
                file.new_heading = column
            is_absent = column is not None and file.lacks_heading(column)
            # If the file lacks only the tags, its last column must be kept.
            if is_absent or (column is None and file.width + 1 == self._layout.width):
                return file.width
        return file.column_index(column)

    def _render(self, file: SentenceFile, sentence: Sentence, index: int, tags: list[Any]) -> str:
        written = [without_prefix(str(tag)) for tag in tags] if self._scheme == "io" else tags
        return file.render(sentence, index, written)

    def _warn_if_replacing_words(
        self, file: SentenceFile, batch: list[Sentence], index: int, known: list[str]
    ) -> None:
        """Text with a sentence on each line can be mistaken for columns."""
        old = {cell for each in batch for row in each.rows for cell in row[index : index + 1]}
        words = sorted(cell for cell in old if any(map(str.isalpha, cell)))
        is_foreign = set(map(without_prefix, old)).isdisjoint(map(without_prefix, known))
        if isinstance(file, ColumnFile) and self.column is None and words and is_foreign:
            cause = f"column {index + 1} is replaced, but holds no known tag (it has {words[0]!r})"
            warn(file.path, f"{cause}; is there one token a line? For raw text, give --text")

    def describe(self, examples: Examples) -> str:
        X, y = examples
        has_strings = isinstance(X[0], str)
        size = counted(sum(map(len, X)), "character" if has_strings else "token")
        pairs = [pair for own in map(self._labelled, X, y) for pair in own]
        n_labels = len({label for _, label in pairs})
        counts = f"{counted(len(y), 'example')}, {size} and {counted(n_labels, 'label')}"
        if not pairs:
            return counts
        (item, label), noun = pairs[0], "token" if self._OUTPUT_KEY == "tags" else "span"
        item = item if isinstance(item, str) else " ".join(item)  # CRFsuite's attributes
        return f"{counts}; the first {noun} is {quoted(item)}, with the label {quoted(label)}"

    @abstractmethod
    def _labelled(self, x: Any, y: Any) -> Iterator[tuple[Any, str]]:
        """Each token or span of an example that has a label, and that label."""

    def _layout_summary(self) -> dict[str, object]:
        names = {"unknown": "unknown tag", "scheme": "scheme"}
        names |= {"token_column": "token column", "sentence_column": "sentence column"}
        fields = self._layout._asdict()
        return {shown: fields[name] for name, shown in names.items() if fields[name]}

    def _set_layout(self, saved: Any) -> None:
        self._layout = layout = Layout(**saved or {})
        names = layout._replace(width=None, style=None)
        require(all(isinstance(name, str | None) for name in names), "a name is not text")
        is_style = isinstance(layout.style, list) and list(map(type, layout.style)) == [str] * 3
        require(layout.style is None or is_style, "the style of spans is not known")


def _width(file: SentenceFile) -> int | None:
    return file.width if isinstance(file, ColumnFile) else None
