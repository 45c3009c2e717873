"""What docs/adapters.md shows is what runs."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig import programs

ROOT = Path(__file__).parents[2]
[ADAPTER, SUITE, CURL] = re.findall(r"(?ms)^```\w+\n(.*?)^```$", (ROOT / "docs/adapters.md").read_text())

_DRIVER = """
from pathlib import Path
from tests.adapters.conformance.example import Example, ExampleDriver
from tests.rig.replies import Call

class DRIVER(ExampleDriver):
    name = "outsider"
    rig = type("Copy", (Example,), {"source": Path(__file__).parent})

    def install(self):
        self.model.call_for = lambda request, shell: Call("run", {"command": shell.command})
"""


def test_the_page_shows_the_example_adapter():
    assert (ROOT / "adapters/example/adapter.py").read_text() == ADAPTER


@pytest.mark.extended
def test_an_outside_driver_plugs_into_the_suite_which_catches_its_adapters_fault(tmp_path, private_postgres):
    shutil.copytree(ROOT / "adapters/example", tmp_path / "example")
    faulty = ADAPTER.replace('harness="example"', 'harness="outsider"').replace("moment=moment", 'moment="any"')
    (tmp_path / "example/adapter.py").write_text(faulty)
    (tools := tmp_path / "example/model.py").write_text(tools.read_text().replace('"bash"', '"run"'))
    (tmp_path / "driver.py").write_text(_DRIVER)
    _, suite, option = shlex.split(SUITE)
    assert (ROOT / option.removeprefix("--driver=")).is_file()
    choice = ["-k", "on_the_board_and or urgent_mail or subagent or hands_a_task", "-rA", "-p", "no:cacheprovider"]
    command = [sys.executable, "-m", "pytest", suite, f"--driver={tmp_path}/driver.py", f"--basetemp={tmp_path}/run"]
    done = subprocess.run([*command, *choice], cwd=ROOT, capture_output=True, text=True)
    outcomes = re.findall(r"(?m)^(PASSED|FAILED|ERROR|SKIPPED) \S+::test_(a_new|a_long|\w+?)\w*\[(\w+)\]", done.stdout)
    assert outcomes == [("PASSED", "a_new", "outsider"), ("FAILED", "a_long", "outsider")], done.stdout + done.stderr
    assert "assert not boundary.count(" in done.stdout


def test_curl_alone_sends_and_reads_the_board(fleet):
    reviewer = fleet.agent("reviewer", host="b", workspace="web-app")
    path = f"{programs.path('curl').parent}{os.pathsep}{os.defpath}"
    variables = {"PATH": path, "URL": fleet.url, "CREDENTIAL": fleet.host("a").credential}

    def run():
        output = subprocess.run(["sh", "-ec", CURL], env=variables, capture_output=True, text=True)
        assert output.returncode == 0, output.stdout + output.stderr
        return map(json.loads, output.stdout.splitlines())

    me, sent, board = run()
    assert sent["state"] == "accepted"
    assert {session["address"] for session in board["sessions"]} == {me["address"], reviewer.at}
    [envelope] = reviewer.take()
    assert (envelope["id"], envelope["from"], envelope["body"]) == (sent["id"], "fleet:deploy-bot", "Build 412 is live")
    _, again, _ = run()
    assert (again["id"], again["state"], again["repeat"]) == (sent["id"], "delivered", True)
