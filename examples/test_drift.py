"""Guard your robot's dead reckoning in your own CI. Copy this file and name your own bag.

    DRIVE_BAG=bags/car_park DRIVE_PARAMS=config/deadreckon.yaml pytest test_drift.py

Without DRIVE_BAG it runs on a simulated drive.
"""

import os
from pathlib import Path

import pytest

from gyro_denoise_ros import api
from gyro_denoise_ros.recordings.bag import Recording
from gyro_denoise_ros.recordings.simulator import Scenario, simulate
from gyro_denoise_ros.recordings.writer import write_recording

MOST_DRIFT_PERCENT = 3.0


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory: pytest.TempPathFactory) -> api.Evaluation:
    bag, params = os.environ.get("DRIVE_BAG"), os.environ.get("DRIVE_PARAMS")
    if not bag:
        bag = str(tmp_path_factory.mktemp("bags") / "simulated")
        drive = simulate(Scenario(seed=1, duration=300))
        write_recording(Recording(drive.imu, drive.aids), Path(bag))
    return api.evaluate(bag, settings=api.load_settings(Path(params) if params else None))


def test_every_bag_was_scored(evaluation: api.Evaluation) -> None:
    assert not evaluation.failures


def test_median_drift_of_each_bag(evaluation: api.Evaluation) -> None:
    gate = api.check_max_drift(evaluation, MOST_DRIFT_PERCENT)
    assert gate.passed, gate.reason


def test_no_outage_ends_without_an_estimate(evaluation: api.Evaluation) -> None:
    assert evaluation.summary.without_estimate == 0
