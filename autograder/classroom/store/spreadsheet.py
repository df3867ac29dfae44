"""CSV as spreadsheets really save it, and CSV that a spreadsheet can open safely."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from autograder.errors import UserError
from course.support.text import clip, decoded, encodable

MAX_BYTES = 20 * 1024 * 1024
HEADER_WITHIN = 50
# A row's line in the file, and its cells.
TableRow: TypeAlias = tuple[int, list[str]]

# Accents come one or two at a time, in a word with plain letters. Other scripts' bytes do not.
_NOT_WESTERN = re.compile(r"[^\0-\x7f]{3}|(?<![A-Za-z])[^\0-\x7f]{2}|[\0\x80-\x9f\xa1-\xbf\ufffd]")
_UNCLOSED = "a quotation mark there is never closed"
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


def read_text(path: Path, encoding: str | None, warn: Callable[[str], None]) -> str:
    """A file's text: in the named encoding, or else Unicode, or else what Excel writes in the West.

    Libraries that detect an encoding misread most short lists of names. So nothing else is tried,
    and `warn` is shown the words that depend on that last reading.
    """
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES >> 20} MB.")
    if zipfile.is_zipfile(path):
        raise UserError(f'{path} is a workbook. Save it as "CSV UTF-8".')
    data = path.read_bytes()
    try:
        return (data.decode(encoding) if encoding else decoded(data)).lstrip("\ufeff")
    except LookupError:
        raise UserError(f"There is no encoding called {encoding!r}.") from None
    except UnicodeDecodeError as error:
        text = data.decode("cp1252", "replace")
        if encoding or _NOT_WESTERN.search(text):
            line = data.count(b"\n", 0, error.start) + 1
            raise UserError(
                f"{path}, line {line}: the text is not {error.encoding}. Save the file, or the "
                'workbook, as "CSV UTF-8", or name its encoding, such as --encoding gbk.'
            ) from None
    words = dict.fromkeys(word for word in re.findall(r"[^\s,;|\"]+", text) if not word.isascii())
    warn(
        f"{path} was read as Windows-1252, which gives: {clip(', '.join(words), 300)}. "
        "If those look wrong, give --encoding."
    )
    return text


def read_table(text: str, merit: Callable[[list[str]], int], prose: str = "") -> list[TableRow]:
    """The rows from the header on, without empty ones. The header is the row of most `merit`.

    That settles the delimiter too, where `csv.Sniffer` gives up on a title row or a single column.
    The column that is headed `prose` keeps its lines and its spaces.
    """
    # A worksheet has each student's whole text in one cell. The limit is the whole process's.
    usual = csv.field_size_limit(MAX_BYTES)
    try:
        return _read_table(text, merit, prose)
    finally:
        csv.field_size_limit(usual)


def _read_table(text: str, merit: Callable[[list[str]], int], prose: str) -> list[TableRow]:
    candidates = [
        (merit(list(map(_clean, cells))), -line, len(cells), delimiter)
        for delimiter in ",;\t|"
        for line, cells in islice(_rows(text, delimiter, strict=False), HEADER_WITHIN)
    ]
    if not candidates:
        raise UserError("it is empty")
    _, first, _, delimiter = max(candidates)
    rows = [row for row in _rows(text, delimiter, strict=True) if row[0] >= -first]
    header = list(map(_clean, rows[0][1]))
    read = [at for at, heading in enumerate(header) if merit([heading])]
    for line, cells in rows[1:]:
        # A comment may have lines and commas. In a name or an id, they are other students' rows.
        if any(delimiter in cell and "\n" in cell for at in read for cell in cells[at : at + 1]):
            raise UserError(f"line {line} cannot be read: {_UNCLOSED}")
    kept = {at for at, heading in enumerate(header) if prose and heading.casefold() == prose}
    return [
        (line, [_as_prose(cell) if at in kept else _clean(cell) for at, cell in enumerate(cells)])
        for line, cells in rows
    ]


def csv_text(rows: Iterable[Sequence[str | float | None]]) -> str:
    """CSV in which no text is taken for a formula. None is a blank."""
    out = io.StringIO()
    # All text is quoted, or a spreadsheet that splits at semicolons could find a formula inside.
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        writer.writerow([f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row])
    return out.getvalue()


def for_people(rows: Iterable[Sequence[str | float | None]]) -> str:
    """CSV with a byte order mark, without which Excel misreads names in any script but English."""
    return "\ufeff" + encodable(csv_text(rows))


def _rows(text: str, delimiter: str, strict: bool) -> Iterable[TableRow]:
    lines, line = io.StringIO(text, newline="").readlines(), 1
    read = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    reader = read(lines)
    try:
        for cells in reader:
            if strict and reader.line_num > line:
                # Only a row that runs over several lines is held to the letter of the format.
                list(read(lines[line - 1 : reader.line_num], strict=True))
            if any(map(_clean, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        if strict:
            raise UserError(f"line {line} cannot be read: {_UNCLOSED}") from None


def _as_prose(cell: str) -> str:
    return "\n".join(unicodedata.normalize("NFC", cell).splitlines()).strip()


def _clean(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell)
    text = " ".join(
        re.sub(r"[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u200b\u200e\u200f\ufeff]", "", cell).split()
    )
    # The two ways to make a spreadsheet keep leading zeros.
    kept = re.fullmatch(r"""="(.*)"|'(\d+)""", text)
    return kept[1] or kept[2] or "" if kept else text


ExportRow: TypeAlias = list[str | float | None]
