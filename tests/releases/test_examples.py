"""The commands and the Python examples in a release's manual, as they were written, run on today's code."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.adapters.conformance.example import Example, ExampleDriver
from tests.manual.pages import blocks
from tests.manual.scene import Scene
from tests.rig import programs
from tests.support.command_line import assert_parses, commands

pytestmark = pytest.mark.extended

# The pages of 0.1 with examples that need only a fleet.
PAGES = """README claims claude-code codex entities evidence fleet install messages operations pi python rooms sessions
    tasks web-board"""


@pytest.fixture(scope="module")
def manual(released):
    """The blocks of each page, by its name."""
    return {page.stem: blocks(page) for page in (released / "README.md", *released.glob("docs/*.md"))}


def runnable(page):
    return [block for block in page if block.is_run_here and block.language in ("sh", "python")]


def test_no_page_is_left_out(manual):
    assert {name for name, page in manual.items() if runnable(page)} == set(PAGES.split())


@pytest.mark.parametrize("name", PAGES.split())
def test_a_pages_programs_run_in_order(name, manual, fleet):
    scene = Scene(fleet)
    for block in runnable(manual[name]):
        output = scene.shell(block.text) if block.language == "sh" else scene.run(sys.executable, "-c", block.text)
        assert [text for text in block.prints if text not in output] == [], f"{block.text}\n{output}"


def test_the_commands_that_cannot_be_run_here_still_parse(manual):
    scripts = [b.text for page in manual.values() for b in page if b.language == "sh" and not b.is_run_here]
    lines = [argv for script in scripts for argv in commands(script)]
    assert len(lines) > 15
    for argv in lines:
        assert_parses(argv)


def test_its_example_adapter_is_woken_and_calls_tools(released, manual, fleet, bob, tmp_path):
    example = shutil.copytree(released / "adapters/example", tmp_path / "source/example")
    assert (example / "adapter.py").read_text() == manual["adapters"][0].text

    class Driver(ExampleDriver):
        rig = type("Released", (Example,), {"source": example.parent})

    agent = fleet.closing(Driver(tmp_path / "user", fleet.host("a"), cwd=tmp_path))
    agent.start()
    task = bob.send(agent.address, "Rebuild the index", task=True, await_recipient=30)
    assert bob.sees(task.id, "delivered").evidence == "transcript"
    agent.call("roger_reply", id=task.id, move="result", body="Done")
    assert bob.wait([task.id]).messages[0].answer.body == "Done"


def test_its_curl_script_sends(manual, fleet):
    reviewer = fleet.agent("reviewer", host="b", workspace="web-app")
    path = f"{programs.path('curl').parent}{os.pathsep}{os.defpath}"
    variables = {"PATH": path, "URL": fleet.url, "CREDENTIAL": fleet.host("a").credential}
    assert reviewer.at in subprocess.check_output(["sh", "-ec", manual["adapters"][-1].text], env=variables, text=True)
    assert [envelope["body"] for envelope in reviewer.take()] == ["Build 412 is live"]
