"""Lets a fleet's hosts start workers, each host on a tmux server of its own, and ends what they have started."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from roger_contract.errors import RogerError
from roger_contract.models.local import Hello
from roger_hostd.workers.tmux import Tmux
from roger_ops import configs
from tests.rig import programs
from tests.rig.model import Model
from tests.rig.processes import Family, started_with
from tests.rig.waiting import TIMEOUT
from tests.support.fleet import ROGER
from tests.support.git import repository


def refusal(call, *arguments, **options):
    with pytest.raises(RogerError) as raised:
        call(*arguments, **options)
    return raised.value


def tmux(state_dir, *arguments):
    """Run a tmux command on a host's server, as a person who has attached could."""
    server = shlex.split(Tmux("tmux", str(state_dir)).attach_command("any"))[1:3]
    command = [programs.path("tmux"), "-N", *server, *arguments]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout.strip()


def end_all(host):
    """End a host's tmux server, and whatever its workers have left running."""
    family = Family()
    pid, _, socket = tmux(host.state_dir, "display-message", "-p", "#{pid} #{socket_path}").partition(" ")
    if pid:
        family.adopt(int(pid))
    for process in started_with(ROGER_WILCO_STATE_DIR=str(host.state_dir)):
        family.adopt(process.pid)
    family.kill()
    with suppress(FileNotFoundError):
        os.unlink(socket)


def set_profiles(host, **profiles):
    configs.write(str(host.config), configs.read(str(host.config)) | {"spawnProfiles": profiles})


class Site:
    """A checkout called app, and a PATH on which `pi` is a stand-in."""

    def __init__(self, fleet, monkeypatch):
        self.fleet, self.bin = fleet, fleet.folder / "bin"
        self.checkout = repository(fleet.folder / "app", "README.md", "src/main.py").resolve()
        self.bin.mkdir()
        for name in ("tmux", "git"):
            (self.bin / name).symlink_to(programs.path(name))
        command = shlex.join([sys.executable, "-P", str(Path(__file__).with_name("stand_in_harness.py"))])
        (self.bin / "pi").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (self.bin / "pi").chmod(0o755)
        monkeypatch.setenv("PATH", str(self.bin))
        monkeypatch.setenv("STAND_IN_FOLDER", str(fleet.folder))

    def close(self):
        for host in self.fleet.hosts.values():
            end_all(host)
        for process in started_with(STAND_IN_FOLDER=str(self.fleet.folder)):
            process.kill()

    def host(self, name="a", **profiles):
        """Return a host, and give it these profiles of the stand-in."""
        host = self.fleet.host(name)
        if profiles:
            usual = {"harness": "pi", "folder": str(self.checkout)}
            set_profiles(host, **{name: usual | profile for name, profile in profiles.items()})
        return host

    def person(self, host="a", cwd=None):
        return self.host(host).client(Hello(person=True, cwd=str(cwd or self.checkout)))

    def roger(self, command, *arguments, host="a", **options):
        return self.host(host).roger(command, "--person", *arguments, cwd=self.checkout, **options)

    def started(self, alias):
        """How the last stand-in of this alias was started: its `argv`, `cwd` and `env`, and its `pids`."""
        return json.loads((self.fleet.folder / f"{alias}.json").read_text())


class RealSite:
    """Real harnesses on the mock model, each with Roger-Wilco installed, and a person who spawns them."""

    def __init__(self, fleet):
        self.fleet, self.model, self._harnesses = fleet, Model(), []

    def close(self):
        for host in self.fleet.hosts.values():
            end_all(host)
        for harness in self._harnesses:
            for process in started_with(HOME=str(harness.home)):
                process.kill()
            harness.close()
        self.model.close()

    def install(self, driver, checkout, host="a"):
        host = self.fleet.host(host)
        harness = driver(
            self.fleet.folder / host.name, self.model, cwd=checkout, env={"ROGER_WILCO_CONFIG": host.config}
        )
        self._harnesses.append(harness)
        self.model.reporters.append(lambda: _screens(host))
        assert self.roger(harness, "install", driver.name.partition("-")[0], "--approve").returncode == 0
        return harness

    def roger(self, harness, *arguments):
        """Run the command as the harness's user, in its folder."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run([ROGER, *arguments], env=harness.env, cwd=harness.cwd, timeout=300, **streams)

    def spawn(self, harness, *arguments):
        """Return the workers that a person's `roger spawn` reports."""
        name = harness.name.partition("-")[0]
        done = self.roger(harness, "spawn", name, "--person", "--json", "--timeout", str(3 * TIMEOUT), *arguments)
        workers = json.loads(done.stdout).get("workers")
        assert workers, done.stdout
        assert done.returncode == any(worker["state"] != "ready" for worker in workers)
        return workers


def _screens(host):
    names = tmux(host.state_dir, "list-sessions", "-F", "#S").split()
    return "".join(
        f"--- {name} ---\n{tmux(host.state_dir, 'capture-pane', '-p', '-t', f'={name}:')}\n" for name in names
    )
