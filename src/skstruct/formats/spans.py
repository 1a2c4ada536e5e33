"""Texts with labelled spans, in JSON as doccano, Prodigy, spaCy and Label Studio write it."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from skstruct.formats.errors import FormatError, StrPath, quoted, warn
from skstruct.formats.json_records import json_line, prodigy_refusal, read_values, warn_of_left_out
from skstruct.formats.lines import Lines
from skstruct.metrics import Span
from skstruct.wording import counted

_SPAN_KEYS = "label", "labels", "entities", "spans", "ents", "annotations"
_FORM = "[start, stop, label], or an object with start, end and label"
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")  # two units each in UTF-16


class Style(NamedTuple):
    """How a record holds its spans."""

    key: str = "label"
    ends: str = ""  # the keys of a span's start and end. Without them, a span is a list
    label_key: str = "label"  # under "labels", the label is in a list

    def write(self, span: Span, source: Any) -> Any:
        if not self.ends:
            return [span.start, span.stop, span.label]
        label = [span.label] if self.label_key == "labels" else span.label
        ends = dict(zip(self.ends.split(), span[1:], strict=False))
        text = {"text": source[span.start : span.stop]} if isinstance(source, str) else {}
        return ends | text | {self.label_key: label}


_LABEL_STUDIO = Style("predictions", "start end", "labels")


class Record(NamedTuple):
    line: int
    value: Any  # as JSON gave it
    input: str | list[str]

    @property
    def fields(self) -> dict[str, Any]:
        """Of the record, or of the second half of spaCy's pair `[text, {"entities": ...}]`."""
        fields: dict[str, Any] = self.value[1] if isinstance(self.value, list) else self.value
        return fields

    @property
    def is_task(self) -> bool:
        """Whether it is Label Studio's, whose text is under "data"."""
        return isinstance(self.fields.get("data"), dict) and "text" not in self.fields

    @property
    def key(self) -> str | None:
        """Of its list of spans. Other such lists may be empty, or hold a text's categories."""
        lists = {key: own for key in _SPAN_KEYS if isinstance(own := self.fields.get(key), list)}
        ranks = {
            key: bool(own) and (-1 if isinstance(own[0], str) else 1) for key, own in lists.items()
        }
        return max(ranks, key=ranks.__getitem__, default=None)

    def style(self, default: Style) -> Style:
        if self.is_task:
            return _LABEL_STUDIO
        key = self.key or ("entities" if isinstance(self.value, list) else default.key)
        example = next(iter(self.fields[key]), None) if self.key else None
        if isinstance(example, dict):
            ends = "start_offset end_offset" if "start_offset" in example else "start end"
            return Style(key, ends, "labels" if "labels" in example else "label")
        if example is None and key == default.key:
            return default
        return Style(key, "start end" if example is None and key in ("spans", "ents") else "")

    def with_spans(self, spans: list[Any], style: Style, others: dict[str, Any]) -> Any:
        """The record with these spans, which `style` has written, and with further keys."""
        if self.is_task:
            regions = [region for region in _regions(self.fields) if "from_name" in region]
            names = {"from_name": "label", "to_name": "text"}
            if regions:
                names = {key: regions[0].get(key, name) for key, name in names.items()}
            spans = [{"result": [names | {"type": "labels", "value": span} for span in spans]}]
        fields = self.fields | {style.key: spans} | others
        return [self.input, fields] if isinstance(self.value, list) else fields


class SpanFile:
    """An open file of records, to be iterated once. `text_key` names a key other than "text"."""

    def __init__(self, path: StrPath, lines: Lines, text_key: str | None = None) -> None:
        self.path, self._text_key = path, text_key
        self._is_array, self._values = read_values(path, lines)
        self._utf16_lines: list[int] = []

    def __iter__(self) -> Iterator[Record]:
        for line, value in self._values:
            if (source := _input_of(value, self._text_key)) is None:
                key = quoted(self._text_key or "text")
                cause = f"expected an object with a string under {key}, or a list under 'tokens'"
                raise FormatError(self.path, f"{cause}; see --token-column", line)
            yield Record(line, value, source)

    def render(self, values: Iterable[Any]) -> Iterator[str]:
        """The text of a file like this one."""
        if not self._is_array:
            yield from map(json_line, values)
            return
        yield "["
        for index, value in enumerate(values):
            yield ("," if index else "") + "\n" + json_line(value).removesuffix("\n")
        yield "\n]\n"

    def read_annotated(self) -> tuple[list[Record], list[list[Span]]]:
        """The records that an annotator accepted, and their spans."""
        records, y, left_out = [], [], Counter[str]()
        for record in self:
            if reason := _reason_to_leave_out(record):
                left_out[reason] += 1
            else:
                records.append(record)
                y.append(
                    list(dict.fromkeys(self._span(span, record) for span in self._spans_of(record)))
                )
        warn_of_left_out(self.path, left_out)
        if lines := self._utf16_lines:
            cause = "count UTF-16 units, as a browser does, and were moved to their own text"
            warn(self.path, f"the offsets of {counted(len(lines), 'span')} {cause}", lines[0])
        return records, y

    def _spans_of(self, record: Record) -> list[Any]:
        if record.is_task:
            return [region["value"] for region in _regions(record.fields)]
        spans = [] if record.key is None else list(record.fields[record.key])
        if isinstance(groups := record.fields.get("spans"), dict):  # spaCy's, by name
            return spans + [span for group in groups.values() for span in _objects(group)]
        if record.key is not None:
            return spans
        # Prodigy, and Label Studio's short form, omit an empty list.
        if "answer" in record.fields or "annotation_id" in record.fields:
            return []
        cause = 'expected a list of spans under "label", "entities", "spans" or "ents"'
        raise FormatError(self.path, cause, record.line)

    def _span(self, given: Any, record: Record) -> Span:
        start, stop, label = _parts_of(given)
        if isinstance(given, dict) and isinstance(own := given.get("labels"), list) and own[1:]:
            cause = f"a span has {len(own)} labels, but can be learned with only one"
            raise FormatError(self.path, cause, record.line)
        if (type(start), type(stop)) != (int, int) or type(label) not in (str, int):
            cause = f"a span must be {_FORM}, not {quoted(json.dumps(given, ensure_ascii=False))}"
            raise FormatError(self.path, cause, record.line)
        span, text = Span(str(label), start, stop), record.input
        own = given.get("text") if isinstance(given, dict) else None
        if not isinstance(own, str) or not isinstance(text, str) or _spells(text, span, own):
            return span
        if _spells(text, moved := _from_utf16(text, span), own):
            self._utf16_lines.append(record.line)
            return moved
        cause = (
            f"the offsets {start} to {stop} give {quoted(text[start:stop])}, but the span's own "
            f"text is {quoted(own)}; offsets must count code points"
        )
        raise FormatError(self.path, cause, record.line)


def _input_of(value: Any, text_key: str | None) -> str | list[str] | None:
    if isinstance(value, list):
        return value[0] if list(map(type, value)) == [str, dict] else None
    if not isinstance(value, dict):
        return None
    if Record(0, value, "").is_task:
        value = value["data"]
        strings = [key for key, own in value.items() if isinstance(own, str)]
        text_key = text_key or (strings[0] if len(strings) == 1 else None)
    # doccano once called the text "data". Beside a text, spans count its characters.
    for own in map(value.get, [text_key] if text_key else ["text", "tokens", "data"]):
        if isinstance(own, str) or (isinstance(own, list) and all(type(x) is str for x in own)):
            return own
    return None


def _objects(value: Any) -> list[dict[str, Any]]:
    return [own for own in value if isinstance(own, dict)] if isinstance(value, list) else []


def _annotations(task: dict[str, Any]) -> list[dict[str, Any]]:
    return [own for own in _objects(task.get("annotations")) if not own.get("was_cancelled")]


def _regions(task: dict[str, Any]) -> list[dict[str, Any]]:
    """The spans of a task's ground truth, or else of its last annotation."""
    ranked = sorted(_annotations(task), key=lambda own: bool(own.get("ground_truth")))
    results = _objects(ranked[-1].get("result")) if ranked else []
    return [
        own for own in results if isinstance(own.get("value"), dict) and "labels" in own["value"]
    ]


def _reason_to_leave_out(record: Record) -> str | None:
    if record.is_task and not _annotations(record.fields):
        return "skipped" if record.fields.get("annotations") else "not annotated"
    return prodigy_refusal(record.fields)


def _parts_of(span: Any) -> list[Any]:
    if not isinstance(span, dict):
        return span if isinstance(span, list) and len(span) == 3 else [None] * 3
    labels = span.get("labels")
    label = labels[0] if isinstance(labels, list) and len(labels) == 1 else span.get("label")
    return [*(span.get(end, span.get(f"{end}_offset")) for end in ("start", "end")), label]


def _spells(text: str, span: Span, own: str) -> bool:
    """Label Studio escapes the line breaks of a span's text, and may trim it."""
    return text[span.start : span.stop].split() in (own.split(), own.replace("\\n", " ").split())


def _from_utf16(text: str, span: Span) -> Span:
    seconds = [match.end() + count for count, match in enumerate(_ASTRAL.finditer(text))]
    start, stop = (end - sum(second < end for second in seconds) for end in span[1:])
    return Span(span.label, start, stop)
