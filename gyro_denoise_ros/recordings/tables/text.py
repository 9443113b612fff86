"""Finds columns, by name or number, in a text table as people save it, and reads their cells."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.recordings.tables import units
from gyro_denoise_ros.recordings.tables.cells import BLANKS, is_date, is_number

File = Path | zipfile.Path
Wanted = Mapping[str, Sequence[str]]
"""The names that the column of each role may have."""

DELIMITERS = ",;\t| "
TITLE_LINES = 200
LONGEST_LINE = 100_000
_COMMENT = re.compile(r"#(?!\d|N/A|[A-Z/0]+[!?])")
"""Not a row's number, nor a spreadsheet's error such as #DIV/0!."""
_BRACKETS = re.compile(r"[(\[\uff08]([^()\[\]\uff08\uff09]*)[)\]\uff09]")
_LAST_BRACKETS = re.compile(_BRACKETS.pattern + r"\W*$")


def bracketed(name: str) -> list[str]:
    """What is in each pair of brackets in a column's name, from the last to the first."""
    return [text.strip() for text in reversed(_BRACKETS.findall(name)) if text.strip()]


def unbracketed(name: str) -> str:
    """A column's name without its last brackets, which usually hold the unit."""
    return _LAST_BRACKETS.sub("", name)


@dataclass(frozen=True)
class Header:
    """The row that names the columns. Where there is none, they are #1, #2 and so on."""

    line: int
    delimiter: str
    names: list[str]

    def places(self, names: Sequence[str]) -> list[int]:
        """The columns with one of these names, or else this number, counting from 1.

        Case, spaces, and brackets that are left out do not matter.
        """
        keys = {_key(name) for name in names} - {""}
        for shorten in str, unbracketed, partial(_BRACKETS.sub, ""):
            if found := [i for i, name in enumerate(self.names) if _key(shorten(name)) in keys]:
                return found
        return [i for i in range(len(self.names)) if str(i + 1) in names]

    def missing(self, wanted: Wanted) -> list[str]:
        """The usual name of each wanted column that is not here."""
        return [names[0] for names in wanted.values() if not self.places(names)]


class NoTableError(InputError):
    """The file is empty, or has only one column."""


class Table:
    """A text file, of which only the start is kept in memory."""

    def __init__(self, file: File, encoding: str) -> None:
        self.file, self._encoding = file, encoding
        self.cut_short = False
        """Whether `rows` left out an unfinished last line."""
        with self._lines() as lines:
            start = list(islice(lines, TITLE_LINES))
        if any("\0" in line for line in start):
            raise InputError(
                f"{file} is not {encoding} text: save it as CSV in UTF-8, "
                "or give `import` its --encoding (utf-16?)"
            )
        self._candidates = [
            Header(number, delimiter, [cell.strip() for cell in next(_cells([line], delimiter))])
            for number, line in enumerate(start, 1)
            for delimiter in DELIMITERS
            if delimiter in line
        ]
        self._worded = [row for row in self._candidates if not _mostly_values(row.names)]
        if not self._candidates:
            raise NoTableError(f"{file} holds no table")

    def likeliest_header(self, wanted: Wanted) -> Header:
        """The row, however it is split, with the most of these columns."""

        def merit(header: Header) -> tuple[int, int]:
            words = sum(name.lstrip("# ")[:1].isalpha() for name in header.names)
            return -len(header.missing(wanted)), words * (header.delimiter != " ")

        return max(self._worded or self._candidates, key=merit)

    def has(self, wanted: Wanted) -> bool:
        """Whether some row has all of these columns."""
        return not self.likeliest_header(wanted).missing(wanted)

    def header(self, wanted: Wanted) -> Header:
        """The row that has all of these columns, each once."""
        numbered = all(names[0].isdecimal() for names in wanted.values())
        header = self._above_values() if numbered else self.likeliest_header(wanted)
        if missing := header.missing(wanted):
            raise InputError(f"{self.file} has no column {missing[0]!r}; {self.listing(header)}")
        for names in wanted.values():
            if len(header.places(names)) > 1:
                raise InputError(f"{self.file} has more than one column {names[0]!r}")
        return self._with_units_below(header)

    def _with_units_below(self, header: Header) -> Header:
        """Some loggers give the units a row of their own."""
        for row in self._worded:
            same = (row.delimiter, len(row.names)) == (header.delimiter, len(header.names))
            cells = [cell.strip("()[] ") for cell in row.names]
            if row.line == header.line + 1 and same and any(map(units.is_unit, cells)):
                pairs = zip(header.names, cells, strict=True)
                names = [f"{name} ({unit})" if name and unit else name for name, unit in pairs]
                return Header(row.line, row.delimiter, names)
        return header

    def _above_values(self) -> Header:
        """The header of the first row of values, as they are usually split, or a stand-in."""
        rows = [row for row in self._candidates if _mostly_values(row.names)]
        if not rows:
            raise InputError(f"{self.file} has no row of numbers in its first {TITLE_LINES} lines")
        shapes: Counter[tuple[str, int]] = Counter()
        for row in rows:
            shapes[row.delimiter, len(row.names)] += sum(map(is_number, row.names))
        delimiter, width = max(shapes, key=shapes.__getitem__)
        alike = [r for r in self._candidates if (r.delimiter, len(r.names)) == (delimiter, width)]
        first = next(row for row in alike if _mostly_values(row.names))
        if first.names in [[str(start + i) for i in range(width)] for start in (0, 1)]:
            return first
        above = [row for row in alike if row.line < first.line and all(row.names[1:-1])]
        names = [f"#{i + 1}" for i in range(width)]
        return above[-1] if above else Header(first.line - 1, delimiter, names)

    @staticmethod
    def listing(header: Header) -> str:
        """For messages."""
        if header.names[0] == "#1":
            return f"its rows have {len(header.names)} cells"
        return f"line {header.line} has {', '.join(map(repr, header.names))}"[:600]

    def rows(self, header: Header) -> Iterator[tuple[int, list[str]]]:
        """Line numbers and cells, but for blank rows, comments and the header when it recurs."""
        width = max(i for i, name in enumerate(header.names, 1) if name)
        short = None
        with self._lines() as lines:
            reader = _cells(islice(lines, header.line, None), header.delimiter)
            for cells in reader:
                line, text = header.line + reader.line_num, "".join(cells).strip()
                if not text or _COMMENT.match(text) or cells[0].strip() == header.names[0] != "":
                    continue
                if short or "".join(cells[width:]).strip():
                    line, count = short or (line, len(cells))
                    raise InputError(
                        f"{self.file}, line {line}: {count} cells, where the header has {width}"
                    )
                if len(cells) < width:
                    short = line, len(cells)
                else:
                    yield line, cells
        self.cut_short = short is not None

    @contextmanager
    def _lines(self) -> Iterator[Iterator[str]]:
        def bounded(text: io.TextIOWrapper) -> Iterator[str]:
            while line := text.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise InputError(f"{self.file} has a line of over {LONGEST_LINE} characters")
                yield line.removeprefix("\ufeff")

        try:
            with self.file.open("rb") as binary:
                yield bounded(io.TextIOWrapper(binary, self._encoding, errors="replace"))
        except OSError as error:
            raise InputError(f"cannot read {self.file}: {error.strerror or error}") from error
        except (csv.Error, zipfile.BadZipFile, LookupError, UnicodeError) as error:
            raise InputError(f"cannot read {self.file}: {error}") from error


def _mostly_values(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.casefold() not in BLANKS]
    return 2 * sum(is_number(cell) or is_date(cell) for cell in filled) > len(filled)


def _cells(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


@lru_cache(4096)
def _key(name: str) -> str:
    return re.sub(r"[\W_²]", "", name.casefold())
