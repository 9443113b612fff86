"""What tests in several packages share."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_path(relative):
    """A path in the folder of real recordings, such as "data/bench/colorado", or a skip."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}: the real recordings are not distributed")
    return path
