import os

import pytest


@pytest.fixture
def file(tmp_path):
    """Writes a file in the test's folder, with random bytes if it is given a size."""

    def write(name="build.log", content=b"the log\n"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(content) if isinstance(content, int) else content)
        return path

    return write
