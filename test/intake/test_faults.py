"""Each IMU fault is put into a simulated drive with a tunnel, and the track is checked."""

from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from pyproj import Geod
from support import shared_path

from gyro_denoise_ros.intake import Intake
from gyro_denoise_ros.pipeline import Pipeline
from gyro_denoise_ros.recordings.bag import read_recording
from gyro_denoise_ros.recordings.simulator import Gnss, ImuModel, Leg, Scenario, simulate
from gyro_denoise_ros.samples import GRAVITY, Poses, RawImu, WheelSpeed
from gyro_denoise_ros.settings import Settings

ROUTE = [
    Leg(6, 0),
    Leg(12, 10),
    Leg(6, 10, 0.25),
    Leg(8, 14),
    Leg(8, 8, -0.2),
    Leg(10, 12),
    Leg(8, 10, 0.2),
    Leg(12, 10),
]
TUNNEL = 48, 30
IN_THE_TURN = 5400
"""A sample in the tunnel, at 100 Hz."""
YEAR_NS = 30_000_000 * 10**9


@cache
def drive(rate=100.0):
    gnss = Gnss(velocity_sigma=0.1)
    return simulate(Scenario(legs=ROUTE, imu=ImuModel(rate=rate), gnss=gnss, tunnels=[TUNNEL]))


def samples():
    return deepcopy(drive().imu)


def run(*stretches, **settings):
    """The poses and the intake's health, for stretches of samples or of samples and aids."""
    pipeline, poses = Pipeline(Settings(**settings)), []
    for stretch in stretches:
        raw, aids = stretch if isinstance(stretch, tuple) else (stretch, drive().aids)
        for aid in aids:
            pipeline.add(aid)
        poses.append(pipeline.process(raw).poses)
    return Poses.join(poses), pipeline.intake.health


@cache
def clean():
    return run(samples())[0]


def miss(poses, rate=100.0, row=-1):
    """Metres from the truth, at the end of the tunnel or at another row of the truth."""
    truth = drive(rate).truth
    latitude, longitude, _ = poses.geodetic[-1]
    return Geod(ellps="WGS84").inv(longitude, latitude, truth.longitude[row], truth.latitude[row])[
        2
    ]


def assert_sound(poses, elapsed=None):
    """Nothing is NaN, and `odom` moves no faster than a vehicle could."""
    for name, column in vars(poses).items():
        assert name.startswith("geodetic") or np.isfinite(column).all(), name
    moved = np.linalg.norm(np.diff(poses.odom_position, axis=0), axis=1)
    speed = np.linalg.norm(poses.twist[:, :3], axis=1)
    elapsed = elapsed or np.clip(np.diff(poses.stamp_ns) * 1e-9, 0, 2.5) + 0.05
    assert (moved <= elapsed * (np.maximum(speed[1:], speed[:-1]) + 2)).all()


def assert_as_good_as_clean(poses, metres=1.0):
    assert_sound(poses)
    assert len(poses) > 0.9 * len(clean())
    assert miss(poses) < miss(clean()) + metres


def test_the_clean_drive_is_tracked():
    assert_sound(clean())
    assert miss(clean()) < 6


def in_g(raw):
    return replace(raw, accel=raw.accel / GRAVITY)


def in_degrees(raw):
    return replace(raw, gyro=np.degrees(raw.gyro))


def test_units_that_are_set_give_the_same_track():
    poses, health = run(in_g(in_degrees(samples())), accel_unit="g", gyro_unit="deg/s")
    assert not health.faults
    np.testing.assert_allclose(poses.map_position, clean().map_position, atol=0.01)


@pytest.mark.parametrize(
    ("spoil", "settings", "advice"),
    [
        (in_g, {}, "set accel_unit: g"),
        (in_degrees, {}, "set gyro_unit: deg/s"),
        (lambda raw: replace(raw, accel=raw.accel - [0, 0, GRAVITY]), {}, "gravity left in"),
        (lambda raw: raw, {"accel_unit": "g"}, "set accel_unit to"),
        (lambda raw: replace(raw, accel=raw.accel * 102), {}, "check the driver, accel_unit"),
        (lambda raw: replace(raw, gyro_variance=raw.gyro_variance - 1), {}, "no gyro"),
        (lambda raw: replace(raw, accel_variance=raw.accel_variance - 1), {}, "no accelerometer"),
        (lambda raw: replace(raw, stamp_ns=raw.stamp_ns * 0 + 5), {}, "do not advance"),
    ],
)
def test_unusable_input_is_named_and_gives_no_track(spoil, settings, advice):
    poses, health = run(spoil(samples()), **settings)
    (fault,) = health.faults.values()
    assert advice in fault
    assert np.abs(poses.odom_position).max(initial=0) < 0.05


def test_gravity_may_be_removed_where_it_is_not_needed():
    raw = samples()
    raw.accel -= raw.accel[:500].mean(axis=0)
    raw.accel[100:200] = 0
    weightless, wrong = (Intake(Settings(), needs_gravity=False) for _ in range(2))
    np.testing.assert_array_equal(weightless.process(raw).gyro, raw.gyro)
    assert not weightless.health.faults
    assert not len(wrong.process(in_g(samples())))
    assert list(wrong.health.faults) == ["accel_unit"]


def test_odometry_returns_when_the_driver_is_corrected():
    raw = samples()
    raw.accel[:200] /= GRAVITY
    poses, health = run(raw)
    assert not health.faults
    assert_sound(poses)
    assert miss(poses) < 8


@pytest.mark.parametrize("name", ["bench/rc_car_k", "bench/boston_2024", "train/husky_ice_00"])
def test_real_gyros_are_taken_for_degrees_only_when_they_are(name):
    raw = read_recording(shared_path(f"data/{name}"), aids=False).imu
    right, wrong = Intake(Settings()), Intake(Settings())
    assert len(right.process(raw)) == len(raw)
    assert len(wrong.process(in_degrees(raw))) < 0.1 * len(raw)
    assert list(wrong.health.faults) == ["gyro_unit"]


def test_a_real_imu_that_is_swung_about_keeps_every_sample():
    raw = read_recording(shared_path("data/gyro/fast_turns"), aids=False).imu
    assert len(Intake(Settings()).process(raw)) == len(raw)


def test_rocking_after_ordinary_driving_is_not_taken_for_degrees():
    raw = samples()
    raw.gyro[-600:, 0] += 2 * np.sin(np.arange(600) / 15)
    assert len(Intake(Settings()).process(raw)) == len(raw)
    assert len(Intake(Settings()).process(raw[-600:])) < 300


@pytest.mark.parametrize("variance", [np.nan, np.inf, -0.5])
def test_a_meaningless_covariance_is_like_none(variance):
    raw = samples()
    raw.gyro_variance[:] = raw.accel_variance[:] = variance
    np.testing.assert_array_equal(run(raw)[0].map_position, clean().map_position)


def test_zero_stamps_are_replaced_by_arrival_times():
    raw = samples()
    raw.stamp_ns[:] = 0
    poses, health = run(raw)
    assert "arrival times" in health.warnings["imu_stamps"]
    np.testing.assert_array_equal(poses.map_position, clean().map_position)


def jittering(raw):
    delay = np.random.default_rng(0).exponential(8e6, len(raw)).astype(np.int64)
    delay[-1] = 0
    stamps = np.maximum.accumulate(raw.stamp_ns + delay)
    return replace(raw, stamp_ns=stamps, arrival_ns=stamps)


def in_bursts(raw, size, spacing_ns):
    rows = np.arange(len(raw))
    stamps = raw.stamp_ns[-(-rows // size) * size] - (-rows % size) * spacing_ns
    return replace(raw, stamp_ns=stamps, arrival_ns=stamps)


def swapped(raw):
    rows = np.arange(len(raw))
    rows[IN_THE_TURN : IN_THE_TURN + 2] = IN_THE_TURN + 1, IN_THE_TURN
    return replace(raw[rows], arrival_ns=raw.arrival_ns)


@pytest.mark.parametrize(
    ("spoil", "count"),
    [
        (jittering, "imu_stamp_jitter"),
        (lambda raw: in_bursts(raw, 2, 0), "imu_stamp_repeated"),
        (lambda raw: in_bursts(raw, 5, 20_000), "imu_stamp_jitter"),
        (swapped, "imu_stamp_out_of_order"),
    ],
)
def test_disorderly_stamps_are_counted_and_cost_nothing(spoil, count):
    poses, health = run(spoil(samples()))
    assert health.counts[count]
    assert not health.counts["imu_restart"]
    assert (np.diff(poses.stamp_ns) > 0).all()
    assert_sound(poses)
    assert miss(poses) < miss(clean()) + 1


@pytest.mark.parametrize("rate", [10.0, 1000.0])
def test_any_rate_works_with_no_setting(rate):
    poses, health = run((drive(rate).imu, drive(rate).aids))
    assert health.faults == health.warnings == {}
    assert_sound(poses)
    assert miss(poses, rate) < 12


@pytest.mark.parametrize("seconds", [0.1, 0.5, 2.0])
def test_a_short_gap_is_bridged_with_honest_covariance(seconds):
    raw = samples()
    lost = np.s_[IN_THE_TURN : IN_THE_TURN + round(100 * seconds)]
    poses, health = run(raw[np.delete(np.arange(len(raw)), lost)])
    assert health.counts == {"imu_gap": 1}
    assert_sound(poses)
    variance, usual = (np.trace(p.geodetic_covariance[-1, :2, :2]) for p in (poses, clean()))
    assert variance > 0.9 * usual
    assert miss(poses) < min(3 * np.sqrt(variance), 30)


def test_a_short_freeze_is_a_gap_with_honest_covariance():
    raw, rows = samples(), np.s_[IN_THE_TURN : IN_THE_TURN + 80]
    raw.gyro[rows], raw.accel[rows] = raw.gyro[IN_THE_TURN], raw.accel[IN_THE_TURN]
    poses, health = run(raw)
    assert health.counts["imu_gap"] == 1
    assert miss(poses) < 3 * np.sqrt(np.trace(poses.geodetic_covariance[-1, :2, :2]))


def before_the_tunnel(start, end, shift_ns=0):
    """The samples and aids of these seconds, on a clock that is off by `shift_ns`."""
    raw = drive().imu[round(100 * start) : round(100 * end) + 1]
    aids = [aid for aid in drive().aids if raw.arrival_ns[0] <= aid.arrival_ns < raw.arrival_ns[-1]]

    def shifted(item):
        return replace(
            item, stamp_ns=item.stamp_ns + shift_ns, arrival_ns=item.arrival_ns + shift_ns
        )

    return shifted(raw), [shifted(aid) for aid in aids]


@pytest.mark.parametrize(
    "stretches",
    [
        [(0, 20), (25, 47)],
        [(0, 14), (34, 47)],
        [(0, 25), (25, 47, YEAR_NS)],
        [(0, 25), (25, 47, -YEAR_NS)],
        [(0, 47), (0, 47)],
    ],
    ids=["5 s gap", "20 s gap", "a year on", "a year back", "loop"],
)
def test_a_long_break_is_not_integrated_and_the_filter_realigns(stretches):
    first, second = (before_the_tunnel(*stretch) for stretch in stretches)
    poses, health = run(first, second)
    assert health.counts["imu_restart"] == 1
    assert_sound(poses)
    assert np.linalg.norm(np.diff(poses.odom_position, axis=0), axis=1).max() < 1
    assert miss(poses, row=4700) < 3


def test_a_paused_simulation_changes_nothing():
    raw, pause = samples(), 60 * 10**9
    raw.arrival_ns[IN_THE_TURN:] += pause
    np.testing.assert_array_equal(run(raw)[0].map_position, clean().map_position)


@pytest.mark.parametrize(
    ("field", "value"),
    [("gyro", np.nan), ("accel", np.inf), ("gyro", 3e4), ("gyro", 19.0), ("accel", 150.0)],
)
def test_an_absurd_sample_reaches_no_state(field, value):
    raw = samples()
    getattr(raw, field)[[300, IN_THE_TURN], 2] = value
    poses, health = run(raw)
    assert health.counts == {"imu_absurd": 2}
    assert_as_good_as_clean(poses)


def test_a_coarse_gyro_that_reads_zero_at_rest_keeps_its_variances():
    raw = samples()
    raw.gyro = np.round(raw.gyro - drive().truth.gyro_bias, 2)
    raw.gyro[:600] = 0
    poses, _ = run(raw)
    assert_as_good_as_clean(poses, 3)
    for covariance in poses.odom_covariance, poses.twist_covariance:
        assert (np.diagonal(covariance, axis1=1, axis2=2) > 0).all()


def hostile(rng):
    """The drive, with a dozen faults of any kind and size at random places."""
    raw = samples()
    for _ in range(12):
        start = rng.integers(len(raw))
        rows = slice(start, start + int(10 ** rng.uniform(0, 2.7)))
        values = (raw.gyro, raw.accel, raw.gyro_variance, raw.accel_variance)[rng.integers(4)]
        size = rng.choice([-1, 1]) * 10 ** rng.uniform(-3, 3)
        match rng.integers(8):
            case 0:
                values[rows] = rng.choice([np.nan, np.inf, 0.0, -1.0, 1e300, 1e-300])
            case 1:
                values[rows] += size * rng.standard_normal(values[rows].shape)
            case 2:
                values[rows] += size
            case 3:
                raw.stamp_ns[rows] = rng.choice([0, raw.stamp_ns[start]])
            case 4:
                raw.stamp_ns[rows] += int(size * 1e9)
            case 5:
                raw.stamp_ns[start:] += int(size * rng.choice([1e9, 1e14]))
            case 6:
                rng.shuffle(raw.stamp_ns[rows])
            case 7:
                raw = RawImu.join([raw[:start], raw[rows.stop :]])
    return raw


def hostile_aids(rng):
    """The drive's GNSS, with wheels added, and a dozen stretches spoiled in any field."""
    truth = drive().truth[::10]
    wheels = map(WheelSpeed, *[truth.stamp_ns.tolist()] * 2, truth.speed.tolist())
    aids = sorted([*drive().aids, *wheels], key=lambda aid: aid.arrival_ns)
    for _ in range(12):
        start = rng.integers(len(aids))
        name = rng.choice([name for name in vars(aids[start]) if name != "arrival_ns"])
        size = rng.choice([-1, 1]) * 10 ** rng.uniform(-5, 3)
        odd = rng.choice([np.nan, np.inf, 0.0, -1.0, 1e300, 1e-300]) if rng.random() < 0.5 else None
        for row in range(start, min(start + int(10 ** rng.uniform(0, 2.5)), len(aids))):
            if (old := vars(aids[row]).get(name)) is None:
                continue
            if isinstance(old, int):
                new = old + int(size * 1e9) if odd is None else 0
            else:
                new = np.add(old, size) if odd is None else np.full(np.shape(old), odd)
                new = tuple(new.tolist()) if new.ndim else float(new)
            aids[row] = replace(aids[row], **{name: new})
    return aids


@pytest.mark.parametrize("seed", range(16))
def test_hostile_streams_cause_no_crash_nan_or_jump(seed):
    """The stamps lie here, so motion is set against the time that was integrated."""
    rng = np.random.default_rng(seed)
    raw, pipeline = hostile(rng), Pipeline(Settings())
    for aid in hostile_aids(rng) if seed % 2 else drive().aids:
        pipeline.add(aid)
    outputs = [pipeline.process(raw[row : row + 20]) for row in range(0, len(raw), 20)]
    assert sum(len(output.poses) for output in outputs) > 100
    last, elapsed = [], 0.0
    for output in outputs:
        assert all(np.isfinite(column).all() for column in vars(output.denoised).values())
        elapsed += output.denoised.step.sum()
        if len(output.poses):
            assert_sound(Poses.join([*last, output.poses]), elapsed)
            last, elapsed = [output.poses[-1:]], output.denoised.step.sum()


def test_what_passed_once_passes_again_unchanged():
    """As it must, in a node that reads another's `imu/data_denoised`."""
    raw = jittering(samples())
    raw.gyro[IN_THE_TURN] = np.nan
    once = Intake(Settings()).process(raw[np.delete(np.arange(len(raw)), np.s_[900:1400])])
    twice = Intake(Settings()).process(once)
    for name in "stamp_ns", "gyro", "accel", "closes_tick", "restart":
        np.testing.assert_array_equal(getattr(twice, name), getattr(once, name))
