"""Lists of outages, as people and spreadsheets save them."""

import re
from pathlib import Path

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.evaluation.outages import Outage
from gyro_denoise_ros.recordings.tables.text import Table, bracketed

COLUMNS = {name: (name, f"{name}_s") for name in ("start", "duration")}
SECONDS = ("s", "sec", "seconds")
TOTALS = ("total", "totals", "sum")


def outages_beside(bag: Path, folder: Path) -> list[Outage]:
    """From the folder's NAME.outages.csv for this bag."""
    return read_outages(folder / f"{bag.resolve().name if bag.is_dir() else bag.stem}.outages.csv")


def read_outages(path: Path) -> list[Outage]:
    """From the `start` and `duration` columns of a CSV file. Each outage is taken once."""
    table = Table(path, "utf-8")
    header = table.header(COLUMNS)
    places = [header.places(names)[0] for names in COLUMNS.values()]
    for place in places:
        if any(unit.lower() not in SECONDS for unit in bracketed(header.names[place])):
            raise InputError(f"{path}: the column {header.names[place]!r} must be in seconds")
    outages = []
    for line, cells in table.rows(header):
        if cells[0].strip(" :").lower() not in TOTALS:
            try:
                outages.append(Outage(*[_seconds(cells[i], header.delimiter) for i in places]))
            except InputError as error:
                raise InputError(f"{path}, line {line}: {error}") from None
    if table.cut_short:
        raise InputError(f"{path}: its last row has fewer cells than the header")
    if not outages:
        raise InputError(f"{path} lists no outages")
    return list(dict.fromkeys(outages))


def _seconds(cell: str, delimiter: str) -> float:
    cell = cell.strip()
    thousands = "." if delimiter == ";" else ","
    if re.fullmatch(rf"[1-9]\d?\d?[{thousands}]\d{{3}}", cell):
        raise InputError(f"{cell} is ambiguous: save it without a thousands separator")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise InputError(f"start and duration must be numbers of seconds, not {cell!r}") from None
