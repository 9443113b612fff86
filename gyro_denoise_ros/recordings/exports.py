"""The pipeline's output as files, written as it comes."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.file_kinds import Kind
from gyro_denoise_ros.files import replacing
from gyro_denoise_ros.messages.encode import TYPES, Encoder
from gyro_denoise_ros.quaternions import yaw_of
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.decimals import stamped_rows
from gyro_denoise_ros.samples import MODES, TICK_NS, Floats, Poses
from gyro_denoise_ros.settings import Settings

if TYPE_CHECKING:
    from gyro_denoise_ros.pipeline import Output

CSV_HEADER = (
    "stamp,odom_x,odom_y,odom_z,odom_yaw,map_x,map_y,map_z,map_yaw,speed,yaw_rate,"
    "latitude,longitude,altitude,sigma_east,sigma_north,roll,pitch,mode\n"
)
_CSV_PLACES = (4, 4, 4, 6, 4, 4, 4, 6, 4, 6, 9, 9, 3, 3, 3, 6, 6, 0)
_TUM_PLACES = (4, 4, 4, 9, 9, 9, 9)
_KINDS = {
    ".csv": Kind.TRACK_CSV,
    ".tum": Kind.TRACK_TUM,
    ".gpx": Kind.TRACK_GPX,
    ".geojson": Kind.TRACK_GEOJSON,
}
_DEAD_RECKONING = "dead reckoning"


class _Point(NamedTuple):
    time: str
    latitude: float
    longitude: float
    altitude: float
    dead_reckoned: bool


def track_kind(path: Path) -> Kind:
    """What `export` writes under this name."""
    return _KINDS.get(path.suffix.lower(), Kind.TRACK_BAG)


def export(
    path: Path,
    outputs: Iterable[tuple[Recording, "Output"]],
    settings: Settings,
    frame: str = "map",
) -> None:
    """Write in the format that the suffix names, or else a bag. `frame` is for TUM's one pose."""
    batches = (output.poses for _, output in outputs)
    formats = {
        Kind.TRACK_CSV: _csv(batches),
        Kind.TRACK_TUM: _tum(batches, frame),
        Kind.TRACK_GPX: _gpx(_georeferenced(batches, path)),
        Kind.TRACK_GEOJSON: _geojson(_georeferenced(batches, path)),
    }
    if text := formats.get(kind := track_kind(path)):
        with replacing(path, kind) as scratch, scratch.open("w", encoding="ascii") as file:
            file.writelines(text)
    else:
        _bag(path, outputs, settings)


def _roll_and_pitch(orientation: Floats) -> Floats:
    x, y, z, w = orientation.T
    roll = np.arctan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z)
    return np.column_stack([roll, np.arcsin(np.clip(2 * (w * y - x * z), -1, 1))])


def _csv(batches: Iterable[Poses]) -> Iterator[str]:
    yield CSV_HEADER
    for poses in batches:
        variance = poses.geodetic_covariance[:, [0, 1], [0, 1]]
        yield _rows(
            _CSV_PLACES,
            ",",
            poses,
            poses.odom_position,
            yaw_of(poses.odom_orientation),
            poses.map_position,
            yaw_of(poses.map_orientation),
            poses.twist[:, [0, 5]],
            poses.geodetic,
            np.sqrt(np.where(np.isfinite(poses.geodetic[:, :2]), variance, np.nan)),
            _roll_and_pitch(poses.map_orientation),
            poses.mode.astype(float),
        )


def _tum(batches: Iterable[Poses], frame: str) -> Iterator[str]:
    for poses in batches:
        if frame == "odom":
            yield _rows(_TUM_PLACES, " ", poses, poses.odom_position, poses.odom_orientation)
        else:
            yield _rows(_TUM_PLACES, " ", poses, poses.map_position, poses.map_orientation)


def _rows(places: tuple[int, ...], separator: str, poses: Poses, *columns: Floats) -> str:
    table = np.column_stack(columns)
    return stamped_rows(poses.stamp_ns, zip(table.T, places, strict=True), separator)


def _gpx(points: Iterable[_Point]) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<gpx version="1.1" creator="gyro-denoise" xmlns="http://www.topografix.com/GPX/1/1">\n'
    yield "<trk><trkseg>\n"
    for time, latitude, longitude, altitude, dead_reckoned in points:
        height = f"<ele>{altitude:.2f}</ele>" if np.isfinite(altitude) else ""
        mark = f"<type>{_DEAD_RECKONING}</type>" if dead_reckoned else ""
        yield (
            f'<trkpt lat="{latitude:.9f}" lon="{longitude:.9f}">'
            f"{height}<time>{time}</time>{mark}</trkpt>\n"
        )
    yield "</trkseg></trk>\n</gpx>\n"


def _geojson(points: Iterable[_Point]) -> Iterator[str]:
    """The whole track, and then each dead-reckoned stretch again."""
    stretches: list[str] = []

    def noted() -> Iterator[_Point]:
        for dead_reckoned, group in groupby(points, attrgetter("dead_reckoned")):
            stretch: list[_Point] = []
            for point in group:
                yield point
                if dead_reckoned:
                    stretch.append(point)
            if len(stretch) > 1:
                stretches.append("".join(_line(stretch, f', "mode": "{_DEAD_RECKONING}"')))

    yield '{"type": "FeatureCollection", "features": ['
    yield from _line(noted(), "")
    yield from (f",\n{stretch}" for stretch in stretches)
    yield "]}\n"


def _line(points: Iterable[_Point], properties: str) -> Iterator[str]:
    yield '{"type": "Feature",\n"geometry": {"type": "LineString", "coordinates": ['
    start = end = ""
    for end, latitude, longitude, _, _ in points:
        yield f"{',' if start else ''}\n[{longitude:.9f}, {latitude:.9f}]"
        start = start or end
    yield f']}},\n"properties": {{"start": "{start}", "end": "{end}"{properties}}}}}'


def _georeferenced(batches: Iterable[Poses], path: Path) -> Iterator[_Point]:
    """UTC time and position, ten times a second: maps have no use for more."""
    last_tick, count = -1, 0
    for poses in batches:
        known = np.isfinite(poses.geodetic[:, 0])
        stamps, geodetic = poses.stamp_ns[known], poses.geodetic[known]
        ticks = np.append(last_tick, stamps // TICK_NS)
        keep, last_tick = np.diff(ticks) != 0, ticks[-1]
        times = np.datetime_as_string(stamps[keep].astype("datetime64[ns]"), "ms", "UTC")
        count += len(times)
        unaided = poses.mode[known][keep] == MODES.index(_DEAD_RECKONING)
        yield from map(_Point, times.tolist(), *geodetic[keep].T.tolist(), unaided.tolist())
    if count < 2:
        raise InputError(
            f"cannot write {path}: the track was never georeferenced, which takes GNSS fixes "
            "while driving; .csv and .tum need none"
        )


def _bag(path: Path, outputs: Iterable[tuple[Recording, "Output"]], settings: Settings) -> None:
    """Each message is logged at the arrival of the sample that caused it."""
    from gyro_denoise_ros.recordings.writer import writing_bag  # Slow, and of no use to the others.

    encoder = Encoder(settings)
    with writing_bag(path, Kind.TRACK_BAG) as write:
        for piece, output in outputs:
            encoder.imu_frame = piece.imu_frame
            encoder.antenna_frame = piece.antenna_frame or encoder.antenna_frame
            encoder.root = piece.root or encoder.root
            imu = output.denoised
            arrivals = dict(zip(imu.stamp_ns.tolist(), imu.arrival_ns.tolist(), strict=True))
            speeds = encoder.speeds(output.speeds) if output.speeds else ()
            messages = [
                (arrivals[stamp], topic, payload)
                for topic, stamp, payload in (
                    *encoder.imu(imu),
                    *speeds,
                    *encoder.poses(output.poses),
                )
            ]
            for arrival, topic, payload in sorted(messages, key=itemgetter(0)):
                write(topic, TYPES[topic], arrival, payload)
