"""Allan analysis against noise of known size, and against a published curve."""

import numpy as np
import pytest
from support import shared_path

from gyro_denoise_ros.evaluation.allan.deviation import TERMS, allan_variance, analyse
from gyro_denoise_ros.recordings.bag import read_recording

RATE, COUNT = 10.0, 2**17


def noise(term, size, seed=0):
    rng = np.random.default_rng([seed, list(TERMS).index(term)])
    white = rng.normal(size=(COUNT, 3))
    if term == "instability":
        slope = np.sqrt(RATE / (2 * np.pi * np.maximum(np.fft.rfftfreq(COUNT, 1 / RATE), 1e-6)))
        return size * np.fft.irfft(np.fft.rfft(white, axis=0) * slope[:, None], axis=0)
    return (
        size
        * {
            "quantisation": np.diff(white, axis=0, prepend=0) * RATE,
            "white": white * np.sqrt(RATE),
            "walk": np.cumsum(white, axis=0) / np.sqrt(RATE),
            "ramp": np.outer(np.arange(COUNT) / RATE, np.ones(3)),
        }[term]
    )


@pytest.mark.parametrize(
    "sizes",
    [
        {"white": 2e-4},
        {"white": 2e-4, "quantisation": 2e-4},
        {"white": 2e-4, "instability": 2e-4},
        {"white": 2e-4, "walk": 3e-5},
        {"white": 2e-4, "ramp": 1e-6},
    ],
    ids=lambda sizes: list(sizes)[-1],
)
def test_terms_of_known_size_are_found(sizes):
    terms = analyse(0.01 + sum(noise(*each) for each in sizes.items()), RATE).terms
    for name, size in sizes.items():
        assert all(term.resolved for term in terms[name])
        assert [term.size for term in terms[name]] == pytest.approx([size] * 3, rel=0.12)


def test_a_term_that_the_record_is_too_short_for_is_bounded():
    terms = analyse((noise("white", 2e-4) + noise("walk", 1e-6))[:1200], RATE).terms
    assert not any(term.resolved for term in terms["walk"])
    assert all(term.size > 1e-6 for term in terms["walk"])


def test_a_curve_with_a_floor_gives_the_bias_instability_of_data_sheets():
    curve = analyse(noise("white", 2e-4) + noise("walk", 3e-5), RATE)
    floor = np.sqrt(curve.variance.min(axis=0))
    sizes = [term.size for term in curve.terms["instability"] if term.resolved]
    assert sizes == pytest.approx(floor / 0.664, rel=0.05)


def test_the_published_adis16405_curve():
    table = shared_path("data/gyro/rest_adis16405_published_avar.csv")
    published = np.loadtxt(table, delimiter=",", skiprows=1)[:7]
    gyro = read_recording(shared_path("data/gyro/rest_adis16405"), aids=False).imu.gyro
    variance = allan_variance(np.degrees(gyro), np.round(100 * published[:, 0]).astype(int))
    assert (np.abs(variance / published[:, 1:4] - 1) < [0.025, 0.025, 0.075]).all()
