"""Static transforms become a mounting, however the tree is shaped."""

import math
from types import SimpleNamespace as Fields

import pytest

from gyro_denoise_ros.messages.frames import StaticFrames

LEFT_TURN = (0, 0, math.sqrt(0.5), math.sqrt(0.5))


def link(parent, child, shift=(0, 0, 0), turn=(0, 0, 0, 1)):
    transform = Fields(
        translation=Fields(**dict(zip("xyz", shift, strict=True))),
        rotation=Fields(**dict(zip("xyzw", turn, strict=True))),
    )
    return Fields(header=Fields(frame_id=parent), child_frame_id=child, transform=transform)


def frames_with(*links, imu="imu"):
    frames = StaticFrames("base_link")
    frames.add(links)
    frames.imu_frame = imu
    return frames


def test_a_chain_with_leading_slashes():
    roof = link("/base_link", "roof", (0, 0, 2), LEFT_TURN)
    frames = frames_with(link("roof", "/imu", (1, 0, 0)), roof, imu="/imu")
    mounting = frames.news(5)
    assert mounting.arrival_ns == 5
    assert mounting.imu_position == pytest.approx((0, 1, 2))
    assert mounting.imu_orientation == pytest.approx(LEFT_TURN)
    assert mounting.antenna_position is None


def test_the_base_need_not_be_the_root():
    frames = frames_with(link("floor", "base_link", (0, 0, 0.3)), link("floor", "imu", (1, 0, 1)))
    assert frames.news(0).imu_position == pytest.approx((1, 0, 0.7))


def test_only_changes_are_news():
    frames = frames_with(link("base_link", "imu"), link("base_link", "gps", (0, 0, 1)))
    assert frames.news(0)
    assert frames.news(1) is None
    frames.antenna_frame = "gps"
    assert frames.news(2).antenna_position == (0, 0, 1)


@pytest.mark.parametrize(
    "links",
    [
        [link("elsewhere", "imu")],
        [link("a", "imu"), link("imu", "a")],
        [link("base_link", "imu", turn=(0, 0, 0, 0))],
        [link("base_link", "imu", (math.nan, 0, 0))],
    ],
    ids=["unconnected", "loop", "zero quaternion", "nan"],
)
def test_useless_transforms_say_nothing(links):
    assert frames_with(*links).news(0) is None


def test_the_root_is_the_top_of_the_robot_and_never_a_world_frame():
    frames = StaticFrames("base_link", world=("odom", "map"))
    assert frames.root() == ("base_link", None)
    frames.add([link("floor", "base_link", (0, 0, 0.3), LEFT_TURN), link("odom", "floor")])
    root, pose = frames.root()
    assert (root, pose) == ("floor", pytest.approx([0, 0, 0.3, *LEFT_TURN]))


@pytest.mark.parametrize("imu", ["imu", "b/imu"])
def test_a_robot_takes_its_own_mounting_whether_or_not_the_sensor_has_the_prefix(imu):
    frames = StaticFrames("b/base_link")
    frames.add([link("b/base_link", imu, (2, 0, 0)), link("a/base_link", "imu", (1, 0, 0))])
    frames.imu_frame = "imu"
    assert frames.news(0).imu_position == (2, 0, 0)
    assert not frames.lacks_prefix()


def test_a_urdf_without_the_prefix_is_noticed_and_not_taken():
    frames = StaticFrames("b/base_link")
    frames.add([link("base_link", "imu")])
    frames.imu_frame = "imu"
    assert frames.news(0) is None
    assert frames.lacks_prefix()
