import pytest
from support import gyro_denoise

from gyro_denoise_ros.recordings.bag import read_recording


@pytest.fixture
def imported(capsys, tmp_path):
    """Runs `import` on a path or a file's content. Gives the recording and what was said."""

    def run(source, *words):
        if isinstance(source, str | bytes):
            (tmp_path / "log.csv").write_bytes(
                source.encode() if isinstance(source, str) else source
            )
            source = tmp_path / "log.csv"
        status, said, errors = gyro_denoise(
            capsys, "import", source, "--out", tmp_path / "bag", *words
        )
        assert status == 0, errors
        return read_recording(tmp_path / "bag"), said + errors

    return run
