import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from roger_ops.postgres import account, conda_forge, programs
from tests.ops.postgres.stage import Owner


@contextmanager
def _public_folder():
    # pytest's own folders, and perhaps the checkout, are closed to the user that root runs Postgres as.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o755)
        yield Path(name).resolve()


@pytest.fixture
def public():
    with _public_folder() as folder:
        yield folder


@pytest.fixture(scope="session")
def real_programs():
    """The folder of a real Postgres: this machine's, or else a fetched one."""
    with _public_folder() as cache, pytest.MonkeyPatch.context() as patch:
        patch.setenv(conda_forge.CACHE, str(cache))
        found = programs.find(None, account.for_folder(cache.stat()), print)
        patch.undo()
        yield found


@pytest.fixture(autouse=True)
def _own_surroundings(real_programs, public, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv(conda_forge.CACHE, str(public / "cache"))
    monkeypatch.setenv(programs.OVERRIDE, str(real_programs))


@pytest.fixture
def state(tmp_path):
    return str(tmp_path / "state")


@pytest.fixture
def home(state):
    """The cluster's own folder."""
    return Path(state, "postgres")


@pytest.fixture
def owner(state):
    started = []

    def start(mode="running", folder=state):
        started.append(Owner(mode, folder))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
