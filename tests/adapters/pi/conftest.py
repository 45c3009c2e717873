from pathlib import Path

import pytest

import roger_wilco
from tests.adapters.conformance.peer import Peer
from tests.adapters.conformance.pi import PiDriver
from tests.rig.harness import merge_json
from tests.rig.pi import PiRpc

PACKAGE = Path(roger_wilco.__file__).with_name("pi")


@pytest.fixture
def peer(fleet):
    return fleet.closing(Peer(fleet.host("b"), "peer"))


@pytest.fixture
def make(fleet, tmp_path):
    """Makes a Pi that has the package and is not started. Those of one `user` share a HOME."""
    drivers = []

    def make(rig=PiRpc, package=PACKAGE, user="", **env):
        kind = type("Pi", (PiDriver,), {"rig": staticmethod(rig)})
        drivers.append(driver := kind(tmp_path / user, fleet.host("a"), cwd=tmp_path / "app", env=env))
        merge_json(driver.harness.settings, {"packages": [str(package)]})
        return driver

    yield make
    for driver in reversed(drivers):
        events = getattr(driver.harness, "events", [])
        driver.close()
        assert [event for event in events if event["type"] == "extension_error"] == []


@pytest.fixture
def start(make, peer):
    """Starts one, and waits until it is on the board."""

    def start(rig=PiRpc, *, extension=None, **options):
        driver = make(rig, **options)
        if extension:
            driver.harness.add_extension("other", extension)
        driver.start()
        peer.finds(driver)
        return driver

    return start
