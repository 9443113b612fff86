import re
import runpy
from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.params import load_settings, settings_from, shared_values
from gyro_denoise_ros.settings import Settings

CONFIG = Path(__file__).parents[1] / "config/deadreckon.yaml"


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"frequncy": 30.0}, "'frequncy'.*nearest valid name is 'frequency'"),
        ({"use_simtime": True}, "nearest valid name is 'use_sim_time'"),
        ({"frequency": 0}, "'frequency' is 0, but must be from 1 to 1000"),
        ({"frequency": float("nan")}, "'frequency' is nan"),
        ({"frequency": True}, "'frequency' is True"),
        ({"frequency": None}, "'frequency' is None"),
        ({"publish_tf": "yes"}, "must be true or false"),
        ({"gyro_unit": "dps"}, "must be rad/s or deg/s"),
        ({"datum": [91.0, 0.0]}, "'datum'"),
        ({"datum": [1.0]}, "'datum'"),
        ({"odom_frame": "/map"}, "three different names"),
    ],
)
def test_bad_parameters_are_refused_by_name(values, words):
    with pytest.raises(InputError, match=words):
        settings_from(values)


def test_a_robot_wide_file_gives_our_nodes_parameters_only(tmp_path):
    path = tmp_path / "robot.yaml"
    path.write_text(
        "/**:\n  ros__parameters: {use_sim_time: true, frequency: 30}\n"
        "planner:\n  ros__parameters: {tolerance: 0.5}\n"
        "rover:\n  ekf:\n    ros__parameters: {datum: [48.1, 9.2], gyro_random_walk: 1e-5}\n"
        "/rover/denoiser:\n  ros__parameters: {accel_unit: g}\n",
        encoding="utf-8-sig",
        newline="\r\n",
    )
    assert load_settings(path) == Settings(
        frequency=30.0, datum=(48.1, 9.2, 0.0), gyro_random_walk=1e-5, accel_unit="g"
    )


@pytest.mark.parametrize("text", [None, b"", b"frequency: 30", b"a: [", b"\xff\x00"])
def test_a_file_that_the_nodes_would_not_take_is_refused_in_one_line(tmp_path, text):
    path = tmp_path / "params.yaml"
    if text is not None:
        path.write_bytes(text)
    with pytest.raises(InputError, match=r"^[^\n]*params\.yaml[^\n]*$"):
        load_settings(path)


def test_the_shipped_config_states_every_default():
    assert load_settings(CONFIG) == Settings()
    named = yaml.safe_load(re.sub("# (datum|resume_file):", r"\1:", CONFIG.read_text()))["/**"]
    assert set(named["ros__parameters"]) == {field.name for field in fields(Settings)}


def test_the_reference_page_holds_the_declared_parameters(capsys):
    root = CONFIG.parents[1]
    runpy.run_path(str(root / "tools/parameter_table.py"))
    page = (root / "docs/reference.md").read_text("utf-8")
    assert capsys.readouterr().out in page, "paste in the output of tools/parameter_table.py"


def written(tmp_path, sections):
    path = tmp_path / "params.yaml"
    tree = {pattern: {"ros__parameters": values} for pattern, values in sections.items()}
    path.write_text(yaml.safe_dump(tree, sort_keys=False))
    return path


def test_the_most_specific_section_wins_for_every_node_and_offline(tmp_path):
    sections = {"/**/ekf": {"frequency": 20, "autostart": False}, "/**": {"frequency": 30}}
    path = written(tmp_path, sections)
    assert load_settings(path).frequency == 20
    assert shared_values([path], "/rover/denoiser") == {"frequency": 20}


def test_a_node_ignores_another_robot_but_a_replay_cannot_choose(tmp_path):
    path = written(tmp_path, {"/a/ekf": {"frequency": 20}, "/b/ekf": {"frequency": 30}})
    assert shared_values([path], "/b/speednet") == {"frequency": 30}
    with pytest.raises(InputError, match="'frequency' differs between /a/ekf and /b/ekf"):
        load_settings(path)


def test_two_nodes_may_not_disagree(tmp_path):
    path = written(tmp_path, {"ekf": {"accel_unit": "g"}, "denoiser": {"accel_unit": "m/s^2"}})
    with pytest.raises(InputError, match="'accel_unit' differs"):
        shared_values([path], "/speednet")


@pytest.mark.parametrize("prefix", ["r1", "r1/", "/r1"])
def test_the_frame_prefix_is_put_once_and_spares_a_shared_map(prefix):
    given = {"frame_prefix": prefix, "map_frame": "/map", "base_link_frame": "r1/body"}
    settings = settings_from(given)
    frames = settings.map_frame, settings.odom_frame, settings.base_link_frame
    assert frames == ("map", "r1/odom", "r1/body")
