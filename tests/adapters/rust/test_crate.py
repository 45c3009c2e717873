import os
import subprocess

import pytest

from tests.rig import rust

pytestmark = [pytest.mark.extended, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def own_tests():
    """Run under the real HOME, where cargo keeps what it fetches, and with no fleet."""
    return rust.cargo("test", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_its_own_tests_pass(own_tests):
    assert own_tests.returncode == 0, own_tests.stdout
    assert "test overlaps_of_keys ... ok" in own_tests.stdout
    assert "- Readme (line" in own_tests.stdout


def test_its_main_operations_work_against_a_fleet(built, fleet, bare_config, secure):
    configs = {"DAEMON_CONFIG": str(fleet.host("a").config), "BARE_CONFIG": str(bare_config)}
    configs["TOKEN"] = secure("token", "add", "ci")["token"]
    done = subprocess.run([built["fleet"]], env=os.environ | configs, capture_output=True, text=True, timeout=150)
    assert done.returncode == 0, done.stdout
    assert "running 0 tests" not in done.stdout
