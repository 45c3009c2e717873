import importlib
import subprocess
from pathlib import Path

import pytest

from tests.adapters.conformance.peer import Peer

_OWN = ("conftest", "driver", "peer")
_FILES = sorted(Path(__file__).parent.glob("*.py"))
DRIVERS = [
    importlib.import_module(f"tests.adapters.conformance.{path.stem}").DRIVER
    for path in _FILES
    if path.stem not in _OWN and not path.stem.startswith("test_")
]


def pytest_generate_tests(metafunc):
    if "kind" in metafunc.fixturenames:
        needed = {ability for mark in metafunc.definition.iter_markers("needs") for ability in mark.args}
        able = [kind for kind in DRIVERS if needed <= kind.abilities]
        metafunc.parametrize("kind", [pytest.param(kind, id=kind.name, marks=kind.marks) for kind in able])


@pytest.fixture
def checkout(tmp_path):
    """Makes a checkout of the repository `app`, under a folder of this name."""

    def make(name):
        folder = tmp_path / name / "app"
        if not folder.exists():
            subprocess.run(["git", "init", "-q", folder], check=True)
        return folder

    return make


@pytest.fixture
def installed(fleet, tmp_path, checkout):
    """Makes drivers that are installed and not started. Those of one host share a HOME and a checkout."""
    drivers = []

    def make(kind, host="a", **options):
        drivers.append(kind(tmp_path / f"user-{host}", fleet.host(host), cwd=checkout(host), **options))
        drivers[-1].install()
        return drivers[-1]

    yield make
    for driver in reversed(drivers):
        driver.close()


@pytest.fixture
def peer(fleet):
    return fleet.closing(Peer(fleet.host("b"), "peer"))


@pytest.fixture
def agent(installed, kind, peer):
    """A session of the harness under test, which is on the board."""
    driver = installed(kind)
    driver.start()
    peer.finds(driver)
    return driver
