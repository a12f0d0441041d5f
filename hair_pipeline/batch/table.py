"""Reading the CSV of pairs as spreadsheets save it."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..errors import HairError

MAX_BYTES = 32_000_000
_COLUMNS = ("source", "reference", "output", "caption")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # lines; a title and notes may stand above it


@dataclass(frozen=True)
class Row:
    line: int
    source: str
    reference: str
    output: str  # empty if the table leaves it open
    problem: str | None = None
    caption: str = ""


def read_table(path: Path, encoding: str | None = None) -> list[Row]:
    """The rows that name anything. Without `encoding`, the file must be Unicode."""
    lines = io.StringIO(_read_text(path, encoding), newline="").readlines()
    start, delimiter, header = _find_header(path, lines)
    for name in _COLUMNS:
        if header.count(name) > 1:
            raise HairError(f"{path} has two columns named {name!r}. Rename or remove one.")
    rows = []
    for line, cells in _records(path, lines, start, delimiter):
        named = dict(zip(header, cells, strict=False))
        source, reference, output, caption = (named.get(name, "") for name in _COLUMNS)
        if not (source or reference or output) or _names([source, reference]) == ["source", "reference"]:
            continue  # a blank row, or the header again where tables were joined
        problem = None
        if any(cells[len(header) :]):
            problem = f"The row has more cells than the header. Put quotes around a name with {delimiter!r} in it."
        elif not (source and reference):
            problem = f"The row has no {'reference' if source else 'source'}."
        elif any(letter in source + reference for letter in "\0\r\n"):
            problem = "A file name holds a line break or a null character. Is a quote left open?"
        rows.append(Row(line, source, reference, output, problem, caption))
    if not rows:
        raise HairError(f"{path} has no pairs below its header.")
    return rows


def _read_text(path: Path, encoding: str | None) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise HairError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise HairError(f"{path} is larger than {MAX_BYTES // 10**6} MB. Split it.")
    try:
        return data.decode(encoding or json.detect_encoding(data))
    except LookupError as error:
        raise HairError(f"There is no text encoding named {encoding!r}.") from error
    except UnicodeError as error:
        raise HairError(
            f'{path} is not {encoding or "UTF-8"} text. Save it as "CSV UTF-8", or name its encoding, '
            "such as --encoding cp1252 or --encoding cp949."
        ) from error


def _names(cells: list[str]) -> list[str]:
    return [cell.replace("\ufeff", "").strip().casefold() for cell in cells]


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The index of the line after the header, the delimiter, and the columns' names in lower case."""
    for start, line in enumerate(lines[:_HEADER_WITHIN]):
        if len(line) > csv.field_size_limit() or "\0" in line:
            break
        for delimiter in _DELIMITERS:
            reader = csv.reader(islice(lines, start, _HEADER_WITHIN), delimiter=delimiter, skipinitialspace=True)
            try:
                header = _names(next(reader))
            except csv.Error:
                continue  # this line, cut at this delimiter, is no row at all
            if {"source", "reference"} <= set(header):
                return start + reader.line_num, delimiter, header
    raise HairError(f"{path} has no header row with the columns source and reference.")


def _records(path: Path, lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The first line's number and the trimmed cells of each row."""
    # The empty last line shows an unclosed quote, which would otherwise swallow the rows after it.
    reader = csv.reader([*lines[start:], "\n"], delimiter=delimiter, skipinitialspace=True)
    line = start + 1
    try:
        for cells in reader:
            if cells and start + reader.line_num > len(lines):
                raise csv.Error("a quote is never closed")
            yield line, [cell.strip() for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise HairError(f"Cannot read {path} from line {line}: {error}.") from error
