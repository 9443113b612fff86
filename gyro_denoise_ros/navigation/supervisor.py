"""Keeps the best hypothesis running: starts it, tries rivals, and saves what has proved itself."""

import math
from collections.abc import Callable

import numpy as np

from gyro_denoise_ros.health import Health
from gyro_denoise_ros.navigation import restart, resume
from gyro_denoise_ros.navigation.aid import Context
from gyro_denoise_ros.navigation.aids import state_layout
from gyro_denoise_ros.navigation.alignment import inversion
from gyro_denoise_ros.navigation.alignment.aligner import Aligner, Proposal, agree
from gyro_denoise_ros.navigation.alignment.window import TICKS, TIME
from gyro_denoise_ros.navigation.calibration import Calibration, calibration_of
from gyro_denoise_ros.navigation.earth import MapFrame
from gyro_denoise_ros.navigation.filter.layout import POSITION
from gyro_denoise_ros.navigation.fusion import Fusion
from gyro_denoise_ros.navigation.integrity.verdict import Evidence, Stream, Verdict, fault, judge
from gyro_denoise_ros.quaternions import yaw_of
from gyro_denoise_ros.samples import FASTEST, MODES, Floats, Message, Mounting
from gyro_denoise_ros.settings import Settings

Messages = list[tuple[Message, float]]
Step = Callable[[Fusion, float, Messages], None]

PROOF = 30.0
"""Seconds of untroubled, taught driving between the calibrations that are kept."""
_ALIGNING, _AIDED, _DEAD_RECKONING, _FAULT = range(len(MODES))


class Supervisor:
    def __init__(
        self,
        settings: Settings,
        health: Health,
        calibration: Calibration | None,
        step: Step,
        last: resume.LastPose | None = None,
    ) -> None:
        self.odom_start = (last.odom[:3], yaw_of(last.odom[3:])) if last else (np.zeros(3), 0.0)
        """The position and yaw that odom is to start from."""
        placed = last and (last.datum or not np.array_equal(last.map, last.odom))
        self.resuming = last if last and placed and last.fits(settings.datum) else None
        """The last run's pose in this map, until it is settled what to make of it."""
        self.frame = MapFrame((self.resuming and self.resuming.datum) or settings.datum)
        self._context, self._step = Context(settings, state_layout(), self.frame, health), step
        if calibration and (names := calibration.impossible()):
            health.warnings["calibration"] = (
                f"the calibration has an impossible {names[0]}, so the vehicle is learned afresh"
            )
            calibration = None
        self.proven = calibration if calibration and calibration.parts else None
        self.fusion = Fusion(self._context)
        self._aligner = Aligner(health)
        self._saved = calibration.sensor if calibration else None
        self._offset = calibration.offset if calibration else 0.0
        self._toppled: Fusion | None = None
        self._asked: tuple[Floats, float, Floats] | None = None
        self._waited = 0.0
        self._ticks, self._examine_at, self._inverted = 0, TICKS, ""

    def renewed(self, last: resume.LastPose | None = None) -> "Supervisor":
        """One that knows only the vehicle, and perhaps where the last run left it."""
        new = Supervisor(
            self._context.settings, self._context.health, self.proven, self._step, last
        )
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

    def place(self, position: Floats, yaw: float, covariance: Floats) -> None:
        """Put `base_link` here in the map: at once, or else when the filter has levelled."""
        self._asked, self.resuming = (position, yaw, covariance), None
        self._resume()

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
        elif (
            self._ticks > self._examine_at
            and fusion.filter.aided
            and not self._inverted
            and inversion.tilt_noise(fusion) > inversion.SUSPECT
        ):
            self._examine_axes(fusion)
        self._ticks += not fusion.filter.stopped
        self._resume()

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

    def _replay(self, proposal: Proposal, known: Calibration | None = None) -> Fusion | None:
        """None if its speed runs away."""
        rival, fit = restart.begin(self._context, proposal, known, self._aligner.tf), proposal.fit
        for interval in proposal.intervals:
            rival.filter.integrate(interval.samples)
            if fit and interval.summary[TIME] >= fit.time:
                restart.align(rival, fit)
                fit = None
            self._step(rival, interval.summary[TIME], interval.messages)
            rival.sightings = []
            if not abs(rival.filter.speed) < FASTEST:
                return None
        return rival

    def _examine_axes(self, fusion: Fusion) -> None:
        """Each examination that finds nothing lengthens the wait for the next."""
        self._examine_at = 5 * self._ticks // 4
        if proposal := self._aligner.fit(fusion, self._saved, self._offset):
            self._inverted = inversion.inverted_axis(fusion, proposal, self._replay)

    def _try(self, proposal: Proposal) -> None:
        old, intervals, known = self.fusion, proposal.intervals, self._knowledge(proposal)
        if not (rival := self._replay(proposal, known)):
            if not old.running:
                self._aligner.interrupt()
            return
        since = (intervals[0].summary[TIME] + intervals[-1].summary[TIME]) / 2
        better = old.monitor.misfit(since) - rival.monitor.misfit(since) > proposal.margin
        sound = (rival.monitor.trouble_began() or -math.inf) < since and agree(
            rival.sensor, proposal.sensor, math.pi
        )
        if proposal.margin == -math.inf or (better and sound):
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
        if forgotten and self._saved and "moved" not in health.warnings:
            health.counts["imu_moved"] += 1
            health.warnings["moved"] = (
                "the IMU has been moved since it was calibrated, "
                "so the vehicle is being learned again"
            )
        self._aligner.check_tf(new.sensor)
        self._warn_of_gains(*new.filter.gains)

    def _resume(self) -> None:
        """Take the pose that was asked for, or the last run's."""
        if self._asked and self.fusion.running:
            resume.place(self.fusion, *self._asked)
            self._asked = None
        elif self.resuming and self.fusion.running:
            if resume.resume(self.fusion, self.resuming, self._waited):
                self.resuming = None
            self._waited += self.fusion.filter.tick.duration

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
                f"{wrong}, as the driving shows; that is corrected, but fix the driver"
            )

    def _keep(self, fusion: Fusion) -> None:
        """With fixes, proof is a self-test; without, it is the wheels' agreement."""
        tested = fusion.self_test.passed > 1 or not fusion.monitor.source
        if (
            tested
            and fusion.forward_known
            and fusion.filter.gains[0] > 0
            and not self._inverted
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
        evidence = self._evidence([])
        if fault(evidence):
            return _FAULT
        if not evidence.running or (evidence.hearing and not evidence.aligned):
            return _ALIGNING
        return _AIDED if self.fusion.filter.aided else _DEAD_RECKONING

    def verdict(self, unused: list[Stream]) -> Verdict:
        return judge(self._evidence(unused))

    def _evidence(self, unused: list[Stream]) -> Evidence:
        fusion, ekf, monitor = self.fusion, self.fusion.filter, self.fusion.monitor
        return Evidence(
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
            inverted_axis=self._inverted,
            drift=fusion.self_test.drift,
            has_wheels="wheels" in ekf.innovations,
            unused=unused,
        )
