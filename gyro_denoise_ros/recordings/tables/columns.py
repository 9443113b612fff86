"""Reads a source's columns as numbers in known units, in order of time."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice

import numpy as np

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.recordings.tables import units
from gyro_denoise_ros.recordings.tables.cells import BLANKS, CellError, Dates, Numerals, is_date
from gyro_denoise_ros.recordings.tables.source import KINDS, Source
from gyro_denoise_ros.recordings.tables.text import File, Header, bracketed
from gyro_denoise_ros.samples import Floats, Ints

LONGEST_STEP_BACK_NS = 1_000_000_000


@dataclass(frozen=True)
class Stated:
    """What the user says of the tables. It overrules their headers."""

    units: Mapping[str, str] = field(default_factory=dict)
    """By kind."""
    date_order: str | None = None


@dataclass(frozen=True)
class Columns:
    """NaN stands for an empty cell."""

    file: File
    time_ns: Ints
    values: dict[str, Floats]
    undated: bool = False
    """Whether the times are only of the day."""

    def complete(self, roles: Sequence[str]) -> tuple[Ints, Floats]:
        """The rows that have all of these roles, and their values."""
        table = np.column_stack([self.values[role] for role in roles])
        rows = np.flatnonzero(np.isfinite(table).all(axis=1))
        return rows, table[rows]


def read_columns(source: Source, stated: Stated, notes: list[str]) -> Columns:
    """`notes` is told what was read."""
    table, (header, places) = source.table, source.locate()
    rows = table.rows(header)
    start = list(islice(rows, 10))
    date_place, time_place = places.pop("date", None), places.pop("time")
    numerals, dates = Numerals(), Dates(stated.date_order)
    unit_of = partial(_unit, source, header, stated, notes)
    read_time: Callable[[str], int] = dates.nanoseconds
    if date_place is not None or any(is_date(cells[time_place]) for _, cells in start):
        notes.append(f"time: column {header.names[time_place]!r} of {table.file.name}, as dates")
    elif (unit := unit_of("time", time_place)) != units.ISO:
        read_time = partial(numerals.nanoseconds, unit=unit)
    factors = [units.FACTORS[KINDS[role]][unit_of(role, place)] for role, place in places.items()]

    time, lines, values = array("q"), array("q"), array("d")
    untimed = 0
    for line, cells in chain(start, rows):
        place = time_place
        if date_place is not None:
            cells[place] = f"{cells[date_place]} {cells[place]}"
        try:
            time.append(read_time(cells[place]))
            for place in places.values():
                values.append(numerals.number(cells[place]))
        except CellError as error:
            if cells[time_place].strip().casefold() in BLANKS:
                untimed += 1
                continue
            raise InputError(
                f"{table.file}, line {line}, column {header.names[place]!r}: "
                f"{cells[place][:40]!r} {error}"
            ) from None
        lines.append(line)
    if untimed:
        notes.append(f"{untimed} rows of {table.file.name} have no time, and were left out")
    if table.cut_short:
        notes.append(f"{table.file.name}: the last line is unfinished, and was left out")

    time_ns = np.array(time)
    order = _order(table.file, time_ns, lines)
    if source.repeats_readings:
        order = order[np.diff(time_ns[order].clip(0), prepend=0) > 0]
    grid = np.array(values).reshape(len(time), len(places))[order] * factors
    for role, column in zip(places, grid.T, strict=True):
        if np.isnan(column).all():
            notes.append(f"{role}: its column in {table.file.name} has no values")
    by_role = dict(zip(places, grid.T, strict=True))
    return Columns(table.file, time_ns[order] + source.offset_ns, by_role, dates.undated)


def _unit(
    source: Source, header: Header, stated: Stated, notes: list[str], role: str, place: int
) -> str:
    file, name, kind = source.table.file, header.names[place], KINDS[role]
    written = bracketed(name)
    if unit := stated.units.get(kind):
        reason = "as you said"
    elif unit := next(filter(None, (units.recognise(kind, text) for text in written)), None):
        reason = "as the header says"
    elif unit := source.units.get(kind):
        reason = "as this logger writes it"
    elif all(map(units.is_label, written)) and (unit := units.CUSTOMARY.get(kind)):
        reason = "assumed"
    else:
        remedy = "rename it to end in" if kind in units.CUSTOMARY else f"give --{kind}-unit"
        choices = " or ".join(units.FACTORS[kind])
        raise InputError(f"{file}: the unit of column {name!r} is not known: {remedy} ({choices})")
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
