"""A first pass over a bag: how long it is, what to score against, and where outages can go."""

from array import array
from pathlib import Path

import numpy as np

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.evaluation.outages import LEAP_NS, Outage, Timeline
from gyro_denoise_ros.evaluation.reference import FixReference, PoseReference, Reference
from gyro_denoise_ros.inputs import POSES
from gyro_denoise_ros.messages.decode import stamp_ns
from gyro_denoise_ros.quaternions import yaw_of
from gyro_denoise_ros.recordings.bag import read_pieces
from gyro_denoise_ros.recordings.reference_speed import is_good
from gyro_denoise_ros.recordings.storage import Bag
from gyro_denoise_ros.recordings.tables.text import TITLE_LINES
from gyro_denoise_ros.recordings.topics import named_topic
from gyro_denoise_ros.samples import Fix, Floats, PoseFix

DURATIONS = (30.0, 60.0, 120.0)
SHORT_DURATION = 10.0
LEAD_IN = 90
SPACING = 30
MOST_STARTS = 100
MOST_SKEW = 2.0
SLOWEST = 0.2
LEAST_REACH = 5.0

_TUM_LAYOUT = "lines of `stamp x y z qx qy qz qw`, in UTF-8 with decimal points"


def survey(
    bag: Bag, topics: dict[str, str], source: str | None, *, use_gnss: bool = True
) -> tuple[Reference, float]:
    """The reference, and the seconds from the first IMU stamp to the last.

    `source` is a TUM file or a pose topic. With None, the reference is the bag's fixes, or its
    `pose` input if the filter will have no fixes.
    """
    timeline, fixes, poses = Timeline(), array("d"), array("d")
    needed = ["imu/data_raw", *(["gps/fix", "pose"] if source is None else [])]
    for piece in read_pieces(bag, {name: topics[name] for name in needed if name in topics}, ""):
        times, end = timeline.withheld_times(piece).tolist(), timeline.turned_back_ns
        for aid, time in zip(piece.aids, times, strict=True):
            if end and aid.arrival_ns >= end:
                break
            if isinstance(aid, Fix) and use_gnss and is_good(aid):
                variance = aid.variance[0] if aid.variance[0] > 0 else 0.0
                fixes.extend((time, aid.latitude, aid.longitude, variance))
            elif isinstance(aid, PoseFix):
                poses.extend((time, *aid.position, *aid.orientation))
        if end:
            bag.warn(
                f"the IMU's stamps leap back after {timeline.length:.0f} s: scoring ends there"
            )
            break
    if source is None:
        if fixes or not poses:
            rows = _in_order(np.array(fixes).reshape(-1, 4))
            sigma = float(np.sqrt(np.median(rows[:, 3]))) if len(rows) else 0.0
            return FixReference(rows[:, 0], rows[:, 1:3], sigma or None), timeline.length
        source = topics["pose"]
        name, rows = "the withheld poses", np.array(poses).reshape(-1, 8)
    elif is_file(source):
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
    reference = PoseReference(name, rows[:, 0], points, yaw)
    if abs(skew := np.degrees(reference.skew())) > MOST_SKEW:
        bag.warn(
            f"{source} travels {skew:.0f}° off its own x axis, which counts as drift: "
            "it must give the pose of base_link, with x forward and z up"
        )
    return reference, timeline.length


def is_file(source: str) -> bool:
    """Whether a reference is named by a path. A topic's name has no dot."""
    return "." in source or Path(source).is_file()


def choose_outages(reference: Reference, length: float) -> list[Outage]:
    """Outages in which the vehicle moves and that can be scored, after a lead-in with GNSS."""
    away = np.abs(reference.points - reference.points[:1]) > LEAST_REACH
    seconds = reference.seconds(length)
    seconds = seconds[seconds >= reference.time[away].min(initial=np.inf)]
    starts = seconds[min(LEAD_IN, len(seconds) // 2) :]
    starts = starts[:: max(SPACING, -(-len(starts) // MOST_STARTS))]
    for durations in (DURATIONS, (SHORT_DURATION,)):
        candidates = [Outage(start, d) for start in starts.tolist() for d in durations]
        if outages := [o for o in candidates if o.end <= length and _scorable(o, reference)]:
            return outages
    return []


def _scorable(outage: Outage, reference: Reference) -> bool:
    path = reference.at(np.linspace(outage.start, outage.end, 11))
    reach = max(LEAST_REACH, SLOWEST * outage.duration / 2)
    return bool(np.isfinite(path[[0, -1]]).all() and np.nanmax(np.abs(path - path[0])) >= reach)


def _in_order(rows: Floats) -> Floats:
    """The finite rows, one for each time in the first column."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    return rows[np.unique(rows[:, 0], return_index=True)[1]]


def _read_tum(path: Path, zero_ns: int) -> Floats:
    """Fields may be parted by spaces, tabs or commas. Lines before the first pose are a title."""
    values = array("d")
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, 1):
                fields = line.partition("#")[0].replace(",", " ").split()
                try:
                    row = [float(field) for field in fields]
                except ValueError:
                    row = []
                if len(row) == 8:
                    values.extend(row)
                elif fields and (values or row or number > TITLE_LINES):
                    raise InputError(f"{path}, line {number}: a TUM file has {_TUM_LAYOUT}")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if not values:
        raise InputError(f"{path} has no poses: a TUM file has {_TUM_LAYOUT}")
    rows = np.array(values).reshape(-1, 8)
    rows[:, 0] -= zero_ns / 1e9
    return rows


def _read_poses(bag: Bag, name: str, zero_ns: int) -> Floats:
    """Rows as in a TUM file, up to any leap back in time."""
    values = array("d")
    for topic, _, payload in bag.messages([named_topic(bag, name, POSES)]):
        if message := bag.deserialize(topic, payload):
            pose = getattr(message.pose, "pose", message.pose)
            point, turn = pose.position, pose.orientation
            time = (stamp_ns(message) - zero_ns) / 1e9
            if values and time < values[-8] - LEAP_NS / 1e9:
                break
            values.extend((time, point.x, point.y, point.z, turn.x, turn.y, turn.z, turn.w))
    return np.array(values).reshape(-1, 8)
