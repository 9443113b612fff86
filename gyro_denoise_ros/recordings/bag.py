"""A bag as the pipeline's inputs, whole or piece by piece."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gyro_denoise_ros.inputs import FIX, INPUTS
from gyro_denoise_ros.messages import decode
from gyro_denoise_ros.messages.frames import Root, StaticFrames
from gyro_denoise_ros.recordings.storage import Bag, open_bag
from gyro_denoise_ros.recordings.topics import input_topics, switched_on
from gyro_denoise_ros.samples import Message, RawImu
from gyro_denoise_ros.settings import Settings

PIECE = 8192
"""Messages read at a time: enough to vectorise, few enough that memory stays flat."""
SILENCE_NS = 5_000_000_000


@dataclass
class Recording:
    """A drive, or a stretch of one. Samples and aids are each in order of arrival."""

    imu: RawImu
    aids: list[Message] = field(default_factory=list)
    imu_frame: str = "imu_link"
    warnings: list[str] = field(default_factory=list)
    """What could not be read, from the start of the bag to the end of this stretch."""
    antenna_frame: str = ""
    root: Root | None = None


def read_recording(
    path: Path, *chosen: str | None, settings: Settings | None = None, aids: bool = True
) -> Recording:
    """All of a bag's inputs, or with `aids=False` its IMU alone."""
    pieces = list(stream_recording(path, *chosen, settings=settings, aids=aids))
    return Recording(
        RawImu.join([piece.imu for piece in pieces]),
        [aid for piece in pieces for aid in piece.aids],
        pieces[-1].imu_frame,
        pieces[-1].warnings,
        pieces[-1].antenna_frame,
        pieces[-1].root,
    )


def stream_recording(
    path: Path, *chosen: str | None, settings: Settings | None = None, aids: bool = True
) -> Iterator[Recording]:
    """`read_recording` in pieces, any of which may have no IMU samples.

    `chosen` are those of `input_topics`. Inputs that the settings turn off are left out.
    """
    settings = settings or Settings()
    with open_bag(path) as bag:
        topics = switched_on(input_topics(bag, *chosen, aids=aids), settings)
        world = settings.odom_frame, settings.map_frame
        yield from read_pieces(bag, topics, settings.base_link_frame, world)


def read_pieces(
    bag: Bag, topics: dict[str, str], base_frame: str, world: tuple[str, ...] = ()
) -> Iterator[Recording]:
    """Pieces of the `input_topics`. Messages that arrived at the same instant are never parted."""
    feeds = {
        topic: [each for each in INPUTS if topics.get(each.topic) == topic]
        for topic in topics.values()
    }
    tf_topic = topics.get("tf_static")
    imu_topic = topics.get("imu/data_raw")
    frames = StaticFrames(base_frame, world=world)
    payloads: list[bytes] = []
    arrivals: list[int] = []
    aids: list[Message] = []

    def piece() -> Recording:
        imu = _decode_sound(bag, payloads, arrivals)
        return Recording(
            imu, aids, frames.imu_frame, list(bag.warnings), frames.antenna_frame, frames.root()
        )

    previous, started = 0, False
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for topic, arrival, payload in bag.messages(feeds):
        if len(payloads) + len(aids) >= PIECE and arrival > previous:
            yield piece()
            payloads, arrivals, aids = [], [], []
        if topic not in last:
            first[topic] = arrival
        previous = last[topic] = arrival
        if topic == imu_topic:
            payloads.append(payload)
            arrivals.append(arrival)
            if started and not feeds[topic]:
                continue
        if (message := bag.deserialize(topic, payload)) is None:
            continue
        aids += [each.decode(message, arrival) for each in feeds[topic]]
        if topic == tf_topic:
            frames.add(message.transforms)
        elif topic == imu_topic and not started:
            started, frames.imu_frame = True, message.header.frame_id
        elif FIX in feeds[topic][0].types and message.header.frame_id != frames.antenna_frame:
            frames.antenna_frame = message.header.frame_id
        else:
            continue
        if mounting := frames.news(arrival):
            aids.append(mounting)
    if imu_topic and not started:
        raise bag.refusal(f"no message on {imu_topic} could be read")
    for topic, arrival in last.items():
        if topic != tf_topic and previous - arrival > SILENCE_NS:
            seconds = (arrival - first[topic]) / 1e9
            bag.warn(f"{topic} stops after {seconds:.0f} s, though the recording goes on")
    yield piece()


def _decode_sound(bag: Bag, payloads: list[bytes], arrivals: list[int]) -> RawImu:
    """Decode Imu messages, halving the batch to find any that are malformed."""
    try:
        return decode.decode_imus(payloads, arrivals)
    except ValueError:
        if len(payloads) == 1:
            bag.warn("malformed Imu messages were skipped")
            return decode.decode_imus([], [])
        halves = slice(len(payloads) // 2), slice(len(payloads) // 2, None)
        return RawImu.join([_decode_sound(bag, payloads[h], arrivals[h]) for h in halves])
