"""The ekf node: denoised samples, SpeedNet and aids in; odometry and TF out."""

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from std_srvs.srv import Empty, Trigger

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.messages.encode import POSE_TYPES
from gyro_denoise_ros.navigation.calibration import NOTHING_PROVED
from gyro_denoise_ros.navigation.navigator import Navigator
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.stage import StageNode
from gyro_denoise_ros.nodes.ekf_parts.aids import Aids
from gyro_denoise_ros.nodes.ekf_parts.calibration_file import CalibrationFile
from gyro_denoise_ros.nodes.ekf_parts.datum import Datum
from gyro_denoise_ros.nodes.ekf_parts.tree import check_tree
from gyro_denoise_ros.nodes.split.exchange import FilterEnd
from gyro_denoise_ros.resume_file import ResumeFile
from gyro_denoise_ros.samples import Imu, Speeds


class EkfNode(StageNode):
    """When `composed`, it is fed through `take` rather than by subscriptions."""

    def __init__(self, *, composed: bool = False) -> None:
        super().__init__("ekf", "imu/data_denoised", POSE_TYPES)
        self._composed = composed
        settings, log = self.settings, self.get_logger()
        self._calibration = (
            CalibrationFile(settings.calibration_file) if settings.calibration_file else None
        )
        self._resume = ResumeFile(settings) if settings.resume_file else None
        calibration = self._calibration.load() if self._calibration else None
        if self._calibration and calibration is None:
            log.warning(f"{self._calibration.path} does not exist yet: starting cold")
        self._navigator = Navigator(settings, calibration)
        if self._resume and (last := self._resume.last):
            self._navigator.resume(last)
            log.warning(f"restarted: {last.summary(settings.datum)} in {self._resume.path}")

    def start(self) -> None:
        if not self._composed:
            self._exchange = FilterEnd(self, self.take)
        self._aids = Aids(self, self._navigator.add)
        self._datum = Datum(self)
        self._datum.update(self._navigator.datum())
        qos.subscribe(self, PoseWithCovarianceStamped, "set_pose", self._on_pose, qos.COMMAND)
        self.create_service(Empty, "reset", self._on_reset)
        self.create_service(Trigger, "save_calibration", self._on_save)
        self.every(self.settings.calibration_period, self._autosave)
        super().start()

    def stop(self) -> None:
        self._autosave(wait=True)
        if self._resume:
            self._resume.flush()
        super().stop()

    def set_imu_frame(self, frame: str, arrival_ns: int) -> None:
        super().set_imu_frame(frame, arrival_ns)
        self._aids.set_imu_frame(frame, arrival_ns)

    def take(self, imu: Imu, speeds: Speeds | None) -> Speeds | None:
        """Filter these samples and publish the poses. Gives the speeds adapted to this vehicle."""
        if not self.active:
            return None
        self.source.heard(len(imu))
        poses, adapted = self._navigator.process(imu, speeds)
        if poses:
            self.publish(self.encoder.poses(poses))
            if self._resume:
                self._resume.write(self._navigator.last_pose(poses))
        return adapted

    def describe(self, now: Health) -> tuple[list[Health], dict[str, object]]:
        status = self._navigator.status()
        self._datum.update(self._navigator.datum())
        check_tree(self, self._aids.frames, now)
        healths = [self._navigator.health]
        if not self._composed:
            healths.append(self._exchange.describe(now))
        if self._calibration and self._calibration.failure:
            now.warnings["save"] = self._calibration.failure
        if self._resume and self._resume.failure:
            now.warnings["resume"] = self._resume.failure
        if (verdict := status.verdict).level != "ok":  # Poses flow even if they are wrong.
            conditions = now.faults if verdict.level == "fault" else now.warnings
            conditions["verdict"] = ": ".join((verdict.summary, *verdict.advice[:1]))
        faulty = self.rivals.present() or any(health.faults for health in (now, *healths))
        return healths, {
            "mode": "fault" if faulty else status.mode,
            "verdict": verdict.summary,
            "drift_percent": 100 * verdict.drift,
            "seconds_since_fix": status.seconds_since_fix,
            "metres_since_fix": status.metres_since_fix,
            "position_sigma": status.position_sigma,
            "speed": status.speed,
            "stopped": status.stopped,
            "time_offset": status.time_offset,
            **{f"trust_{aid}": trust for aid, trust in status.trust.items()},
            **self._aids.describe(now, stopped=status.stopped),
        }

    def _on_pose(self, message: PoseWithCovarianceStamped) -> None:
        point, turn = message.pose.pose.position, message.pose.pose.orientation
        position = np.array([point.x, point.y, point.z])
        orientation = np.array([turn.x, turn.y, turn.z, turn.w])
        covariance = np.reshape(message.pose.covariance, (6, 6))
        frame, length = message.header.frame_id.lstrip("/"), np.linalg.norm(orientation)
        if frame not in ("", self.settings.map_frame):
            problem = f"its frame is {frame!r}, not {self.settings.map_frame!r}"
        elif not (np.linalg.norm(position) < 1e7 and abs(length - 1) < 0.1):
            problem = "it needs a position within 10000 km and a unit quaternion"
        elif not np.isfinite(covariance).all() or (np.diag(covariance) < 0).any():
            problem = "its covariance is not finite, or is negative"
        else:
            self._navigator.set_pose(position, orientation / length, covariance)
            return
        self.health.counts["set_pose_refused"] += 1
        self.get_logger().warning(f"set_pose was refused: {problem}", throttle_duration_sec=1.0)

    def _on_reset(self, _: Empty.Request, response: Empty.Response) -> Empty.Response:
        self._navigator.reset()
        self._datum.update(self._navigator.datum())
        return response

    def _on_save(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._calibration:
            self._calibration.save(calibration := self._navigator.calibration()).result()
            response.success = not self._calibration.failure
            saved = f"saved {self._calibration.path}" if calibration.parts else NOTHING_PROVED
            response.message = self._calibration.failure or saved
        else:
            response.message = "there is nowhere to save: set the calibration_file parameter"
        return response

    def _autosave(self, *, wait: bool = False) -> None:
        """A node that has seen no sample has learned nothing, and leaves the file alone."""
        if self._calibration and self.active and self.source.count:
            saved = self._calibration.save(self._navigator.calibration())
            if wait:
                saved.result()
                if self._calibration.failure:
                    self.get_logger().error(self._calibration.failure)
