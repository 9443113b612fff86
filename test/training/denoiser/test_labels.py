import numpy as np
import pytest
from support import town_drive

from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.samples import Fix, GnssVelocity, WheelSpeed
from gyro_denoise_ros.settings import Settings
from gyro_denoise_ros.training.denoiser.labels import label


@pytest.mark.parametrize(
    ("kinds", "source"),
    [
        ((WheelSpeed, GnssVelocity, Fix), "wheels"),
        ((GnssVelocity, Fix), "GNSS velocity"),
        ((Fix,), "fixes"),
        ((), "the IMU alone"),
    ],
)
def test_labels_agree_with_the_truth(kinds, source):
    drive = town_drive()
    aids = [aid for aid in drive.aids if isinstance(aid, kinds)]
    labelled, used = label(Intake(Settings()).process(drive.imu), aids)
    speed = np.abs(drive.truth.speed)
    assert used == source
    assert speed[labelled.rest == 1].max() < 0.02
    assert np.mean(speed[labelled.rest == 0] > 0) > 0.97
    assert np.mean(labelled.rest[speed > 3] == 0) > 0.5
