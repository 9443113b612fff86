"""Reads cells as numbers and as times."""

import math
import re
from datetime import datetime, timedelta, timezone
from decimal import Decimal

from dateutil import parser

from gyro_denoise_ros.recordings.tables import units

LATEST_NS = (2**31 - 1) * 10**9
"""What a message's stamp can hold."""
DAY_NS = 86_400 * 10**9
DATE_ORDERS = ("dmy", "mdy", "ymd")
BLANKS = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MOMENT = re.compile(r"(.*?\d:\d\d?|\d{8}T\d{4}):?(\d\d?)(?:[.,](\d+)|:(\d{3}))?(?!\d)(.*)")
"""All up to the minute, the seconds, their fraction in either spelling, and the rest."""
_SECONDS = re.compile(r"\d:\d\d?:\d|^\d{8}T\d{6}")


class CellError(Exception):
    """What is wrong with a cell."""


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return bool(re.fullmatch(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", cell.strip()))


def is_date(cell: str) -> bool:
    """Whether it has a time of day to the second, with or without a date."""
    return bool(_SECONDS.search(cell.strip()))


def since_epoch_ns(moment: datetime) -> int:
    """UTC is taken where it has no time zone."""
    moment = moment.replace(tzinfo=moment.tzinfo or timezone.utc)
    return (moment - EPOCH) // timedelta(microseconds=1) * 1000


def nearest_day(time_ns: int, near_ns: int) -> int:
    """The same time of day, within twelve hours of `near_ns`."""
    return time_ns + round((near_ns - time_ns) / DAY_NS) * DAY_NS


class Numerals:
    """A file has one decimal mark. With two, one groups thousands, and 1,234 could be either."""

    def __init__(self) -> None:
        self._mark = ""

    def number(self, cell: str) -> float:
        """NaN for an empty cell."""
        try:
            return float(self._plain(cell))
        except ValueError:
            if cell.strip().casefold() in BLANKS:
                return math.nan
            raise CellError("is not a number") from None

    def nanoseconds(self, cell: str, unit: str) -> int:
        """Exactly: a float cannot hold a nanosecond stamp."""
        try:
            time = Decimal(self._plain(cell)) * int(units.FACTORS["time"][unit])
            if abs(time) < LATEST_NS:
                return round(time)
        except ArithmeticError:
            raise CellError(f"is not a plain number of {unit}") from None
        raise CellError(f"in {unit} is after the year 2038: check --time-unit")

    def _plain(self, cell: str) -> str:
        for mark in ".,":
            if mark in cell and mark != self._mark:
                if self._mark:
                    raise CellError(
                        f"has {mark!r}, but the decimal mark so far is {self._mark!r}: "
                        "save the numbers with one mark and no thousands separator"
                    )
                self._mark = mark
        return cell.replace(",", ".").replace("\u2212", "-")


class Dates:
    """A column of dates. dateutil is slow and stops at microseconds, so it reads only minutes."""

    def __init__(self, order: str | None) -> None:
        self._orders = [order] if order else DATE_ORDERS
        self._minute, self._minute_ns = "", 0
        self.undated = False
        """Whether the cells have only the time of day."""

    def nanoseconds(self, cell: str) -> int:
        """Since 1970, in UTC unless the cell has an offset."""
        if not (is_date(cell) and (found := _MOMENT.fullmatch(cell.strip()))):
            raise CellError("is not a time with seconds, such as 2024-05-13 12:00:00.000")
        start, seconds, fraction, milliseconds, rest = found.groups()
        if (minute := start + rest) != self._minute:
            self._minute_ns, self._minute = self._read_minute(minute), minute
        return self._minute_ns + int(seconds + (fraction or milliseconds or "")[:9].ljust(9, "0"))

    def _read_minute(self, text: str) -> int:
        text = re.sub(r"(UTC|GMT)(?=[-+])", "", text)  # dateutil would turn that sign round.
        text = re.sub(r"_|(?<=\d{4}-\d\d-\d\d)-", " ", text)
        orders = ["ymd"] if re.match(r"\d{4}", text) else self._orders
        try:
            moments = {_parse(text, order) for order in orders}
        except (ValueError, OverflowError):
            raise CellError("is not a date, such as 2024-05-13 12:00:00.000") from None
        times = sorted(map(since_epoch_ns, moments), key=lambda t: abs(t - self._minute_ns))
        self.undated = all(moment.year == EPOCH.year for moment in moments)
        if self._minute and self.undated:
            return nearest_day(times[0], self._minute_ns)
        if len(times) > 1 and not (self._minute and abs(times[0] - self._minute_ns) < DAY_NS):
            days = " or ".join(f"{m.day} {m:%B %Y}" for m in sorted(moments))
            raise CellError(f"could be {days}: give --date-order ({', '.join(DATE_ORDERS)})")
        if not -DAY_NS < times[0] < LATEST_NS:
            raise CellError("is not between the years 1970 and 2038")
        return times[0]


def _parse(text: str, order: str) -> datetime:
    return parser.parse(
        text,
        default=EPOCH.replace(tzinfo=None),
        dayfirst=order == "dmy",
        yearfirst=order == "ymd",
        tzinfos=_zone,
    )


def _zone(name: str | None, offset: int | None) -> timezone:
    """Names such as CST stand for several zones."""
    if name and offset is None:
        raise CellError(f"has the time zone {name}: write it as an offset, such as +02:00")
    return timezone(timedelta(seconds=offset or 0))
