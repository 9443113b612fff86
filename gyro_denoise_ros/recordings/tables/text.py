"""Finds named columns in a text table as people save it, and reads their cells."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from gyro_denoise_ros.errors import InputError

File = Path | zipfile.Path
Wanted = Mapping[str, Sequence[str]]
"""The names that the column of each role may have."""

DELIMITERS = ",;\t| "
TITLE_LINES = 200
LONGEST_LINE = 100_000
_COMMENT = re.compile(r"#(?!\d|N/A|[A-Z/0]+[!?])")
"""Not a row's number, nor a spreadsheet's error such as #DIV/0!."""
_UNIT = re.compile(r"[(\[]([^()\[\]]*)[)\]]\W*$")


def unit_in(name: str) -> str:
    """What is in brackets at the end of a column's name."""
    found = _UNIT.search(name)
    return found[1].strip() if found else ""


@dataclass(frozen=True)
class Header:
    """The row that names the columns."""

    line: int
    delimiter: str
    names: list[str]

    def places(self, names: Sequence[str]) -> list[int]:
        """The columns with one of these names. Case, spaces and a missing unit do not matter."""
        keys = {_key(name) for name in names} - {""}
        whole = [i for i, name in enumerate(self.names) if _key(name) in keys]
        return whole or [
            i for i, name in enumerate(self.names) if _key(_UNIT.sub("", name)) in keys
        ]

    def missing(self, wanted: Wanted) -> list[str]:
        """The usual name of each wanted column that is not here."""
        return [names[0] for names in wanted.values() if not self.places(names)]


class Table:
    """A text file, of which only the start is held in memory."""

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
        if not self._candidates:
            raise InputError(f"{file} holds no table")

    def likeliest_header(self, wanted: Wanted) -> Header:
        """The row, however it is split, with the most of these columns."""

        def merit(header: Header) -> tuple[int, int]:
            words = sum(name.lstrip("# ")[:1].isalpha() for name in header.names)
            return -len(header.missing(wanted)), words * (header.delimiter != " ")

        return max(self._candidates, key=merit)

    def header(self, wanted: Wanted) -> Header:
        """The row that has all of these columns, each once."""
        header = self.likeliest_header(wanted)
        if missing := header.missing(wanted):
            raise InputError(f"{self.file} has no column {missing[0]!r}; {self.listing(header)}")
        for names in wanted.values():
            if len(header.places(names)) > 1:
                raise InputError(f"{self.file} has more than one column {names[0]!r}")
        return header

    @staticmethod
    def listing(header: Header) -> str:
        """For messages."""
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


def _cells(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _key(name: str) -> str:
    return re.sub(r"[\W_²]", "", name.casefold())
