"""Where `/tf_static` says the sensors are."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from transforms3d.quaternions import mat2quat, quat2mat

from gyro_denoise_ros.samples import Floats, Mounting

Root = tuple[str, list[float] | None]
"""The top of the robot's static tree and, if that is not the base, the base's pose in it."""


class StaticFrames:
    """Collects static transforms and the sensors' frame names, which may come in any order."""

    def __init__(self, base_frame: str, prefix: str = "", world: Collection[str] = ()) -> None:
        """`base_frame` has its `prefix` already. The `world` frames are no part of the robot."""
        self.base_frame = base_frame.lstrip("/")
        self._prefix = prefix or "".join(self.base_frame.rpartition("/")[:2])
        self._world = world
        self.imu_frame = ""
        self.antenna_frame = ""
        self._parents: dict[str, tuple[str, Floats]] = {}
        self._told = Mounting(0, 0)

    def add(self, transforms: Iterable[Any]) -> None:
        """Take a TFMessage's `transforms`. As in tf2, one that is not a valid pose is ignored."""
        for stamped in transforms:
            shift, turn = stamped.transform.translation, stamped.transform.rotation
            quaternion = np.array([turn.w, turn.x, turn.y, turn.z])
            pose = np.eye(4)
            pose[:3, 3] = shift.x, shift.y, shift.z
            if np.isfinite(pose).all() and abs(np.linalg.norm(quaternion) - 1) < 0.1:
                pose[:3, :3] = quat2mat(quaternion)
                parent = stamped.header.frame_id.lstrip("/")
                child, prefix = stamped.child_frame_id.lstrip("/"), self._prefix
                # Two robots may each attach a sensor of the same name.
                if parent.startswith(prefix) or not self.parent(child).startswith(prefix):
                    self._parents[child] = parent, pose

    def parent(self, frame: str) -> str:
        """Empty if it has none."""
        return self._parents[frame][0] if frame in self._parents else ""

    def root(self) -> Root:
        root, pose = self._to_root(self.base_frame)
        return root, None if root == self.base_frame else [*pose[:3, 3].tolist(), *_xyzw(pose)]

    def lacks_prefix(self) -> bool:
        """Whether the robot's transforms seem to have been published without the prefix."""
        known = {*self._parents, *map(self.parent, self._parents)}
        return self.base_frame not in known and self.base_frame.removeprefix(self._prefix) in known

    def news(self, arrival_ns: int) -> Mounting | None:
        """The mounting, if it differs from the last one given. Ask after any change."""
        imu, antenna = self._pose_in_base(self.imu_frame), self._pose_in_base(self.antenna_frame)
        known: tuple[Any, ...] = (
            None if imu is None else tuple(_xyzw(imu)),
            None if imu is None else tuple(imu[:3, 3].tolist()),
            None if antenna is None else tuple(antenna[:3, 3].tolist()),
        )
        if Mounting(0, 0, *known) == self._told:
            return None
        self._told = Mounting(0, 0, *known)
        return Mounting(arrival_ns, arrival_ns, *known)

    def _pose_in_base(self, frame: str) -> Floats | None:
        """None if no transform joins the two. A driver that names the base itself says nothing."""
        frame = frame.lstrip("/")
        if self._prefix + frame in (*self._parents, self.base_frame):  # The driver omits it.
            frame = self._prefix + frame
        if frame in ("", self.base_frame):
            return None
        (root, pose), (base_root, base) = self._to_root(frame), self._to_root(self.base_frame)
        return np.linalg.inv(base) @ pose if root == base_root else None

    def _to_root(self, frame: str) -> tuple[str, Floats]:
        pose = np.eye(4)
        unvisited = {
            child: link for child, link in self._parents.items() if link[0] not in self._world
        }
        while frame in unvisited:
            frame, link = unvisited.pop(frame)
            pose = link @ pose
        return frame, pose


def _xyzw(pose: Floats) -> list[float]:
    w, x, y, z = mat2quat(pose[:3, :3]).tolist()
    return [x, y, z, w]
