"""Reads a task file. Every value stays text, so that 007, 1.10 and "no" reach the judge as typed."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

import yaml
from pydantic import ValidationError

from ..values import problems
from .task import BadTasks, Task, identifier

MAX_BYTES = 10 * 2**20
MAX_TASKS = 20_000
MAX_DEPTH = 8
MAX_PIECES = 2**20  # as many as a spreadsheet has rows, blank ones included
TOO_DEEP = f"the nesting is deeper than {MAX_DEPTH} levels."

_JSON_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[\[\]{}]')
_BETWEEN_VALUES = re.compile(r"[\s,]*")
_LISTS = ("source_sessions", "tool_results")  # a cell may hold these as JSON
T = TypeVar("T")


class Row(dict[str, Any]):
    """A mapping that knows the line on which it began."""

    def __init__(self, line: int, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.line = line
        if len(self) < len(pairs):
            raise BadTasks(line, "a field is given twice.")


class TaskFile(NamedTuple):
    tasks: list[Task]
    lines: list[int]  # where each task begins
    ignored: list[str]  # fields that no task has


def read(name: str, data: bytes) -> TaskFile:
    """The format comes from the name's suffix. Raises BadTasks."""
    reader = _READERS.get(PurePath(name).suffix.casefold())
    if reader is None:
        raise BadTasks(None, f"The file's name must end in one of {', '.join(_READERS)}.")
    if len(data) > MAX_BYTES:
        raise BadTasks(None, f"The file is larger than {MAX_BYTES >> 20} MB.")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadTasks(line, "the file is not UTF-8. Save it as UTF-8 (in Excel, as CSV UTF-8).") from None
    tasks: dict[str, Task] = {}
    lines: dict[str, int] = {}
    ignored: set[str] = set()
    for row in _rows(_limited(reader(text))):
        if len(tasks) == MAX_TASKS:
            raise BadTasks(row.line, f"a file holds at most {MAX_TASKS:,} tasks.")
        task = _task(row, ignored)
        if task.id in tasks:
            raise BadTasks(row.line, f"the id is already used on line {lines[task.id]}.")
        tasks[task.id], lines[task.id] = task, row.line
    if not tasks:
        raise BadTasks(1, "the file holds no tasks.")
    return TaskFile(list(tasks.values()), list(lines.values()), sorted(ignored))


def _limited(pieces: Iterable[T], what: str = "names, values and brackets") -> Iterator[T]:
    """Empty pieces make no task, so without this a file of them would be read to its end."""
    for number, piece in enumerate(pieces):
        if number == MAX_PIECES:
            raise BadTasks(None, f"The file has more than {MAX_PIECES:,} {what}.")
        yield piece


def _rows(values: Iterator[tuple[int, Any]]) -> Iterator[Row]:
    """Each top-level value is a task, a list of tasks, or a mapping with such a list under `tasks`."""
    for line, value in values:
        fields = value.items() if isinstance(value, Row) else ()
        listed = next((held for name, held in fields if identifier(name) == "tasks"), value)
        for number, item in enumerate(listed if isinstance(listed, list) else [listed], 1):
            if isinstance(item, Row):
                yield item
            elif item is not None:
                raise BadTasks(line, f"item {number} is not a task with an id, instruction and reference.")


def _task(row: Row, ignored: set[str]) -> Task:
    named = Row(row.line, [(str(identifier(key)), value) for key, value in row.items()])
    known = Task.model_fields
    ignored.update(named.keys() - known.keys())
    fields = {
        key: json.dumps(value) if isinstance(value, bool) else value
        for key, value in named.items()
        if key in known and value is not None and not (isinstance(value, str) and not value.strip())
    }
    try:
        return Task.model_validate(fields)
    except ValidationError as error:
        raise BadTasks(row.line, f"{problems(error)}.") from None


def _json(text: str, first_line: int = 1) -> Iterator[tuple[int, Any]]:
    """One value or many, which covers JSON Lines."""
    line, counted, opened, closed = first_line, 0, [], []
    for match in _limited(_JSON_TOKEN.finditer(text)):
        mark = text[match.start()]
        if mark in "[{":
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            opened.append(line)
            if len(opened) > MAX_DEPTH:
                raise BadTasks(line, TOO_DEEP)
        elif mark in "]}" and opened:
            began = opened.pop()
            if mark == "}":
                closed.append(began)
    starts = iter(closed)  # the decoder finishes objects in this same order
    decoder = json.JSONDecoder(
        object_pairs_hook=lambda pairs: Row(next(starts, line), pairs), parse_int=str, parse_float=str
    )
    line, counted, end = first_line, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line, counted = line + text.count("\n", counted, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            cause = f"not valid JSON at column {error.colno}: {error.msg}."
            raise BadTasks(first_line + error.lineno - 1, cause) from None
        yield line, value


def _yaml(text: str) -> Iterator[tuple[int, Any]]:
    try:
        yield from _composed(_limited(yaml.parse(text, Loader=yaml.CBaseLoader)))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        raise BadTasks(mark.line + 1 if mark else None, f"not valid YAML: {error.problem}.") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise BadTasks(line, f"not valid YAML: {error.reason}.") from None


def _composed(events: Iterator[Any]) -> Iterator[tuple[int, Any]]:
    """PyYAML's own loader has no limit on depth or on aliases."""
    stack: list[tuple[int, list[Any]]] = []
    for event in events:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            raise BadTasks(line, "aliases (*name) are not supported. Write the value out, or quote it.")
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append((line, []))
            if len(stack) > MAX_DEPTH:
                raise BadTasks(line, TOO_DEEP)
            continue
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in ("", "~", "null") else event.value
        elif isinstance(event, yaml.CollectionEndEvent):
            line, value = stack.pop()
            if isinstance(event, yaml.MappingEndEvent):
                value = Row(line, list(zip(map(str, value[::2]), value[1::2], strict=True)))
        else:
            continue
        if stack:
            stack[-1][1].append(value)
        else:
            yield line, value


def _table(text: str) -> Iterator[tuple[int, Any]]:
    lines = io.StringIO(text)
    above, delimiter, header = _header(lines)
    rows = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    line = above + 1
    try:
        for cells in _limited(rows, "rows"):
            if any(cell.strip() for cell in cells[len(header) :]):
                raise BadTasks(line, f"more cells than the header has. Quote text that holds {delimiter!r}.")
            filled = [
                (name, cell) for name, cell in zip(header, cells, strict=False) if name and cell.strip()
            ]
            if any(identifier(cell) != name for name, cell in filled):  # neither blank nor the header again
                columns = enumerate(zip(header, cells, strict=False), 1)
                filled += [(f"column_{n}", cell) for n, (name, cell) in columns if cell.strip() and not name]
                yield line, Row(line, [(name, _cell(name, cell, line)) for name, cell in filled])
            line = above + rows.line_num + 1
    except csv.Error as error:
        raise BadTasks(line, f"not valid CSV: {error}.") from None


def _header(lines: io.StringIO) -> tuple[int, str, list[str]]:
    """The first line that names the column `instruction`, and the delimiter with which it does."""
    for number in range(1, 21):
        line = lines.readline(10_000)
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if "instruction" in (names := [str(identifier(cell)) for cell in cells]):
                return number, delimiter, names
    raise BadTasks(1, "no header row with the columns id, instruction and reference.")


def _cell(name: str, cell: str, line: int) -> Any:
    if name not in _LISTS or cell[0] not in "[{":
        return cell
    (_, value), *others = _json(cell, line)
    if others:
        raise BadTasks(line, f"{name} holds several JSON values. Put them in one list.")
    return value


_READERS = {".json": _json, ".jsonl": _json, ".yaml": _yaml, ".yml": _yaml, ".csv": _table, ".tsv": _table}
