"""Reads a source's columns as numbers in known units, in order of time."""

import math
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import numpy as np

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.recordings.tables import units
from gyro_denoise_ros.recordings.tables.layouts import KINDS, Source
from gyro_denoise_ros.recordings.tables.text import File, unit_in
from gyro_denoise_ros.samples import Floats, Ints

LONGEST_STEP_BACK_NS = 1_000_000_000
LATEST_NS = (2**31 - 1) * 10**9
"""What a message's stamp can hold."""
_BLANKS = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


@dataclass(frozen=True)
class Columns:
    """NaN stands for an empty cell."""

    file: File
    time_ns: Ints
    values: dict[str, Floats]

    def complete(self, roles: Sequence[str]) -> tuple[Ints, Floats]:
        """The rows that have all of these roles, and their values."""
        table = np.column_stack([self.values[role] for role in roles])
        rows = np.flatnonzero(np.isfinite(table).all(axis=1))
        return rows, table[rows]


def read_columns(source: Source, stated: Mapping[str, str], notes: list[str]) -> Columns:
    """`stated` gives units by kind, and overrules the header. `notes` is told what was read."""
    table = source.table
    found = table.header(source.required)
    present = {role: names for role, names in source.optional.items() if found.places(names)}
    wanted = {**source.required, **present}
    header = table.header(wanted)
    places = {role: header.places(names)[0] for role, names in wanted.items()}
    if len(set(places.values())) < len(places):
        raise InputError(f"{table.file}: one column is named for two things")
    chosen = {
        role: _unit(table.file, role, header.names[place], stated, notes)
        for role, place in places.items()
    }
    time_place, time_unit = places.pop("time"), chosen["time"]
    time, lines, values, numerals = array("q"), array("q"), array("d"), _Numerals()
    for line, cells in table.rows(header):
        place = time_place
        try:
            time.append(numerals.nanoseconds(cells[place], time_unit))
            for place in places.values():
                values.append(numerals.number(cells[place]))
        except _CellError as error:
            raise InputError(
                f"{table.file}, line {line}, column {header.names[place]!r}: "
                f"{cells[place][:40]!r} {error}"
            ) from None
        lines.append(line)
    if table.cut_short:
        notes.append(f"{table.file.name}: the last line is unfinished, and was left out")
    order = _order(table.file, np.array(time), lines)
    grid = np.array(values).reshape(len(time), len(places))[order]
    for role, column in zip(places, grid.T, strict=True):
        if np.isnan(column).all():
            notes.append(f"{role}: its column in {table.file.name} has no values")
    factors = [units.FACTORS[KINDS[role]][chosen[role]] for role in places]
    return Columns(
        table.file, np.array(time)[order], dict(zip(places, (grid * factors).T, strict=True))
    )


def _unit(file: File, role: str, name: str, stated: Mapping[str, str], notes: list[str]) -> str:
    kind, written = KINDS[role], unit_in(name)
    if unit := stated.get(kind):
        reason = "as you said"
    elif unit := units.recognise(kind, written):
        reason = "as the header says"
    elif not written and (unit := units.CUSTOMARY.get(kind)):
        reason = "assumed"
    else:
        mend = "rename it to end in" if kind in units.CUSTOMARY else f"give --{kind}-unit"
        choices = " or ".join(units.FACTORS[kind])
        raise InputError(f"{file}: the unit of column {name!r} is not known: {mend} ({choices})")
    notes.append(f"{role}: column {name!r} of {file.name}, in {unit} ({reason})")
    return unit


def _order(file: File, time: Ints, lines: Sequence[int]) -> Ints:
    """A log may be upside down or a little shuffled. One whose clock starts again is refused."""
    steps = np.diff(time)
    backward = (steps < 0).sum() > (steps > 0).sum()
    leaps = np.flatnonzero((-steps if backward else steps) < -LONGEST_STEP_BACK_NS)
    if len(leaps):
        raise InputError(
            f"{file}, line {lines[leaps[0] + 1]}: time turns back by "
            f"{abs(steps[leaps[0]]) * 1e-9:g} s: sort the rows by time, or split the file there"
        )
    rows = np.arange(len(time))[:: -1 if backward else 1]
    return rows[np.argsort(time[rows], kind="stable")]


class _CellError(Exception):
    """What is wrong with a cell."""


class _Numerals:
    """A file has one decimal mark. With two, one groups thousands, and 1,234 could be either."""

    def __init__(self) -> None:
        self._mark = ""

    def number(self, cell: str) -> float:
        try:
            return float(self._plain(cell))
        except ValueError:
            if cell.strip().casefold() in _BLANKS:
                return math.nan
            raise _CellError("is not a number") from None

    def nanoseconds(self, cell: str, unit: str) -> int:
        """Exactly: a float cannot hold a nanosecond stamp."""
        try:
            if unit == units.ISO:
                moment = datetime.fromisoformat(cell.strip().replace("Z", "+00:00"))
                moment = moment.replace(tzinfo=moment.tzinfo or timezone.utc)
                time = Decimal((moment - _EPOCH) // timedelta(microseconds=1) * 1000)
            else:
                time = Decimal(self._plain(cell)) * int(units.FACTORS["time"][unit])
            if abs(time) < LATEST_NS:
                return round(time)
        except (ValueError, ArithmeticError):
            if unit == units.ISO:
                raise _CellError("is not a date written as 2024-05-13 12:00:00.000") from None
            raise _CellError(f"is not a plain number of {unit} (dates: --time-unit iso)") from None
        raise _CellError(f"in {unit} is after the year 2038: check --time-unit")

    def _plain(self, cell: str) -> str:
        for mark in ".,":
            if mark in cell and mark != self._mark:
                if self._mark:
                    raise _CellError(
                        f"has {mark!r}, but the decimal mark so far is {self._mark!r}: "
                        "save the numbers with one mark and no thousands separator"
                    )
                self._mark = mark
        return cell.replace(",", ".").replace("\u2212", "-")
