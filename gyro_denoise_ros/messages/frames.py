"""Where `/tf_static` says the sensors are."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from transforms3d.quaternions import mat2quat, quat2mat

from gyro_denoise_ros.samples import Floats, Mounting


class StaticFrames:
    """Collects static transforms and the sensors' frame names, which may come in any order."""

    def __init__(self, base_frame: str) -> None:
        self.base_frame = base_frame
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
                self._parents[stamped.child_frame_id.lstrip("/")] = parent, pose

    def news(self, arrival_ns: int) -> Mounting | None:
        """The mounting, if it differs from the last one given. Ask after any change."""
        imu, antenna = self._pose_in_base(self.imu_frame), self._pose_in_base(self.antenna_frame)
        known = (
            None if imu is None else tuple(np.roll(mat2quat(imu[:3, :3]), -1).tolist()),
            None if imu is None else tuple(imu[:3, 3].tolist()),
            None if antenna is None else tuple(antenna[:3, 3].tolist()),
        )
        if Mounting(0, 0, *known) == self._told:
            return None
        self._told = Mounting(0, 0, *known)
        return Mounting(arrival_ns, arrival_ns, *known)

    def _pose_in_base(self, frame: str) -> Floats | None:
        """None if no transform joins the two. A driver that names the base itself says nothing."""
        if frame.lstrip("/") in ("", self.base_frame.lstrip("/")):
            return None
        (root, pose), (base_root, base) = self._to_root(frame), self._to_root(self.base_frame)
        return np.linalg.inv(base) @ pose if root == base_root else None

    def _to_root(self, frame: str) -> tuple[str, Floats]:
        frame, pose = frame.lstrip("/"), np.eye(4)
        unvisited = dict(self._parents)
        while frame in unvisited:
            frame, link = unvisited.pop(frame)
            pose = link @ pose
        return frame, pose
