"""A first pass over a bag: how long it is, what to score against, and where outages can go."""

import warnings
from array import array
from pathlib import Path

import numpy as np

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.evaluation.outages import Outage, Timeline
from gyro_denoise_ros.evaluation.reference import FixReference, PoseReference, Reference
from gyro_denoise_ros.messages.decode import stamp_ns
from gyro_denoise_ros.recordings.bag import read_pieces
from gyro_denoise_ros.recordings.exports import yaw_of
from gyro_denoise_ros.recordings.storage import Bag
from gyro_denoise_ros.recordings.topics import ODOMETRY, named_topic
from gyro_denoise_ros.samples import Fix, Floats

POSE_TYPES = (
    ODOMETRY,
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
)
WORST_FIX_SIGMA = 10.0
DURATIONS = (30.0, 60.0, 120.0)
SHORT_DURATION = 10.0
LEAD_IN = 90.0
SPACING = 30.0
MOST_STARTS = 100
SLOWEST = 0.2
LEAST_REACH = 5.0


def survey(bag: Bag, topics: dict[str, str], source: str | None) -> tuple[Reference, float]:
    """The reference, and the seconds from the first IMU stamp to the last.

    `source` is a TUM file or a pose topic; with None, the bag's fixes are the reference.
    """
    timeline, fixes = Timeline(), array("d")
    needed = {name: topic for name, topic in topics.items() if name.endswith(("data_raw", "fix"))}
    for piece in read_pieces(bag, needed, ""):
        for fix, time in zip(piece.aids, timeline.gnss_times(piece).tolist(), strict=True):
            if isinstance(fix, Fix) and _trustworthy(fix):
                fixes.extend((time, fix.latitude, fix.longitude))
    if source is None:
        rows = _in_order(np.array(fixes).reshape(-1, 3))
        return FixReference(rows[:, 0], rows[:, 1:]), timeline.length
    if is_file(source):
        name, rows = Path(source).name, _read_tum(Path(source), timeline.zero_ns)
    else:
        name, rows = source, _read_poses(bag, source, timeline.zero_ns)
    rows = _in_order(rows)
    if not len(rows) or rows[0, 0] > timeline.length or rows[-1, 0] < 0:
        raise InputError(
            f"{bag.path}: {source} has no pose stamped in the {timeline.length:.0f} s "
            f"from the first IMU stamp, {timeline.zero_ns / 1e9:.3f}"
        )
    yaw = yaw_of(rows[:, 4:]) if np.ptp(rows[:, 4:], axis=0).any() else None
    points = np.asarray(rows[:, 1:3] @ [1, 1j], complex)
    return PoseReference(name, rows[:, 0], points, yaw), timeline.length


def is_file(source: str) -> bool:
    """Whether a reference is named by a path. A topic's name has no dot."""
    return "." in source or Path(source).is_file()


def choose_outages(reference: Reference, length: float) -> list[Outage]:
    """Outages in which the vehicle moves and that can be scored, after a lead-in with GNSS."""
    if not len(reference.time):
        return []
    moving = reference.time[np.abs(reference.points - reference.points[0]) > LEAST_REACH]
    first, last = max(moving[0], 0) if len(moving) else length, min(reference.time[-1], length)
    first = np.ceil(first + min(LEAD_IN, (last - first) / 2))
    spacing = max(SPACING, np.ceil((last - first) / MOST_STARTS))
    for durations in (DURATIONS, (SHORT_DURATION,)):
        candidates = [
            Outage(t, d) for t in np.arange(first, last, spacing).tolist() for d in durations
        ]
        if outages := [o for o in candidates if o.end <= last and _scorable(o, reference)]:
            return outages
    return []


def _scorable(outage: Outage, reference: Reference) -> bool:
    path = reference.at(np.linspace(outage.start, outage.end, 11))
    reach = max(LEAST_REACH, SLOWEST * outage.duration / 2)
    return bool(np.isfinite(path[[0, -1]]).all() and np.nanmax(np.abs(path - path[0])) >= reach)


def _trustworthy(fix: Fix) -> bool:
    placed = abs(fix.latitude) <= 90 and (fix.latitude, fix.longitude) != (0, 0)
    return fix.status >= 0 and placed and not fix.variance[0] > WORST_FIX_SIGMA**2


def _in_order(rows: Floats) -> Floats:
    """The finite rows, one for each time in the first column."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    return rows[np.unique(rows[:, 0], return_index=True)[1]]


def _read_tum(path: Path, zero_ns: int) -> Floats:
    layout = "lines of `stamp x y z qx qy qz qw`"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # An empty file is refused below.
            rows = np.loadtxt(path, ndmin=2, encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or 'no such file'}") from error
    except ValueError as error:
        raise InputError(f"{path} is not a TUM file of {layout}: {error}") from error
    if rows.shape[1] != 8:
        raise InputError(f"{path} is not a TUM file of {layout}")
    rows[:, 0] -= zero_ns / 1e9
    return rows


def _read_poses(bag: Bag, name: str, zero_ns: int) -> Floats:
    """Rows as in a TUM file."""
    values = array("d")
    for topic, _, payload in bag.messages([named_topic(bag, name, POSE_TYPES)]):
        if message := bag.deserialize(topic, payload):
            pose = getattr(message.pose, "pose", message.pose)
            point, turn = pose.position, pose.orientation
            time = (stamp_ns(message) - zero_ns) / 1e9
            values.extend((time, point.x, point.y, point.z, turn.x, turn.y, turn.z, turn.w))
    return np.array(values).reshape(-1, 8)
