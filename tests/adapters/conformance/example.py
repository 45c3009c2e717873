"""The driver of adapters/example. Copy it for a harness of your own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from example import adapter
from tests.adapters.conformance.driver import Driver
from tests.rig.processes import Family


class Example:
    """The harness as its user knows it: a process that reads lines, and says when it is done with each."""

    source = Path(adapter.__file__).parents[1]

    def __init__(self, folder, model, *, cwd, env):
        folder.mkdir(exist_ok=True)
        self.model, self.cwd = model, cwd
        self.env = {"HOME": folder, "PATH": os.defpath, "PYTHONPATH": self.source} | env
        self._output = Path(tempfile.mkdtemp(dir=folder), "output")
        self._process, self._family = None, Family()
        model.reporters.append(self._output.read_text)  # shown when a wait fails

    def start(self, **options):
        flags = [word for name, value in options.items() for word in (f"--{name}", value)]
        with self._output.open("w") as output:
            command = [sys.executable, "-m", "example.harness", self.model.url, *flags]
            streams = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output, "text": True}
            self._process = subprocess.Popen(command, cwd=self.cwd, env=self.env, **streams)
        self._family.adopt(self._process.pid)
        self.until(lambda: self.session_id, "the harness to start")

    @property
    def session_id(self):
        return next((line.split()[1] for line in reversed(self._lines()) if line.startswith("session ")), None)

    def submit(self, text):
        print(text, file=self._process.stdin, flush=True)

    def prompt(self, text):
        self.submit(text)
        self.until(lambda: f"done {text}" in self._lines(), "the turn to end")
        return self.model.requests[-1]

    def interrupt(self):
        self.submit("/stop")

    def run(self, prompt):
        self.start(once=prompt)
        self.quit()

    def quit(self):
        self._process.stdin.close()
        self.until(lambda: self._process.poll() is not None, "the harness to exit")
        assert self._process.returncode == 0, self.model.report()

    def close(self):
        self._family.kill()
        if self._process:
            with self._process:  # closes its pipe, and reaps it
                pass

    def until(self, condition, what):
        return self.model.until(lambda: self._family.note() or condition(), what)

    def _lines(self):
        return self._output.read_text().split("\n")[:-1]


class ExampleDriver(Driver):
    name = "example"
    rig = Example

    def install(self):
        """Its adapter is built in."""

    def compact(self):
        self.harness.prompt("/compact")


DRIVER = ExampleDriver
