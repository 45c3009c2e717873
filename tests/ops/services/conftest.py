import io
import json
import os
import secrets
import signal
import sys
from contextlib import redirect_stdout

import pytest

from roger_ops import main

_STAND_IN = """#!/bin/sh
echo "$*" >> "$0.calls"
case "$*" in *"$(cat "$0.fails" 2>/dev/null || echo never)"*) echo "it went wrong" >&2; exit 1;; esac
case "$*" in print*roger-*) exit 113;; esac
"""


class Init:
    """Stand-ins for systemctl and launchctl, and a folder for what is installed."""

    def __init__(self, folder):
        self.units, self.bin = folder / "units", folder / "bin"
        self.bin.mkdir()
        for name in ("systemctl", "launchctl"):
            (self.bin / name).write_text(_STAND_IN)
            (self.bin / name).chmod(0o755)

    def calls(self, name="systemctl"):
        """Return the arguments of each call since this was last asked."""
        record = self.bin / f"{name}.calls"
        lines = record.read_text().splitlines() if record.exists() else []
        record.unlink(missing_ok=True)
        return lines

    def fail(self, word):
        (self.bin / "systemctl.fails").write_text(word)


@pytest.fixture
def init(tmp_path, own_home, monkeypatch):
    stand_in = Init(tmp_path)
    monkeypatch.setenv("PATH", f"{stand_in.bin}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("ROGER_WILCO_SERVICE_DIR", str(stand_in.units))
    monkeypatch.setenv("ROGER_WILCO_CACHE_DIR", str(tmp_path / "cache"))
    return stand_in


@pytest.fixture
def ask(monkeypatch):
    """Run a command in this process, which saves a second each time, and return its JSON."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["roger", *map(str, arguments), "--json"])
        with redirect_stdout(io.TextIOWrapper(io.BytesIO())) as output:
            status = main.run(sys.argv[1:])
        answer = json.loads(output.buffer.getvalue())
        assert status == ("error" in answer)
        return answer.get("error", answer)

    return run


@pytest.fixture
def own_folder_and_signals(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, before)


@pytest.fixture
def empty(postgres):
    """The URL of an empty database whose owner is no superuser, as on a managed server."""
    name = f"managed_{secrets.token_hex(6)}"
    postgres.execute(f"CREATE ROLE {name} LOGIN")
    postgres.execute(f"CREATE DATABASE {name} OWNER {name}")
    yield postgres.url(name).replace("//roger@", f"//{name}@")
    postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")
