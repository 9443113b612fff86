"""What an output option may replace, and names that the system refuses."""

import shutil
import zipfile

import pytest
from support import bag_of, first_seconds, gyro_denoise, refusal

from gyro_denoise_ros import api
from gyro_denoise_ros.file_kinds import Kind, kind_of
from gyro_denoise_ros.files import shipped
from gyro_denoise_ros.navigation.calibration import load_calibration, save_calibration
from gyro_denoise_ros.recordings.simulator import Leg, Scenario, simulate

OPTIONS = {
    "track.csv": "replay BAG --out",
    "track.tum": "replay BAG --out",
    "track.gpx": "replay BAG --out",
    "track.geojson": "replay BAG --out",
    "track": "replay BAG --out",
    "calibration": "replay BAG --out SPARE --save-calibration",
    "gyro.csv": "denoise BAG --out",
    "gyro": "denoise BAG --out",
    "results.json": "evaluate BAG --outage 30:10 --json",
    "report.html": "evaluate BAG --outage 30:10 --report",
    "junit.xml": "evaluate BAG --outage 30:10 --junit",
    "allan.csv": "allan REST --csv",
    "allan.yaml": "allan REST --yaml",
    "kalibr.yaml": "allan REST --kalibr",
    "allan.png": "allan REST --plot",
    "allan.svg": "allan REST --plot",
    "allan.pdf": "allan REST --plot",
}
SLOW_OPTIONS = {
    "model.onnx": "train denoiser BAG --out",
    "table.md": "train denoiser REST --recipe paper --out",
    "winner.onnx": "search BAG --out",
    "state.json": "search BAG --out SPARE --state",
    "demo.html": "demo --report",
}
LONG = "x" * 300


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags")
    return {
        "BAG": bag_of(first_seconds(45), folder / "drive.mcap"),
        "REST": bag_of(simulate(Scenario(legs=(Leg(70, 0),), gnss=None)), folder / "rest"),
    }


@pytest.fixture
def words(bags, tmp_path):
    names = bags | {"SPARE": tmp_path / "spare.csv", "LONG": tmp_path / LONG}
    return lambda line: [names.get(word, word) for word in line.split()]


def contents(path):
    return [file.read_bytes() for file in (sorted(path.iterdir()) if path.is_dir() else [path])]


@pytest.mark.parametrize("name", OPTIONS)
def test_an_output_replaces_its_own_kind(capsys, words, tmp_path, name):
    for _ in range(2):
        status, _, errors = gyro_denoise(capsys, *words(OPTIONS[name]), tmp_path / name)
        assert status == 0, errors


@pytest.mark.parametrize(("name", "line"), (OPTIONS | SLOW_OPTIONS).items())
def test_no_output_replaces_a_recording_or_a_users_file(capsys, bags, words, tmp_path, name, line):
    others = [
        bags["BAG"].read_bytes(),
        shipped("models/speednet.onnx").read_bytes(),
        b"stamp,wx,wy,wz\n1700000000.01,0.001,0.002,0.003\n",
        b"1700000000.010000000 1.5 2.5 0.0 0.0 0.0 0.0 1.0\n",
        b'<?xml version="1.0"?>\n<gpx version="1.1" creator="a watch"></gpx>\n',
        b"/**:\n  ros__parameters:\n    gyro_noise_density: 0.001\n",
    ]
    for content in others:
        (tmp_path / name).write_bytes(content)
        assert "it exists" in refusal(capsys, *words(line), tmp_path / name)
        assert (tmp_path / name).read_bytes() == content


@pytest.mark.parametrize("command", ["replay", "denoise"])
def test_an_imported_bag_is_a_recording_too(capsys, bags, tmp_path, command):
    before = contents(imported := bag_of(first_seconds(5), tmp_path / "imported"))
    assert "overwrite" in refusal(capsys, command, bags["BAG"], "--out", imported)
    assert contents(imported) == before


def test_noise_parameters_that_were_added_to_are_kept(capsys, words, tmp_path):
    line = *words("allan REST --yaml"), tmp_path / "params.yaml"
    gyro_denoise(capsys, *line)
    line[-1].write_text(line[-1].read_text() + "    two_d_mode: true\n")
    assert "overwrite" in refusal(capsys, *line)


def test_writers_in_python_refuse_too(capsys, bags, words, tmp_path):
    gyro_denoise(capsys, *words(OPTIONS["calibration"]), tmp_path / "learned")
    learned = load_calibration(tmp_path / "learned")
    evaluation = api.evaluate(bags["BAG"], outages=[api.Outage(30, 10)])
    recording = shutil.copy(bags["BAG"], tmp_path / "other.mcap")
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as backup:
        backup.write(tmp_path / "learned", "learned")
    for path in recording, tmp_path / "backup.zip":
        before = path.read_bytes()
        for write in (
            evaluation.write_json,
            evaluation.write_report,
            lambda path: save_calibration(path, learned),
        ):
            with pytest.raises(api.InputError, match="overwrite"):
                write(path)
        assert path.read_bytes() == before


def test_models_are_told_apart():
    kinds = [kind_of(shipped(f"models/{name}.onnx")) for name in ("sru", "nas", "speednet")]
    assert kinds == [Kind.DENOISER, Kind.DENOISER, Kind.SPEEDNET]


def test_an_empty_file_with_the_longest_name_is_replaced(capsys, words, tmp_path):
    (out := tmp_path / f"{'x' * 251}.csv").touch()
    assert gyro_denoise(capsys, *words("denoise BAG --out"), out)[0] == 0
    assert kind_of(out) == Kind.GYRO_CSV


@pytest.mark.parametrize(
    "line",
    [
        *[f"{line} LONG" for line in sorted({*OPTIONS.values(), *SLOW_OPTIONS.values()})],
        *[f"{name} LONG" for name in ("check", "evaluate", "allan")],
        *[f"{name} LONG --out SPARE" for name in ("replay", "denoise", "import", "search")],
        *[f"train {name} LONG --out SPARE" for name in ("denoiser", "speednet")],
        *[f"evaluate BAG --{name} LONG" for name in ("outages", "reference", "baseline")],
        *[f"evaluate BAG --{name} LONG" for name in ("params", "calibration")],
        "train speednet BAG --out LONG",
        "import BAG --out LONG",
        "compile --params LONG",
        "check BAG --params LONG",
    ],
)
def test_a_name_that_is_too_long_gets_one_line(capsys, words, line):
    assert "too long" in refusal(capsys, *words(line))
