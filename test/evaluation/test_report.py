"""The HTML report, as a real browser shows it."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from support import bag_of, first_seconds

from gyro_denoise_ros import api
from gyro_denoise_ros.evaluation.report.figures import BLUE, ORANGE

MARKUP = '<b id=x>van & "co" $1_{'
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    bag = bag_of(first_seconds(100), tmp_path_factory.mktemp("report") / MARKUP)
    return api.evaluate(bag, pictures=True)


@pytest.fixture
def page(evaluation, tmp_path):
    evaluation.write_report(tmp_path / "report.html")
    return tmp_path / "report.html"


def test_it_needs_no_other_file(page):
    addresses = re.findall(r'(?:src|href)="(.{5})', page.read_text())
    assert addresses == ["data:"] * 4


def test_many_bags_share_one_page(evaluation, tmp_path):
    (drive,) = evaluation.drives
    failed = type(drive)("broken", failure="broken: it is empty")
    api.Evaluation([drive, failed, drive]).write_report(tmp_path / "all.html", ["FAIL a gate"])
    text = (tmp_path / "all.html").read_text()
    assert text.count("<img") == 8
    assert all(words in text for words in ("3 bags", "broken: it is empty", "FAIL a gate"))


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
        "--window-size=1200,1800",
        "--dump-dom",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    done = subprocess.run(
        [BROWSER, *flags, page.as_uri()], capture_output=True, text=True, timeout=120, check=True
    )
    assert '<h1>Dead reckoning: &lt;b id=x&gt;van &amp; "co" $1_{</h1>' in done.stdout
    assert "<b " not in done.stdout
    assert f"<strong>{evaluation.summary.median_drift:.2f} %</strong>" in done.stdout
    assert done.stdout.split("Each outage (")[1].count("<tr>") == 1 + len(evaluation.outages)

    pixels = imread(tmp_path / "page.png")[..., :3]
    places = {
        "track": (pixels[280:640, :600], BLUE),
        "bound": (pixels[280:640, 600:], ORANGE),
        "speed": (pixels[820:1050], BLUE),
        "gyro": (pixels[1230:1400], BLUE),
    }
    for name, (area, colour) in places.items():
        assert (np.abs(area - to_rgb(colour)).max(axis=2) < 0.15).sum() > 100, name
