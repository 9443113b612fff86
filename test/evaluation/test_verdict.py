"""A drive's verdict and advice, on made-up scores and on simulated drives with a known defect."""

import math
from dataclasses import replace

import numpy as np
import pytest
from support import bag_of, first_seconds

from gyro_denoise_ros import api
from gyro_denoise_ros.evaluation.advice import Setup, ablation_advice, outage_advice
from gyro_denoise_ros.evaluation.scores import Score, Summary
from gyro_denoise_ros.evaluation.verdict import drive_verdict, typical
from gyro_denoise_ros.navigation.integrity.verdict import Verdict
from gyro_denoise_ros.recordings.simulator import Leg, Scenario, simulate
from gyro_denoise_ros.samples import Fix

FINE = Verdict("ok", "all is well", ("Idle advice.",), 0.01)
SETUP = Setup(100.0, "absent", warm=False)


def outages(drifts, sigmas=(), **known):
    sigmas = [*sigmas, *[1.0] * len(drifts)]
    return [
        Score("a", row, 30, error=5 * drift, drift=drift, sigmas=s, inside=s < 2.45, **known)
        for row, (drift, s) in enumerate(zip(drifts, sigmas, strict=False))
    ]


@pytest.mark.parametrize(
    ("drifts", "sigmas", "level"),
    [
        ([1] * 20, [3, 3], "ok"),
        ([1] * 2, [3], "ok"),
        ([1] * 2, [9], "warn"),
        ([1] * 2, [3, 3], "warn"),
        ([1] * 20, [3] * 6, "warn"),
        ([1] * 20, [3] * 17, "fault"),
        ([5] * 20, [], "warn"),
        ([14] * 20, [], "fault"),
        ([1] * 16 + [50] * 4, [], "fault"),
        ([1] * 19 + [math.inf], [], "warn"),
    ],
)
def test_the_worst_figure_sets_the_level(drifts, sigmas, level):
    scores = [s if s.drift < math.inf else replace(s, error=None) for s in outages(drifts, sigmas)]
    assert drive_verdict(scores, FINE, []).level == level


def test_an_overconfident_filter_is_told_by_how_much():
    verdict = drive_verdict(outages([14] * 20, [7.35] * 17), FINE, [])
    assert "3 of 20" in verdict.summary
    assert "3.0 times as wide" in verdict.summary
    assert (verdict.advice, verdict.self_test_drift) == ((), 1.0)


def test_the_filters_own_fault_outranks_good_figures_unless_it_passed():
    broken = Verdict("fault", "The gyro is frozen.", ("Replace it.", "Or not."))
    verdict = drive_verdict(outages([1] * 5), typical([broken, broken, FINE]), ["One.", "Two."])
    assert (verdict.level, verdict.advice) == ("fault", ("Replace it.", "One."))
    assert verdict.summary.endswith("The gyro is frozen.")
    assert typical([FINE, FINE, broken]) == FINE


@pytest.mark.parametrize(
    ("drifts", "setup", "words"),
    [
        ([5] * 9, {}, ["speed makes 90 % of the error: add wheel speed, or train"]),
        ([5] * 9, {"imu_rate": 10.0}, ["from 10 to 100 Hz"]),
        ([5] * 9, {"wheels": "off"}, ["in this bag"]),
        ([5] * 9, {"wheels": "used"}, ["slip"]),
        ([9] * 3 + [2] * 6, {}, ["calibration_file", "speed"]),
        ([9] * 3 + [2] * 6, {"warm": True}, ["speed"]),
        ([0.5] * 9, {}, []),
        ([0.5] * 9, {"breaks": [0.0, 31.5]}, ["breaks in 7 of 9"]),
    ],
)
def test_advice_follows_the_evidence(drifts, setup, words):
    advice = outage_advice(outages(drifts, from_speed=9, from_heading=1), replace(SETUP, **setup))
    assert all(word in line for word, line in zip(words, advice, strict=True))


def test_the_wandering_fixes_of_a_parked_car_do_not_condemn_it(tmp_path):
    bag = bag_of(simulate(Scenario(legs=(Leg(20, 8), Leg(45, 0)))), tmp_path / "bag")
    (result,) = api.evaluate(bag, outages=[api.Outage(45, 15)]).drives
    assert result.summary.median_drift > 3
    assert result.verdict.level == "warn"
    assert "noise of the fixes" in result.verdict.advice[-1]


def test_a_break_in_the_imus_stream_is_blamed_and_not_the_sensors(tmp_path):
    drive = first_seconds(70)
    bag = bag_of(replace(drive, imu=drive.imu[np.r_[:4500, 5000:7000]]), tmp_path / "bag")
    (result,) = api.evaluate(bag, outages=[api.Outage(40, 25)]).drives
    assert "stream breaks in 1 of 1" in result.verdict.advice[-1]


def test_only_a_part_that_clearly_harms_is_named():
    whole, better, alike = (Summary(9, median_drift=drift) for drift in (8.0, 4.0, 7.0))
    assert "use_echo: false" in ablation_advice(whole, {"wheels": alike, "echo": better})[0]
    assert not ablation_advice(whole, {"wheels": alike, "echo": Summary(0)})


@pytest.mark.parametrize(("cause", "factor"), [("speed", 1.2), ("heading", np.exp(0.2j))])
def test_a_reference_that_parts_from_the_estimate_shows_how(tmp_path, cause, factor):
    """The withheld fixes are stretched or turned, so no filter can get them right."""
    drive = first_seconds(75)
    start = drive.imu.stamp_ns[4000]
    origin = next(aid for aid in drive.aids if isinstance(aid, Fix) and aid.stamp_ns >= start)
    east = math.cos(math.radians(origin.latitude))

    def spoiled(fix):
        step = complex((fix.longitude - origin.longitude) * east, fix.latitude - origin.latitude)
        step *= factor
        latitude, longitude = origin.latitude + step.imag, origin.longitude + step.real / east
        return replace(fix, latitude=latitude, longitude=longitude)

    aids = [spoiled(a) if isinstance(a, Fix) and a.stamp_ns > start else a for a in drive.aids]
    settings = api.Settings(datum=(48.0, 11.0, 2.0))
    bag = bag_of(drive, tmp_path / "bag", aids)
    (result,) = api.evaluate(bag, outages=[api.Outage(40, 30)], settings=settings).drives
    assert result.verdict.level == "fault"
    (advice,) = [line for line in result.verdict.advice if line.startswith("Wrong")]
    assert advice.startswith(f"Wrong {cause}")
