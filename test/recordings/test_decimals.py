"""The fast formatter says what Python's own would."""

import math
from decimal import Decimal

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gyro_denoise_ros.recordings.decimals import stamped_rows

ROWS = st.tuples(st.integers(0, 2**62), st.floats(-1e6, 1e6) | st.just(math.nan))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(ROWS, max_size=5), st.integers(0, 6))
def test_any_rows(rows, places):
    stamps, values = (
        np.array([row[0] for row in rows], np.int64),
        np.array([row[1] for row in rows]),
    )
    values = values.round(places) + 0.0
    expected = [
        f"{Decimal(stamp).scaleb(-9):.9f},{value:.{places}f}\n".replace("nan", "")
        for stamp, value in zip(stamps.tolist(), values.tolist(), strict=True)
    ]
    assert stamped_rows(stamps, [(values, places)], ",") == "".join(expected)
