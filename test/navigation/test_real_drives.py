"""Guards the drift on real drives: one each of 100 Hz, 40 Hz, motorway and model car."""

import pytest
from support import shared_path

from gyro_denoise_ros import api


@pytest.mark.parametrize(
    ("name", "median", "p90"),
    [
        ("colorado", 0.5, 1.4),
        ("boston_2024", 1.5, 4.5),
        ("stuttgart_highway", 1.4, 5.5),
        ("rc_car_j", 0.9, 1.5),
    ],
)
def test_the_drift_has_not_grown(name, median, p90):
    bench = shared_path("data/bench")
    summary = api.evaluate(bench / name, outages=bench / f"{name}.outages.csv").summary
    assert summary.median_drift < median
    assert summary.p90_drift < p90
