"""The tutorial, typed line by line in a new home, takes real Pi workers through a queue."""

import json
import os
import pty
import re
import shlex
import subprocess
from contextlib import closing

import pytest

from tests.manual.pages import ROOT, blocks
from tests.rig.model import Model
from tests.rig.pi import PiTui
from tests.rig.processes import started_with
from tests.rig.replies import Call, Shell
from tests.rig.waiting import TIMEOUT
from tests.support.git import git

pytestmark = [pytest.mark.extended, pytest.mark.smoke, pytest.mark.timeout(10 * TIMEOUT)]


def worker(request):
    """Play a worker's model: merge what its latest job names, commit the file that it asks for, and report."""
    job, calls = None, 0
    for role, text in request.history:
        calls += role == "tool"
        if role == "user" and (envelope := re.search(r'(?m)^\{.*"body":"Write .*\}$', text)):
            job, calls = json.loads(envelope[0]), 0
    if not job or calls > 1:
        return "Nothing to do."
    if calls:
        return Call("roger_reply", {"id": job["id"], "move": "result", "body": "Committed"})
    name = re.match(r"Write (\S+),", job["body"])[1]
    merges = [f"git merge --no-edit {result['commit']}" for result in job.get("handover", {}).get("after", [])]
    return Shell(" && ".join([*merges, f"echo text > {name}", f"git add {name}", f"git commit -m {name}"]))


class Reader:
    """A person at a terminal, who fills in the tutorial's placeholders from what earlier commands printed."""

    def __init__(self, pi):
        self.pi, self.up, self.placeholders = pi, None, {}
        self._jobs = iter(("FIRST", "SECOND", "THIRD"))
        self._keyboard, self._terminal = pty.openpty()

    def close(self):
        for process in started_with(HOME=str(self.pi.home)):
            process.kill()
        os.close(self._keyboard)
        os.close(self._terminal)

    def enter(self, line):
        """Run a line, and return what it printed."""
        command = [self.placeholders.get(word, word) for word in shlex.split(line, comments=True)]
        if command[0] == "cd":
            self.pi.cwd /= command[1]
            return ""
        process = self.pi.spawn(
            command, stdin=self._terminal, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        if command == ["roger", "up"]:
            self.up = process
            return next((printed for printed in process.stdout if printed.startswith("Roger-Wilco")), "")
        output, _ = process.communicate(timeout=3 * TIMEOUT)
        assert process.returncode == 0, f"{line}\n{output}\n{self.pi.model.report()}"
        if command[1] == "send":
            self.placeholders[next(self._jobs)] = output.split()[0]
        elif command[1] == "wait":
            self.placeholders["BRANCH"] = re.search(r"git: (\S+) at", output)[1]
        return output


def test_from_install_to_a_finished_queue(tmp_path, postgres):
    variables = {"ROGER_WILCO_LISTEN": "127.0.0.1:0", "ROGER_WILCO_POSTGRES_BIN": postgres.programs}
    steps = [block for block in blocks(ROOT / "docs/tutorial.md") if block.runner]
    with Model(worker) as model, PiTui(tmp_path, model, env=variables) as pi, closing(Reader(pi)) as reader:
        (pi.home / ".gitconfig").write_text("[user]\nname = Reader\nemail = reader@example.invalid\n")
        for step in steps:
            output = "".join(map(reader.enter, step.text.splitlines()))
            assert [text for text in step.prints if text not in output] == [], f"{step}:\n{output}"
        assert reader.up.wait(TIMEOUT) == 0

    assert git(pi.cwd, "ls-files").split() == ["README.md", "count.py", "greet.py"]
    assert git(pi.cwd, "branch", "--list", "roger/*") == ""
