import numpy as np
import pytest

from gyro_denoise_ros.axes import AxesFinder
from gyro_denoise_ros.samples import GRAVITY, TICK

X, Y, Z = np.eye(3)


def weave(finder, forward, seconds, rate=0.3):
    for time in np.arange(0, seconds, TICK):
        turn = rate * np.sin(time)
        finder.update(GRAVITY * Z + 5 * turn * np.cross(Z, forward), turn * Z, TICK)


@pytest.mark.parametrize(("seed", "forward"), [(-Y, -Y), (-Y + 0.3 * Z, -Y), (Z, X)])
def test_a_seed_is_forward_unless_it_points_up(seed, forward):
    finder = AxesFinder()
    finder.seed(seed)
    weave(finder, forward, 2, rate=0.0)
    assert not finder.knows_forward
    np.testing.assert_allclose(finder.rotation(), [forward, np.cross(Z, forward), Z], atol=1e-9)


def test_turns_overrule_a_wrong_seed():
    finder = AxesFinder()
    finder.seed(X)
    weave(finder, Y, 20)
    assert finder.knows_forward
    assert finder.rotation()[0] == pytest.approx(Y, abs=0.05)
