import subprocess

import pytest

from tests.manual.pages import ROOT

_COMMIT = "ef79ada"  # release 0.1


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """A folder with the source and the manual of the last release, from this repository's history."""
    archive = subprocess.run(["git", "archive", _COMMIT], cwd=ROOT, capture_output=True)
    assert archive.returncode == 0, f"This needs a clone with its whole history: {archive.stderr.decode()}"
    subprocess.run(["tar", "-x"], cwd=(folder := tmp_path_factory.mktemp("released")), input=archive.stdout, check=True)
    return folder
