"""The real programs accept what was written into their settings."""

import subprocess

import pytest

from tests.rig.claude import Claude
from tests.rig.codex import Codex
from tests.rig.model import Model
from tests.rig.pi import PiRpc
from tests.rig.replies import Call, on
from tests.support.fleet import ROGER

LARGE = [pytest.param(driver, marks=pytest.mark.extended) for driver in (Claude, Codex)]


def roger(harness, *arguments):
    subprocess.run([ROGER, *arguments], env=harness.env, stdin=subprocess.DEVNULL, check=True, timeout=60)


def has_skill(request):
    return request.count("roger-wilco/SKILL.md") or request.count("Message other coding agents")


def converse(harness):
    harness.model.requests.clear()
    harness.start()
    harness.prompt("hello")
    harness.quit()
    return harness.model.requests


@pytest.mark.parametrize("driver", [PiRpc, *LARGE])
def test_a_session_has_the_tools_and_the_skill_until_they_are_uninstalled(driver, fleet, tmp_path):
    host = fleet.host()
    with Model() as model, driver(tmp_path, model, env={"ROGER_WILCO_CONFIG": host.config}) as harness:
        roger(harness, "install", harness.name, "--approve")
        model.script = on("hello", Call("roger_identity", {"alias": "installed"}))
        first, *_ = converse(harness)
        assert has_skill(first)
        assert host.client(script="test").find("installed@work").harness == harness.name

        roger(harness, "uninstall")
        [request] = converse(harness)
        assert not request.tool("roger_identity") and not has_skill(request)
