"""Lists of outages, as people and spreadsheets save them."""

import csv
import re
from pathlib import Path

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.evaluation.outages import Outage

COLUMNS = ("start", "duration")
LARGEST_FILE = 10_000_000
MOST_TITLE_ROWS = 100

_NOT_AN_OUTAGE = re.compile(r"#( .*)?|(totals?|sum):?", re.IGNORECASE)
_UNIT = re.compile(r" ?(\(s\)|\[s\]|_s)$")


def outages_beside(bag: Path, folder: Path) -> list[Outage]:
    """From the folder's NAME.outages.csv for this bag."""
    return read_outages(folder / f"{bag.resolve().name if bag.is_dir() else bag.stem}.outages.csv")


def read_outages(path: Path) -> list[Outage]:
    """From the `start` and `duration` columns of a CSV file. Each outage is taken once."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(text) > LARGEST_FILE:
        raise InputError(f"{path} is over {LARGEST_FILE // 10**6} MB: not a list of outages")
    lines = text.replace("\0", "?").split("\n")
    header, delimiter, names = _header(path, lines)
    rows = csv.reader(lines[header:], delimiter=delimiter, skipinitialspace=True, strict=True)
    outages = []
    try:
        for row in rows:
            if not "".join(row).strip() or _NOT_AN_OUTAGE.fullmatch(row[0].strip()):
                continue
            if "".join(row[len(names) :]).strip():
                raise InputError("it has more cells than the row of names")
            cells = dict(zip(names, row, strict=False))
            outages.append(Outage(*[_seconds(cells.get(name, ""), delimiter) for name in COLUMNS]))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, line {header + rows.line_num}: {error}") from None
    if not outages:
        raise InputError(f"{path} lists no outages")
    return list(dict.fromkeys(outages))


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of the line that names the columns, its delimiter, and the names."""
    for number, line in enumerate(lines[:MOST_TITLE_ROWS], 1):
        for delimiter in ",;\t|":
            (cells,) = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
            names = [_UNIT.sub("", cell.lstrip("#").strip().lower()) for cell in cells]
            if all(names.count(name) == 1 for name in COLUMNS):
                return number, delimiter, names
    raise InputError(f"{path} needs a row that names the columns start and duration, in UTF-8")


def _seconds(cell: str, delimiter: str) -> float:
    cell = cell.strip()
    thousands = "." if delimiter == ";" else ","
    if re.fullmatch(rf"[1-9]\d?\d?[{thousands}]\d{{3}}", cell):
        raise InputError(f"{cell} is ambiguous: save it without a thousands separator")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise InputError(f"start and duration must be numbers of seconds, not {cell!r}") from None
