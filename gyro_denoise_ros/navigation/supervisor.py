"""Keeps the best hypothesis running: starts it, tries rivals, and saves what has proved itself."""

import math
from collections.abc import Callable

import numpy as np

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation import restart
from gyro_denoise_ros.navigation.aid import Context
from gyro_denoise_ros.navigation.aids import state_layout
from gyro_denoise_ros.navigation.alignment.aligner import Aligner, Proposal, agree
from gyro_denoise_ros.navigation.alignment.window import TIME
from gyro_denoise_ros.navigation.calibration import Calibration, calibration_of
from gyro_denoise_ros.navigation.earth import MapFrame
from gyro_denoise_ros.navigation.filter.layout import POSITION, YAW_RESPONSE
from gyro_denoise_ros.navigation.fusion import Fusion
from gyro_denoise_ros.navigation.integrity.verdict import REPEATED, Evidence, Stream, Verdict, judge
from gyro_denoise_ros.samples import MODES, Floats, Message, Mounting
from gyro_denoise_ros.settings import Settings

Messages = list[tuple[Message, float]]
Step = Callable[[Fusion, float, Messages], None]

PROOF = 30.0
"""Seconds of untroubled, taught driving between the calibrations that are kept."""
KNOWN_HEADING = 0.5
"""rad: the largest sigma with which a heading that is given counts as an alignment."""
_ALIGNING, _AIDED, _DEAD_RECKONING, _FAULT = range(len(MODES))


class Supervisor:
    def __init__(
        self, settings: Settings, health: Health, calibration: Calibration | None, step: Step
    ) -> None:
        self.frame = MapFrame(settings.datum)
        self._context, self._step = Context(settings, state_layout(), self.frame, health), step
        if calibration and (names := calibration.impossible()):
            health.warnings["calibration"] = (
                f"the calibration has an impossible {names[0]}, so the vehicle is learned afresh"
            )
            calibration = None
        self.proven = calibration if calibration and calibration.parts else None
        self.fusion = Fusion(self._context)
        self.odom_start = np.zeros(3), 0.0
        """The position and yaw that odom is to start from."""
        self._aligner = Aligner(health)
        self._saved = calibration.sensor if calibration else None
        self._offset = calibration.offset if calibration else 0.0
        self._toppled: Fusion | None = None
        self._asked: tuple[Floats, float, Floats] | None = None

    def renewed(self) -> "Supervisor":
        """One that knows only the vehicle."""
        new = Supervisor(self._context.settings, self._context.health, self.proven, self._step)
        if self._aligner.tf:
            new.tell(self._aligner.tf)
        return new

    def tell(self, tf: Mounting) -> None:
        self._aligner.tell(tf)
        restart.place_sensors(self.fusion, tf)

    def restart(self, time: float, sample: Floats) -> None:
        """Time has leapt to this sample."""
        self.fusion.restart(time, sample)
        self._aligner.interrupt()

    def place(self, position: Floats, yaw: float, sigmas: Floats) -> None:
        """Put `base_link` here in the map: at once, or else when the filter has levelled."""
        fusion, ekf = self.fusion, self.fusion.filter
        self._asked = None if fusion.running else (position, yaw, sigmas)
        if fusion.running:
            ekf.set_heading(yaw, min(float(sigmas[5]), 1.0))
            ekf.place(position, sigmas[:3].tolist(), placed=True)
            if sigmas[5] > KNOWN_HEADING:
                fusion.lose_heading(float(sigmas[5]))
            fusion.monitor.metres = 0.0
            self.frame.by_hand = True

    def close_tick(self, time: float, messages: Messages) -> None:
        """Run the tick, and then see whether another hypothesis would do better."""
        fusion, aligner = self.fusion, self._aligner
        self._step(fusion, time, messages)
        aligner.follow(fusion, messages)
        if fusion.running and aligner.toppled(fusion):
            self._level_again(fusion)
        elif proposal := aligner.propose(fusion, self._saved, self._offset):
            self._try(proposal)
        elif fusion.taught_for > PROOF:
            self._keep(fusion)

    def _level_again(self, fusion: Fusion) -> None:
        health, ekf = self._context.health, fusion.filter
        health.counts["realigned"] += 1
        health.warnings["motion"] = (
            "the IMU did not move like a wheeled vehicle, so the filter started again: "
            "fix it firmly to the body"
        )
        fusion.lose_heading(math.inf)
        ekf.inflate(POSITION, (100.0,) * 3)
        self._toppled, self.fusion = fusion, Fusion(self._context)
        self.restart(ekf.time, ekf.tick.samples[-1])

    def _try(self, proposal: Proposal) -> None:
        old, fit, intervals = self.fusion, proposal.fit, proposal.intervals
        known = self._knowledge(proposal)
        rival = restart.begin(self._context, proposal, known, self._aligner.tf)
        for interval in intervals:
            rival.filter.integrate(interval.samples)
            if fit and interval.summary[TIME] >= fit.time:
                restart.align(rival, fit)
                fit = None
            self._step(rival, interval.summary[TIME], interval.messages)
            rival.sightings = []
        since = (intervals[0].summary[TIME] + intervals[-1].summary[TIME]) / 2
        if (
            proposal.margin == -math.inf
            or old.monitor.misfit(since) - rival.monitor.misfit(since) > proposal.margin
        ):
            self._adopt(rival, forgotten=known is None)

    def _knowledge(self, proposal: Proposal) -> Calibration | None:
        """What was learned, as far as it holds for the proposal's sensor."""
        old, sigma = self.fusion, proposal.fit.forward_sigma if proposal.fit else 0.0
        sound = old.filter.released and old.forward_known and not old.filter.aligned
        if (
            sound
            and old.monitor.trouble_began() is None
            and agree(old.sensor, proposal.sensor, sigma)
        ):
            return calibration_of(old)
        return self.proven if self._saved and agree(self._saved, proposal.sensor, sigma) else None

    def _adopt(self, new: Fusion, *, forgotten: bool) -> None:
        health, old = self._context.health, self._toppled or self.fusion
        new.context.health = health
        self.fusion, self._toppled = new, None
        if not old.running:
            new.filter.set_odom(*self.odom_start)
            if not new.monitor.source:
                new.filter.set_heading(self.odom_start[1], 0.0)
                new.lose_heading(math.inf)
                new.filter.place(self.odom_start[0], (0.0,) * 3, placed=False)
        else:
            restart.hand_over(old, new)
            if old.filter.aligned and old.self_test.passed > 2:
                health.counts["realigned"] += 1
        if self._asked and not new.filter.aligned:
            self._resume(new)
        if forgotten and self._saved and "moved" not in health.warnings:
            health.counts["imu_moved"] += 1
            health.warnings["moved"] = (
                "the IMU has been moved since it was calibrated, "
                "so the vehicle is being learned again"
            )
        self._aligner.check_tf(new.sensor)
        self._warn_of_gains(*new.filter.gains)

    def _resume(self, fusion: Fusion) -> None:
        """Take the pose that was asked for, unless a fix shows that it was moved meanwhile."""
        asked, self._asked = self._asked, None
        if asked:
            ekf = fusion.filter
            sigma = math.hypot(ekf.sigma(POSITION), *asked[2][:2])
            if (
                not fusion.monitor.source
                or math.dist(ekf.base_position()[:2], asked[0][:2]) < 4 * sigma
            ):
                self.place(*asked)

    def _warn_of_gains(self, gyro: float, accel: float) -> None:
        warnings = self._context.health.warnings
        warnings.pop("gains", None)
        if accel < 0 or (gyro > 0 and gyro != 1):
            wrong = (
                "the accelerometer's sign is reversed"
                if accel < 0
                else f"the gyro's scale is 1/{gyro:.3g} of what it should be"
            )
            warnings["gains"] = (
                f"{wrong}, as the driving shows; that is corrected, but mend the driver"
            )

    def _keep(self, fusion: Fusion) -> None:
        """With fixes, proof is a self-test; without, it is the wheels' agreement."""
        tested = fusion.self_test.passed > 1 or not fusion.monitor.source
        if (
            tested
            and fusion.forward_known
            and fusion.filter.gains[0] > 0
            and fusion.monitor.trouble_began() is None
        ):
            calibration = calibration_of(fusion)
            if not calibration.impossible():
                self.proven, self._saved, self._offset = (
                    calibration,
                    fusion.sensor,
                    calibration.offset,
                )
                for kind in "moved", "motion", "calibration":
                    self._context.health.warnings.pop(kind, None)
                self._aligner.check_tf(fusion.sensor)
            fusion.taught_for = 0.0

    def mode(self) -> int:
        """An index into `MODES`."""
        fusion, ekf = self.fusion, self.fusion.filter
        if len(fusion.monitor.resets) >= REPEATED or ekf.gains[0] < 0:
            return _FAULT
        if not fusion.running or (fusion.monitor.hearing and not ekf.aligned):
            return _ALIGNING
        return _AIDED if ekf.aided else _DEAD_RECKONING

    def verdict(self, unused: list[Stream]) -> Verdict:
        fusion, ekf, monitor = self.fusion, self.fusion.filter, self.fusion.monitor
        evidence = Evidence(
            running=fusion.running,
            aligned=ekf.aligned,
            located=bool(monitor.source),
            hearing=monitor.hearing,
            unaligned_for=self._aligner.unaligned_for,
            forward_known=fusion.forward_known,
            resets=len(monitor.resets),
            strains=len(monitor.strains),
            fix_scatter=self._aligner.fix_scatter,
            gyro_gain=ekf.gains[0],
            gyro_error=float(ekf.x[YAW_RESPONSE : YAW_RESPONSE + 3] @ ekf.mount[2]),
            drift=fusion.self_test.drift,
            has_wheels="wheels" in ekf.innovations,
            unused=unused,
        )
        return judge(evidence)
