"""A kernel that `warm_up` misses would be compiled in the middle of a drive."""

import subprocess
import sys

import numpy as np

from gyro_denoise_ros.messages.encode import Encoder
from gyro_denoise_ros.pipeline import Pipeline, warm_up
from gyro_denoise_ros.recordings.simulator import Gnss, ImuModel, Scenario, Wheels, simulate
from gyro_denoise_ros.samples import Mounting
from gyro_denoise_ros.settings import Settings


def test_no_kernel_is_first_called_after_the_warm_up():
    late = subprocess.run([sys.executable, __file__], capture_output=True, text=True, check=False)
    assert (late.returncode, late.stdout) == (0, ""), late.stderr


def drive_as_the_nodes_do(drive, settings, aids):
    pipeline, encoder = Pipeline(settings), Encoder(settings)
    for aid in aids:
        pipeline.add(aid)
    edges = [*range(300), *range(300, len(drive.imu), 250)]
    for start, stop in zip(edges, edges[1:] + edges[:1], strict=True):
        output = pipeline.process(drive.imu[start : stop or None])
        list(encoder.poses(output.poses[:1]))
        pipeline.navigator.status()
    pipeline.navigator.set_pose(np.zeros(3), np.array([0, 0, 0, 1.0]), np.eye(6))
    pipeline.process(drive.imu[:200])
    pipeline.navigator.reset()
    Pipeline(settings, pipeline.navigator.calibration()).process(drive.imu[:200])


def kernels():
    modules = [module for name, module in sys.modules.items() if name.startswith("gyro_denoise")]
    return {
        f"{each.__module__}.{each.__name__}{signature}"
        for module in modules
        for each in vars(module).values()
        for signature in getattr(each, "overloads", ())
    }


if __name__ == "__main__":
    scenario = Scenario(
        seed=1,
        duration=240,
        imu=ImuModel(mounting=(3.14, 0.0, 1.57)),
        gnss=Gnss(velocity_sigma=0.1, latency=0.3),
        wheels=Wheels(),
        tf=True,
        tunnels=[(150, 60)],
    )
    drive = simulate(scenario)
    warm_up(Settings())
    before = kernels()
    drive_as_the_nodes_do(drive, Settings(), drive.aids)
    without_tf = [aid for aid in drive.aids if not isinstance(aid, Mounting)]
    other = Settings(use_wheels=False, use_denoiser=False, two_d_mode=True, datum=(48, 11, 1.0))
    drive_as_the_nodes_do(drive, other, without_tf)
    print(*sorted(kernels() - before), sep="\n", end="")
