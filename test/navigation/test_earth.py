import numpy as np
import pytest
from navigation.driving import GEOD, run, town, yaw_of

from gyro_denoise_ros.navigation.earth import Earth


@pytest.mark.parametrize("datum", [(48.0, 11.0), (-33.0, 179.0), (78.0, -20.0)])
def test_the_plane_agrees_with_geodesics_500_km_out(datum):
    earth = Earth(*datum, 100.0, 0.7)
    longitude, latitude, _ = GEOD.fwd(datum[1], datum[0], 70, 5e5)
    place = earth.to_plane(latitude, longitude)
    step = earth.to_plane(*GEOD.fwd(longitude, latitude, 90, 1.0)[1::-1]) - place
    assert earth.east(latitude, longitude) == pytest.approx(step, abs=5e-4)

    along_east = np.outer(*[[step.real, step.imag, 0]] * 2)
    places, covariances = np.array([[place.real, place.imag, 5.0]]), along_east[None].copy()
    earth.to_globe(places, covariances)
    assert places[0] == pytest.approx([latitude, longitude, 105.0], abs=1e-8)
    assert covariances[0] == pytest.approx(np.diag([1.0, 0, 0]), abs=1e-3)


@pytest.mark.parametrize("origin", [(-0.0008, 179.999, 0.0), (52.0, 11.999, 50.0)])
def test_the_equator_the_date_line_and_a_utm_border_leave_no_step(origin):
    result = run(town(origin=origin))
    if origin[0] < 0:
        assert (
            np.ptp(np.sign(result.truth.latitude)) == np.ptp(np.sign(result.truth.longitude)) == 2
        )
    assert result.error(30) < 2.5
    assert np.abs(np.diff(result.poses.map_position[result.between(30)], axis=0)).max() < 1


def test_a_datum_500_km_away_costs_no_accuracy_and_no_tilt():
    drive = town(tunnels=((150, 60),))
    longitude, latitude, _ = GEOD.fwd(11, 48, 100, 5e5)
    near, far = run(drive), run(drive, datum=(latitude, longitude, 1.0))
    assert np.linalg.norm(far.poses.map_position[-1]) == pytest.approx(5e5, rel=0.01)
    assert far.error(30, 150) < 2.5
    assert far.drift(150, 210) < near.drift(150, 210) + 0.15
    x, y, _, _ = far.poses.map_orientation[-1]
    assert 2 * np.hypot(x, y) == pytest.approx(
        np.hypot(far.truth.roll, far.truth.pitch)[-1], abs=0.02
    )


def test_the_datum_places_and_turns_the_map():
    result = run(town(), datum=(48.0, 11.0, np.pi / 2))
    east, north, _ = result.truth.position[-1]
    assert result.poses.map_position[-1, :2] == pytest.approx([north, -east], abs=2)
    turn = yaw_of(result.poses.map_orientation)[-1] - result.truth.yaw[-1]
    assert np.exp(1j * turn) == pytest.approx(-1j, abs=0.02)
