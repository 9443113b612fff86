"""However a denoiser in another process lags, stalls or dies, each sample is used once."""

import struct

import numpy as np
import pytest

from gyro_denoise_ros.messages.decode import stamp_of
from gyro_denoise_ros.nodes.common.feed import Sample
from gyro_denoise_ros.nodes.split.merging import Bypass

STEP_NS, PATIENCE_NS = 10_000_000, 500_000_000


@pytest.mark.parametrize("seed", range(10))
def test_each_sample_is_used_once_and_in_order(seed):
    rng = np.random.default_rng(seed)
    stamps = STEP_NS * np.arange(1, 3000)
    work = np.where(rng.random(len(stamps)) < 0.004, rng.uniform(0, 2e9, len(stamps)), 4e6)
    events, done = [(stamp, "raw", stamp) for stamp in stamps.tolist()], 0
    for stamp, took in zip(stamps[:-200].tolist(), work.tolist(), strict=False):
        done = max(done, stamp) + int(took)
        events.append((done, "denoised", stamp))

    bypass, used, sources = Bypass(PATIENCE_NS), [], set()
    for received, source, stamp in sorted(events):
        payload = struct.pack("<4siI", b"\0\1\0\0", *divmod(stamp, 10**9))
        sample = Sample(payload, received, received)
        given = bypass.raw(sample) if source == "raw" else filter(None, [bypass.denoised(sample)])
        for each in given:
            used.append(stamp_of(each.payload))
            sources.add(source)
    assert used == stamps.tolist()[: len(used)]
    assert len(used) > len(stamps) - 60
    assert sources == {"raw", "denoised"}
