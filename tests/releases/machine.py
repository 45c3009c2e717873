"""One user's machine, with a real harness and a virtual environment of its own, into which pip installs a release."""

import json
import os
import subprocess
import sys

from tests.rig.waiting import TIMEOUT, until

_OWN_ENVIRONMENT = dict(os.environ)  # before a test replaces HOME: it says how pip reaches its registry


class Machine:
    """Its commands run in a clone of the project `app`."""

    def __init__(self, harness, **variables):
        self.harness, self._venv, self._log = harness, harness.home / "venv", harness.home / "log"
        self._server = None
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self._venv], check=True)
        path = f"{self._venv / 'bin'}{os.pathsep}{harness.env['PATH']}"
        harness.env |= {"PATH": path, "DBUS_SESSION_BUS_ADDRESS": "disabled:"} | variables
        for command in ("git init --quiet", "git remote add origin https://example.com/team/app.git"):
            self.run(*command.split()).check_returncode()

    def install(self, checkout):
        pip = [sys.executable, "-m", "pip", "--python", self._venv / "bin/python"]
        command = [*pip, "install", "--no-compile", "-c", "constraints.txt", "."]
        done = subprocess.run(command, cwd=checkout, env=_OWN_ENVIRONMENT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def run(self, *command, **variables):
        options = {"cwd": self.harness.cwd, "env": self.harness.env | variables, "timeout": 2 * TIMEOUT}
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def roger(self, *arguments, **variables):
        """Run a command that must succeed, and return its JSON."""
        done = self.run("roger", *arguments, "--json", **variables)
        assert done.returncode == 0, f"roger {arguments}: {done.stdout}{done.stderr}\n{self.log()}"
        return json.loads(done.stdout)

    def start(self, *arguments):
        """Leave `roger up` or `roger hostd` running, once its daemon is online."""
        with self._log.open("ab") as log:
            self._server = self.harness.spawn(["roger", *arguments], stdin=subprocess.DEVNULL, stdout=log, stderr=log)

        def is_online():
            assert self._server.poll() is None, self.log()
            return json.loads(self.run("roger", "address", "--json").stdout).get("online")

        self.harness.until(is_online, "the daemon")

    def stop(self):
        self._server.terminate()
        assert self._server.wait(TIMEOUT) == 0, self.log()

    def log(self):
        return self._log.read_text() if self._log.exists() else ""


class Agent:
    """An agent that has only a shell, and keeps a plain transcript. Call it to run a command."""

    def __init__(self, machine, alias):
        self._machine, self._transcript = machine, machine.harness.home / f"{alias}.jsonl"
        values = {"SESSION": f"{alias}-1", "ALIAS": alias, "TRANSCRIPT": str(self._transcript)}
        self._variables = {f"ROGER_WILCO_{name}": value for name, value in values.items()}
        self.address = self("whoami")["address"]
        self.bodies = []  # of all that it was given but notices, with any repeats

    def __call__(self, *arguments):
        return self._machine.roger(*arguments, **self._variables)

    def spawn(self, *arguments):
        variables = (f"{name}={value}" for name, value in self._variables.items())
        return self._machine.harness.spawn(["env", *variables, "roger", *arguments])

    def refusal(self, *arguments):
        return json.loads(self._machine.run("roger", *arguments, "--json", **self._variables).stdout)["error"]["code"]

    def sees(self, message_id, state):
        until(lambda: self("status", message_id)["state"] == state, state, report=lambda: self("status", message_id))

    def take(self, body):
        """Receive and save its mail, until that has included `body`."""

        def has_come():
            text = self._machine.run("roger", "receive", **self._variables).stdout
            record = {"session": self._variables["ROGER_WILCO_SESSION"], "role": "user", "text": text}
            with self._transcript.open("a") as file:
                print(json.dumps(record), file=file)
            envelopes = map(json.loads, text.splitlines())
            self.bodies += [each["body"] for each in envelopes if each.get("type") != "notice"]
            return body in self.bodies

        until(has_come, repr(body), report=lambda: f"{self.bodies}\n{self._machine.log()}")
