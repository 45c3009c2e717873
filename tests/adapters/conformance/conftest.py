import importlib.util
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.adapters.conformance.driver import built_in
from tests.adapters.conformance.peer import Peer


def pytest_addoption(parser):
    parser.addoption("--driver", metavar="FILE", help="run the conformance suite on the DRIVER of this file alone")


def pytest_ignore_collect(collection_path, config):
    """Those tests are of particular harnesses."""
    return (collection_path.name in ("test_handover.py", "test_ring.py") and bool(config.getoption("driver"))) or None


def pytest_generate_tests(metafunc):
    if "launch" in metafunc.fixturenames:
        cells = [
            pytest.param(kind, launch, id=f"{kind.name}: {name}", marks=[pytest.mark.extended, *_smoke(name)])
            for kind in _drivers(metafunc.config.getoption("driver"))
            for name, launch in kind.launches.items()
        ]
        if cells:
            metafunc.parametrize(("kind", "launch"), cells)
    elif "kind" in metafunc.fixturenames:
        needed = {ability for mark in metafunc.definition.iter_markers("needs") for ability in mark.args}
        able = [kind for kind in _drivers(metafunc.config.getoption("driver")) if needed <= kind.abilities]
        if able:
            metafunc.parametrize("kind", [pytest.param(kind, id=kind.name, marks=kind.marks) for kind in able])


def pytest_collection_modifyitems(config, items):
    """A test that no driver has the abilities for is left out."""
    demanding = [
        item for item in items if item.get_closest_marker("needs") or "launch" in getattr(item, "fixturenames", ())
    ]
    unable = [item for item in demanding if not hasattr(item, "callspec")]
    config.hook.pytest_deselected(items=unable)
    items[:] = [item for item in items if item not in unable]


def _smoke(name):
    return [pytest.mark.smoke] if name in ("piped input", "the SDK's query") else []


@cache
def _drivers(file):
    if file is None:
        return built_in()
    path = Path(file).resolve()
    if not (path.is_file() and (spec := importlib.util.spec_from_file_location("outside_driver", path))):
        raise pytest.UsageError(f"--driver: {path} is not a Python file.")
    sys.path.append(str(path.parent))  # so that it can import its neighbours
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return [module.DRIVER]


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
