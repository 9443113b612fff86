"""The HTML report, as a real browser shows it."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from support import bag_of, first_seconds

from gyro_denoise_ros import api
from gyro_denoise_ros.evaluation.report.closeups import worst_outages
from gyro_denoise_ros.evaluation.report.drawing import BLUE, ORANGE
from gyro_denoise_ros.evaluation.report.learning import trust_picture
from gyro_denoise_ros.evaluation.report.signals import StatusLog
from gyro_denoise_ros.evaluation.scores import Score
from gyro_denoise_ros.files import shipped
from gyro_denoise_ros.navigation.navigator import Navigator

MARKUP = '<b id=x>van & "co" $1_{'
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return bag_of(first_seconds(100), tmp_path_factory.mktemp("report") / MARKUP)


@pytest.fixture(scope="module")
def evaluation(bag):
    return api.evaluate(bag, pictures=True)


@pytest.fixture
def page(evaluation, tmp_path):
    evaluation.write_report(tmp_path / "report.html")
    return tmp_path / "report.html"


def test_it_needs_no_other_file(evaluation, page):
    addresses = re.findall(r'(?:src|href)="(.{5})', page.read_text())
    assert addresses == ["data:"] * len(evaluation.drives[0].pictures)


def test_many_bags_share_one_page(evaluation, tmp_path):
    (drive,) = evaluation.drives
    failed = type(drive)("broken", failure="broken: it is empty")
    api.Evaluation([drive, failed, drive]).write_report(tmp_path / "all.html", ["FAIL a gate"])
    text = (tmp_path / "all.html").read_text()
    assert text.count("<img") == 2 * len(drive.pictures)
    assert all(words in text for words in ("3 bags", "broken: it is empty", "FAIL a gate"))


def test_the_worst_drive_leads(evaluation, tmp_path):
    (good,) = evaluation.drives
    bad = replace(good, name="bad", verdict=replace(good.verdict, level="fault", advice=("<Do>",)))
    api.Evaluation([good, bad]).write_report(tmp_path / "all.html")
    text = (tmp_path / "all.html").read_text()
    assert re.findall('class="verdict (.*?)"', text) == ["fault", "ok"]
    assert "<li>&lt;Do&gt;</li>" in text


def test_the_version_models_and_settings_are_recorded(bag, tmp_path):
    settings = api.Settings(model="nas", use_speednet=False)
    evaluation = api.evaluate(bag, outages=[api.Outage(30, 10)], settings=settings)
    evaluation.write_json(tmp_path / "a.json")
    evaluation.write_report(tmp_path / "a.html")
    document = json.loads((tmp_path / "a.json").read_text())
    digest = hashlib.sha256(shipped("models/nas.onnx").read_bytes()).hexdigest()
    assert document["models"] == {"denoiser": {"name": "nas.onnx", "sha256": digest}}
    assert document["version"] == version("gyro_denoise_ros")
    assert api.Settings(**document["settings"] | {"datum": ()}) == settings
    page = (tmp_path / "a.html").read_text()
    assert all(
        s in page for s in (digest, document["version"], 'model: "nas", use_speednet: false')
    )


def test_pictures_change_no_figure(bag, evaluation):
    plain = api.evaluate(bag)
    assert plain.outages == evaluation.outages
    assert plain.drives[0].verdict == evaluation.drives[0].verdict


def test_the_wheels_scale_shows_among_what_was_learned(evaluation):
    rows = {row[0]: row[1:] for table in evaluation.drives[0].learned for row in table}
    assert float(rows["wheels"][0]) > 95
    assert -1 < float(rows["wheels"][1]) < 3


def test_the_outages_up_close_are_the_worst_and_do_not_overlap():
    drifts = {0: 1, 10: 9, 20: 8, 40: 3, 70: 4, 100: 2}
    scores = [Score("a", start, 30, distance=300, error=1, drift=d) for start, d in drifts.items()]
    parked = Score("a", 200, 30, distance=2, error=1, drift=50)
    assert [s.start for s in worst_outages([*scores, parked])] == [10, 70, 40]


def test_aids_of_any_name_may_come_and_go():
    log, status = StatusLog(), Navigator(api.Settings()).status()
    for time, trust in enumerate([{"gnss": 1.0}, {"radar": 0.5, "side_slip": 0.0}, {}]):
        log.add(time, replace(status, trust=trust))
    np.testing.assert_equal(log.group("trust")["radar"], [np.nan, 0.5, np.nan])
    assert trust_picture(log).caption.endswith("Never used: side slip.")


@pytest.mark.skipif(not BROWSER, reason="needs chromium on PATH")
def test_in_a_browser(evaluation, page, tmp_path):
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path / 'profile'}",
        f"--screenshot={tmp_path / 'page.png'}",
        "--window-size=1200,3200",
        "--dump-dom",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    done = subprocess.run(
        [BROWSER, *flags, page.as_uri()], capture_output=True, text=True, timeout=120, check=True
    )
    assert '<h1>Dead reckoning: &lt;b id=x&gt;van &amp; "co" $1_{</h1>' in done.stdout
    assert "<b " not in done.stdout
    assert f"<strong>{evaluation.summary.median_drift:.2f} %</strong>" in done.stdout
    assert done.stdout.split("Each outage (")[1].split("</table>")[0].count("<tr>") == 1 + len(
        evaluation.outages
    )

    pixels = imread(tmp_path / "page.png")[..., :3]
    places = {
        "track": (pixels[400:800, :600], BLUE),
        "bound": (pixels[400:800, 600:], ORANGE),
        "worst outage's speed": (pixels[900:1300, 300:700], BLUE),
        "trust": (pixels[1300:], BLUE),
    }
    for name, (area, colour) in places.items():
        assert (np.abs(area - to_rgb(colour)).max(axis=2) < 0.15).sum() > 100, name
