import numpy as np
import pytest

from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.recordings.simulator import Gnss, Scenario, Wheels, simulate
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.training.speednet.examples import label, split_by_time


@pytest.mark.parametrize(
    ("gnss", "wheels", "source"),
    [
        (Gnss(), Wheels(scale=1.0), "wheels"),
        (Gnss(velocity_sigma=0.05, clock_offset=0.8), None, "GNSS velocity"),
        (Gnss(sigma=0.1, clock_offset=-0.6), None, "fixes"),
    ],
)
def test_labels_are_put_on_the_imus_clock_and_skip_tunnels(gnss, wheels, source):
    drive = simulate(Scenario(seed=3, duration=150, gnss=gnss, wheels=wheels, tunnels=[(60, 20)]))
    examples, found = label(Intake(Settings()).process(drive.imu), drive.aids, Settings())
    truth = drive.truth[np.searchsorted(drive.truth.stamp_ns, examples.stamp_ns)]
    assert found == source
    assert np.abs(examples.speed - np.abs(truth.speed)).mean() < 0.1
    assert (np.abs(truth.time - 70) < 8).any() == (source == "wheels")
    start, end = split_by_time(examples, 0.2)
    assert end.stamp_ns[0] - start.stamp_ns[-1] > 4e9
