"""The table of inputs, as bags, outages, the command line and the API use it."""

from collections import Counter
from dataclasses import astuple
from functools import cache

import numpy as np
import pytest
from support import bag_of, gyro_denoise, refusal

from gyro_denoise_ros import api
from gyro_denoise_ros.evaluation.outages import Outage, withhold
from gyro_denoise_ros.inputs import INPUTS, topics_in_order
from gyro_denoise_ros.recordings.bag import Recording, read_recording
from gyro_denoise_ros.recordings.inputs import input_messages
from gyro_denoise_ros.recordings.simulator import (
    Gnss,
    HeadingSource,
    PoseSource,
    Scenario,
    Wheels,
    simulate,
)
from gyro_denoise_ros.recordings.writer import writing_bag
from gyro_denoise_ros.samples import Fix, GnssVelocity, Heading, PoseFix, WheelSpeed
from gyro_denoise_ros.settings import Settings

EVERY = {each.message_class for each in INPUTS}


@cache
def drive():
    sources = {"poses": PoseSource(frame_yaw=1.0), "headings": HeadingSource(), "wheels": Wheels()}
    simulated = simulate(Scenario(seed=3, duration=60, gnss=Gnss(velocity_sigma=0.1), **sources))
    return Recording(simulated.imu, simulated.aids)


def renamed(path, **names):
    with writing_bag(path) as write:
        for topic, *rest in input_messages(drive()):
            write(names.get(topic.split("/")[0], topic), *rest)
    return path


def kinds(recording):
    return {type(aid) for aid in recording.aids}


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return bag_of(drive(), tmp_path_factory.mktemp("inputs") / "drive")


@pytest.mark.parametrize("each", INPUTS, ids=lambda each: each.topic)
def test_every_input_comes_back_from_a_bag(bag, each):
    sent, read = (
        np.array([np.hstack(astuple(aid)[2:]) for aid in r.aids if type(aid) is each.message_class])
        for r in (drive(), read_recording(bag))
    )
    assert len(sent) > 100
    np.testing.assert_allclose(read, sent, atol=1e-12)


def test_messages_have_the_type_that_the_player_publishes():
    sent = {message[:2] for message in input_messages(drive()) if message[0] != "imu/data_raw"}
    assert sent == {(each.topic, each.types[0]) for each in INPUTS if each.encoder}


def test_an_outage_leaves_only_the_wheels():
    (kept,) = withhold([drive()], [Outage(20, 10)])
    lost = Counter(map(type, drive().aids)) - Counter(map(type, kept.aids))
    assert lost == {Fix: 51, GnssVelocity: 51, Heading: 51, PoseFix: 101}


def test_settings_turn_inputs_off(bag):
    settings = Settings(use_gnss=False)
    assert kinds(read_recording(bag, settings=settings)) == {WheelSpeed, PoseFix, Heading}
    assert np.isnan(api.replay(bag, settings=settings)[0].geodetic).all()


def test_a_heading_is_not_taken_for_the_imu(tmp_path):
    assert kinds(read_recording(renamed(tmp_path / "standard", imu="xsens/data"))) == EVERY
    bag = renamed(tmp_path / "other", imu="xsens/data", heading="compass")
    with pytest.raises(api.InputError, match="--imu-topic"):
        read_recording(bag)
    read = read_recording(bag, *topics_in_order({"heading_topic": "compass"}))
    assert (len(read.imu), kinds(read)) == (len(drive().imu), EVERY)


def test_the_imu_may_give_the_heading_too(bag):
    read = read_recording(bag, *topics_in_order({"heading_topic": "imu/data_raw"}))
    assert len(read.imu) == sum(isinstance(aid, Heading) for aid in read.aids) == len(drive().imu)


def test_a_pose_in_another_namespace_is_used_only_when_named(capsys, tmp_path):
    bag = renamed(tmp_path / "bag", pose="ground_truth/pose")
    assert PoseFix not in kinds(read_recording(bag))
    words = "check", bag, "--minutes", 0.1
    assert "not used: /ground_truth/pose; see --pose-topic" in gyro_denoise(capsys, *words)[1]
    report = gyro_denoise(capsys, *words, "--pose-topic", "ground_truth/pose")[1]
    assert "pose_topic:=/ground_truth/pose" in report
    assert "no PoseWith" in refusal(capsys, "evaluate", bag, "--pose-topic", "gps/fix")


def test_without_fixes_the_withheld_poses_are_the_reference(bag, tmp_path):
    outages = [Outage(40, 15)]
    assert api.evaluate(bag, outages=outages).drives[0].reference == "the withheld fixes"
    aids = [aid for aid in drive().aids if not isinstance(aid, Fix | GnssVelocity)]
    (indoors,) = api.evaluate(bag_of(drive(), tmp_path / "indoors", aids), outages=outages).drives
    assert indoors.reference == "the withheld poses"
    assert indoors.summary.median_drift < 5
    off = api.evaluate(bag, outages=outages, settings=Settings(use_gnss=False), pose_topic="pose")
    assert off.summary == indoors.summary


def test_a_misspelt_keyword_is_an_error(bag):
    with pytest.raises(TypeError, match="poses_topic"):
        api.replay(bag, poses_topic="pose")
