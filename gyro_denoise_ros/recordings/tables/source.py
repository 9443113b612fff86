"""A table, and the role of each column that is taken from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.recordings.tables.text import Header, Table, Wanted

GYRO = ("gyro x", "gyro y", "gyro z")
ACCEL = ("accel x", "accel y", "accel z")
GRAVITY_AXES = ("gravity x", "gravity y", "gravity z")
"""Added to an acceleration from which the logger has taken them."""
KINDS = {
    "time": "time",
    **dict.fromkeys(GYRO, "gyro"),
    **dict.fromkeys(ACCEL + GRAVITY_AXES, "accel"),
    **dict.fromkeys(("latitude", "longitude", "course"), "angle"),
    **dict.fromkeys(("altitude", "accuracy", "vertical accuracy"), "length"),
    **dict.fromkeys(("speed", "wheel speed"), "speed"),
}
"""The kind of unit of each role. One more role, `date`, is read together with `time`."""


@dataclass(frozen=True)
class Source:
    """A table and what to take from it."""

    table: Table
    required: Wanted
    optional: Wanted = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    """By kind, for a logger whose header does not give them."""
    offset_ns: int = 0
    """Added to its times."""
    repeats_readings: bool = False
    """Each row has the last reading and its time, which is zero before the first."""

    def locate(self) -> tuple[Header, dict[str, int]]:
        """The header, and the place in it of each role that is there."""
        header = self.table.header(self.required)
        present = {role: names for role, names in self.optional.items() if header.places(names)}
        wanted = {**self.required, **present}
        header = self.table.header(wanted)
        places = {role: header.places(names)[0] for role, names in wanted.items()}
        if len(set(places.values())) < len(places):
            raise InputError(f"{self.table.file}: one column is named for two things")
        return header, places


@dataclass(frozen=True)
class Layout:
    """How a logger has saved a drive."""

    name: str
    sources: Sequence[Source]
    gravity_reads: str = "up"
    """At rest: up as in ROS, or down as on iOS."""
    yaw_rate_in_y: bool = False
    """The gyro's second column is about the vertical, whichever axis that is."""


def axes(roles: Sequence[str], *patterns: str) -> dict[str, list[str]]:
    """The names of three columns, from patterns in which {} stands for x, y or z."""
    return {role: [pattern.format(role[-1]) for pattern in patterns] for role in roles}
