"""However a denoiser in another process lags, stalls or dies, each sample is used once."""

import numpy as np
import pytest

from gyro_denoise_ros.nodes.split.merging import Bypass, Raw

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
        if source == "raw":
            given = [raw.imu for raw in bypass.raw(Raw(stamp, received, stamp))]
        else:
            given = [bypass.pop_twin(stamp)] if bypass.admits(stamp) else []
        used += given
        sources |= {source} if given else set()
    assert used == stamps.tolist()[: len(used)]
    assert len(used) > len(stamps) - 60
    assert sources == {"raw", "denoised"}
