"""Fixes from NMEA logs, RTKLIB solutions and GPX tracks, in UTC and above the ellipsoid."""

import math
import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import gpxpy
import numpy as np
import pynmeagps
from gpxpy.gpx import GPXException
from pyproj import Transformer

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.recordings.tables import units
from gyro_denoise_ros.recordings.tables.cells import (
    DAY_NS,
    EPOCH,
    LATEST_NS,
    nearest_day,
    since_epoch_ns,
)
from gyro_denoise_ros.recordings.tables.columns import Columns

_ROLES = "latitude", "longitude", "altitude", "accuracy", "vertical accuracy", "speed", "course"
_Epochs = dict[int, dict[str, Any]]
"""Values by role, at each time in nanoseconds. Any that is not a number is unknown."""

_SENTENCE = re.compile(r"\$[A-OQ-Z][A-Z](GGA|RMC|GST|VTG|ZDA),[ -#%-)+-~]*\*[0-9A-Fa-f]{2}")
_NOT_MEASURED = (0, 6, 7, "N", "E", "M")
"""GGA's qualities and RMC's modes for no fix, the receiver's own dead reckoning, and typed in."""
_NMEA_ERRORS = (pynmeagps.NMEAParseError, pynmeagps.NMEATypeError, pynmeagps.NMEAMessageError)
_POS_HEADER = re.compile(r"^% +(GPST|UTC|JST)\b.*", re.MULTILINE)
_GPS_EPOCH = datetime(1980, 1, 6)


def read_fixes(path: Path, encoding: str, notes: list[str]) -> Columns:
    """The kind of file is told by its content."""
    try:
        text = path.read_text(encoding, errors="replace").removeprefix("\ufeff")
    except (OSError, LookupError, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    readers: dict[str, tuple[object, Callable[[Path, str, list[str]], _Epochs]]] = {
        "GPX": ("<gpx" in text, _gpx),
        "an RTKLIB solution": (_POS_HEADER.search(text), _rtklib),
        "NMEA": (_SENTENCE.search(text), _nmea),
    }
    if not (kind := next((kind for kind, (found, _) in readers.items() if found), None)):
        raise InputError(
            f"{path} is not NMEA with checksums, GPX, or an RTKLIB solution with its header: "
            "for a table, give --latitude and --longitude"
        )
    notes.append(f"fixes: {path.name}, read as {kind}")
    epochs = readers[kind][1](path, text, notes)
    times = sorted(
        time for time, fix in epochs.items() if "latitude" in fix and 0 <= time < LATEST_NS
    )
    if not times:
        raise InputError(f"{path} has no fix with a time")
    values = {role: np.array([_number(epochs[t].get(role)) for t in times]) for role in _ROLES}
    return Columns(path, np.array(times), values, undated=times[0] < 2 * DAY_NS)


def _number(value: object) -> float:
    return float(value) if isinstance(value, int | float) else math.nan


def _gpx(path: Path, text: str, notes: list[str]) -> _Epochs:
    try:
        points = list(gpxpy.parse(text.lstrip()).walk(only_points=True))
    except (GPXException, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if untimed := sum(not point.time for point in points):
        notes.append(f"{untimed} points of {path.name} have no time, and were left out")
    return {
        since_epoch_ns(point.time): {
            "latitude": point.latitude,
            "longitude": point.longitude,
            "altitude": _number(point.elevation) + (point.geoid_height or 0.0),
            "speed": point.speed,
            "course": point.course,
        }
        for point in points
        if point.time
    }


def _nmea(path: Path, text: str, notes: list[str]) -> _Epochs:
    """Only some sentences have the date, so each time of day is put nearest to the last."""
    sentences = list(_sentences(path, text, notes))
    now = next(filter(None, map(_dated_ns, sentences)), None)
    epochs: _Epochs = {}
    unmeasured = set()
    for said in sentences:
        if said.get("time"):
            of_day = since_epoch_ns(datetime.combine(EPOCH, said["time"]))
            now = _dated_ns(said) or nearest_day(of_day, now or of_day + DAY_NS)
        elif now is None or "time" in said:
            continue
        epoch = epochs.setdefault(now, {})
        if said.get("status") == "V" or said.get("quality", said.get("posMode")) in _NOT_MEASURED:
            unmeasured.add(now)
        if isinstance(said.get("lat"), float) and isinstance(said.get("lon"), float):
            epoch.update(latitude=said["lat"], longitude=said["lon"])
        if "alt" in said:
            epoch["altitude"] = _number(said["alt"]) + (said.get("sep") or 0.0)
        if "stdAlt" in said:
            epoch["accuracy"] = max(_number(said["stdLat"]), _number(said["stdLong"]))
            epoch["vertical accuracy"] = said["stdAlt"]
        if "spd" in said or ("sogn" in said and "speed" not in epoch):
            knots = _number(said.get("spd", said.get("sogn")))
            epoch["speed"] = knots * units.FACTORS["speed"]["knots"]
            epoch["course"] = said.get("cog", said.get("cogt"))
    if unmeasured:
        notes.append(f"{len(unmeasured)} epochs of {path.name} have no measured fix")
    return {time: epoch for time, epoch in epochs.items() if time not in unmeasured}


def _sentences(path: Path, text: str, notes: list[str]) -> Iterator[dict[str, Any]]:
    """Their fields. A log may have binary messages, or a logger's own text, between them."""
    damaged = 0
    for found in _SENTENCE.finditer(text):
        try:
            message = pynmeagps.NMEAReader.parse(found[0].encode() + b"\r\n")
        except _NMEA_ERRORS:
            message = None
        if message:
            yield {name: value for name, value in vars(message).items() if name[0] != "_"}
        else:
            damaged += 1
    if damaged:
        notes.append(f"{damaged} sentences of {path.name} are damaged, and were left out")


def _dated_ns(said: dict[str, Any]) -> int | None:
    """Receivers make up a date until they have a fix."""
    if not said.get("time") or said.get("status") == "V":
        return None
    try:
        day = said.get("date") or date(said["year"], said["month"], said["day"])
    except (KeyError, TypeError, ValueError):
        return None
    return since_epoch_ns(datetime.combine(day, said["time"]))


def _rtklib(path: Path, text: str, notes: list[str]) -> _Epochs:
    """The header's first two words, as in `% GPST`, stand over the two cells of the time."""
    header = next(_POS_HEADER.finditer(text))
    scale, names = header[1], re.findall(r"[^\s,;]+", header[0])
    if not {"latitude(deg)", "x-ecef(m)"} & set(names):
        raise InputError(f"{path}: save the solution as latitude and longitude in degrees, or ECEF")
    to_geodetic = Transformer.from_crs("EPSG:4978", "EPSG:4979")
    epochs: _Epochs = {}
    lines = text.rstrip().split("\n")
    for number, line in enumerate(lines, 1):
        if not (cells := re.findall(r"[^\s,;]+", line)) or line[0] == "%":
            continue
        if number == len(lines) and len(cells) < len(names):
            notes.append(f"{path.name}: the last line is unfinished, and was left out")
            break
        try:
            said = dict(zip(names[2:], map(float, cells[2:]), strict=True))
            time = _in_utc(cells[0], cells[1], scale)
        except (ValueError, OverflowError):
            raise InputError(f"{path}, line {number} does not match the header") from None
        place = tuple(said.values())[:3]
        if "x-ecef(m)" in said:
            place = to_geodetic.transform(place[0], place[1], place[2])
        sigmas = [said.get(f"sd{axis}(m)", 0.0) for axis in "nexyz"]
        east, north = said.get("ve(m/s)", math.nan), said.get("vn(m/s)", math.nan)
        velocity = math.hypot(east, north), math.degrees(math.atan2(east, north)) % 360
        fix = *place, max(sigmas), said.get("sdu(m)"), *velocity
        epochs[since_epoch_ns(time)] = dict(zip(_ROLES, fix, strict=True))
    if scale != "UTC":
        notes.append(f"the times in {path.name} were converted from {scale} to UTC")
    return epochs


def _in_utc(day: str, time: str, scale: str) -> datetime:
    """From a date and a time, or from a GPS week and the seconds into it."""
    if ":" in time:
        hours, minutes, seconds = map(float, time.split(":"))
        moment = datetime.strptime(day, "%Y/%m/%d") + timedelta(0, seconds, 0, 0, minutes, hours)
    else:
        moment = _GPS_EPOCH + timedelta(weeks=int(day), seconds=float(time))
    ahead = {"GPST": pynmeagps.leapsecond(moment), "JST": 9 * 3600, "UTC": 0}
    return moment - timedelta(seconds=ahead[scale])
