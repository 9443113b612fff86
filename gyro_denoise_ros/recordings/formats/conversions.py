"""Messages of other kinds as standard ones in CDR, by the definitions that their bag stores."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from gyro_denoise_ros.inputs import FIX, IMU

Convert = Callable[[bytes], bytes]
VECTOR = "geometry_msgs/msg/Vector3Stamped"
GPS_FIXES = ("gps_msgs/msg/GPSFix", "gps_common/msg/GPSFix")
_WORTH_PARSING = re.compile(r"(MSG|IDL): \w+/(msg/)?(Imu|NavSatFix|GPSFix)\b")
_IDL_PART = re.compile(r"^=+\nIDL: .*\n", re.MULTILINE)


class Embedded(NamedTuple):
    """An Imu or a fix in a message of another type."""

    field: str
    """Dotted, and empty for the message as a whole."""
    msgtype: str
    convert: Convert


@cache
def typestore() -> Typestore:
    """The standard message types."""
    return get_typestore(Stores.ROS2_JAZZY)


def from_ros1(payload: bytes, msgtype: str) -> bytes:
    """A message of a standard type."""
    return bytes(typestore().ros1_to_cdr(payload, msgtype))


@cache
def embedded(msgtype: str, definition: str, ros1: bool) -> list[Embedded]:
    """What a type holds. Raises whatever rosbags does for a definition that it cannot use."""
    if not (_WORTH_PARSING.search(definition) or (msgtype in GPS_FIXES and definition)):
        return []
    parts = _IDL_PART.split(definition)[1:]
    types = {name: kind for part in parts for name, kind in get_types_from_idl(part).items()}
    types = types or get_types_from_msg(definition, msgtype)
    implied = {name: kind for name, kind in typestore().fielddefs.items() if "builtin_" in name}
    store = get_typestore(Stores.EMPTY)
    # rosbags generates code from these. Without constants, they hold only names and sizes.
    store.register({name: ([], fields) for name, (_, fields) in (implied | types).items()})
    read = partial(store.deserialize_ros1 if ros1 else store.deserialize_cdr, typename=msgtype)
    return [
        Embedded(".".join(path), IMU if kind == IMU else FIX, partial(_extract, read, path))
        for path, kind in _find(store, msgtype, ())
    ]


def imu_half(payload: bytes, msgtype: str, field: str) -> bytes:
    """An Imu with only this field, from an Imu or a Vector3Stamped. The intake joins halves."""
    types, absent = typestore().types, np.diag([-1.0, 0, 0]).ravel()
    message: Any = typestore().deserialize_cdr(payload, msgtype)
    zero = types["geometry_msgs/msg/Vector3"](0.0, 0.0, 0.0)
    level = types["geometry_msgs/msg/Quaternion"](0.0, 0.0, 0.0, 1.0)
    half = types[IMU](message.header, level, absent, zero, absent, zero, absent)
    setattr(half, field, getattr(message, field if msgtype == IMU else "vector"))
    setattr(half, f"{field}_covariance", getattr(message, f"{field}_covariance", np.zeros(9)))
    return _serialised(half, IMU)


def _find(
    store: Typestore, msgtype: str, path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], str]]:
    if msgtype in (IMU, FIX, *GPS_FIXES):
        yield path, msgtype
        return
    for name, (node, kind) in store.fielddefs[msgtype][1]:
        if node == Nodetype.NAME:
            yield from _find(store, str(kind), (*path, name))


def _extract(read: Callable[[bytes], Any], path: tuple[str, ...], payload: bytes) -> bytes:
    """Some drivers fill in only the outer header."""
    outer = read(payload)
    inner = reduce(getattr, path, outer)
    if header := getattr(outer, "header", None):
        own = inner.header
        stamp = own.stamp if own.stamp.sec or own.stamp.nanosec else header.stamp
        inner.header = replace(own, stamp=stamp, frame_id=own.frame_id or header.frame_id)
    if inner.__msgtype__ in GPS_FIXES:
        # Its codes above 2 are kinds of corrected fix, which NavSatStatus does not have.
        gps, status = 1, min(inner.status.status, 2)
        inner.status = typestore().types["sensor_msgs/msg/NavSatStatus"](status, gps)
    return _serialised(inner, IMU if inner.__msgtype__ == IMU else FIX)


def _serialised(message: Any, msgtype: str) -> bytes:
    """rosbags takes fields by name, so the message may be of any type that has them."""
    return bytes(typestore().serialize_cdr(message, msgtype, little_endian=True))
