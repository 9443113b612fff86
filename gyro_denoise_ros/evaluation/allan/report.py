"""A resting IMU's curves, and their terms as a table and as parameter files."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from gyro_denoise_ros.denoise.denoiser import Denoiser
from gyro_denoise_ros.evaluation.allan.comparison import SETTLED
from gyro_denoise_ros.evaluation.allan.deviation import TERMS, Curve, Term, analyse
from gyro_denoise_ros.evaluation.allan.stillness import Still
from gyro_denoise_ros.settings import Settings

_DEGREE = math.degrees(1)
_GYRO = {
    "quantisation": ("quantisation noise", "arcsec", _DEGREE * 3600),
    "white": ("angle random walk", "deg/sqrt(h)", _DEGREE * 60),
    "instability": ("bias instability", "deg/h", _DEGREE * 3600),
    "walk": ("rate random walk", "deg/h/sqrt(h)", _DEGREE * 3600 * 60),
    "ramp": ("rate ramp", "deg/h^2", _DEGREE * 3600**2),
}
_ACCEL = {
    "quantisation": ("quantisation noise", "m/s", 1.0),
    "white": ("velocity random walk", "m/s^2/sqrt(Hz)", 1.0),
    "instability": ("bias instability", "m/s^2", 1.0),
    "walk": ("acceleration random walk", "m/s^3/sqrt(Hz)", 1.0),
    "ramp": ("acceleration ramp", "m/s^3", 1.0),
}
"""Each term's title, its customary unit, and how many of those make the SI one."""
_PARAMETERS = (
    ("gyro", "white", "gyro_noise_density", "gyroscope_noise_density"),
    ("gyro", "walk", "gyro_random_walk", "gyroscope_random_walk"),
    ("accel", "white", "accel_noise_density", "accelerometer_noise_density"),
    ("accel", "walk", "accel_random_walk", "accelerometer_random_walk"),
)
"""The curve and the term, then the name in this package and in Kalibr."""


@dataclass(frozen=True)
class Analysis:
    """`curves` are `gyro`, `denoised` and `accel`, all over the same `seconds`."""

    curves: dict[str, Curve]
    seconds: float
    rate: float
    topic: str

    @classmethod
    def of(cls, still: Still, settings: Settings) -> "Analysis":
        """The first seconds are left out, as the denoiser finds the bias in them."""
        raw, rate = still.imu, still.rate
        signals = {
            "gyro": raw.gyro,
            "denoised": Denoiser(settings).process(raw).gyro,
            "accel": raw.accel,
        }
        first = round(SETTLED * rate)
        curves = {name: analyse(values[first:], rate) for name, values in signals.items()}
        return cls(curves, (len(raw) - first) / rate, rate, still.topic)

    def table(self, name: Path) -> str:
        """For the terminal."""
        lines = [f"{name}: {self.seconds:.0f} s at rest, {self.rate:.1f} Hz"]
        for heading, terms, curves in (
            ("Gyro", _GYRO, {"raw": "gyro", "denoised": "denoised"}),
            ("Accelerometer", _ACCEL, {"raw": "accel"}),
        ):
            columns = "".join(f"{f'{kind} {axis}':>11}" for kind in curves for axis in "xyz")
            lines.append(f"\n{heading:40}{columns}")
            for term, (title, unit, scale) in terms.items():
                sizes = "".join(
                    f"{'' if each.resolved else '<'}{each.size * scale:.3g}".rjust(11)
                    for curve in curves.values()
                    for each in self.curves[curve].terms[term]
                )
                lines.append(f"{f'{title}, {unit}':40}{sizes}")
        lines.append("\n< marks an upper bound: that term dominates no part of the curve.")
        return "\n".join(lines)

    def too_short(self) -> list[str]:
        """A line for each sensor whose curve ends before it reaches a term."""
        lines, names = [], list(TERMS)
        for sensor, curve, titles in (("gyro", "gyro", _GYRO), ("accelerometer", "accel", _ACCEL)):
            seen = np.array([[t.resolved for t in self.curves[curve].terms[n]] for n in names])
            unseen = [
                f"{titles[names[row]][0]} ({', '.join(np.array(list('xyz'))[beyond])})"
                for row in range(names.index("instability"), len(names))
                if (beyond := ~seen[row:].any(axis=0)).any()
            ]
            if unseen:
                lines.append(f"the record is too short to show the {sensor}'s {', '.join(unseen)}")
        return lines

    def parameters(self) -> str:
        """YAML for `--params` and the nodes."""
        values = {}
        for curve, term, name, _ in _PARAMETERS:
            worst = self._worst(curve, term)
            values[name] = worst.size if worst.resolved else 0.0
        return (
            "# The raw sensor's worst axis. Only floors under the filter's noise. 0.0: unseen.\n"
            + yaml.safe_dump({"/**": {"ros__parameters": values}}, sort_keys=False)
        )

    def kalibr(self) -> str:
        """Kalibr's imu.yaml."""
        terms = {name: self._worst(curve, term) for curve, term, _, name in _PARAMETERS}
        bounds = [name for name, term in terms.items() if not term.resolved]
        values = {name: term.size for name, term in terms.items()}
        return (
            "# The raw sensor's worst axis, in SI units.\n"
            + "".join(f"# {name} is only an upper bound.\n" for name in bounds)
            + yaml.safe_dump(values | {"rostopic": self.topic, "update_rate": round(self.rate, 1)})
        )

    def csv(self) -> str:
        """The deviations in SI units."""
        header = ["tau", *[f"{name}_{axis}" for name in self.curves for axis in "xyz"]]
        deviations = [np.sqrt(curve.variance) for curve in self.curves.values()]
        rows = np.column_stack([self.curves["gyro"].tau, *deviations])
        lines = [header, *[[f"{value:.6g}" for value in row] for row in rows]]
        return "".join(",".join(line) + "\n" for line in lines)

    def _worst(self, curve: str, name: str) -> Term:
        """The largest term that was measured on any axis, or else the largest bound."""
        worst = max(self.curves[curve].terms[name], key=lambda term: (term.resolved, term.size))
        return Term(float(f"{worst.size:.4g}"), worst.resolved)
