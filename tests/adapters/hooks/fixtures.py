"""For the tests of hooks as processes. A conftest imports these."""

import os

import pytest

from tests.adapters.conformance.peer import Peer
from tests.adapters.hooks.replay import Replay

# It notes its arguments, and fails for as long as a file says so.
_CODEX = """#!/bin/sh
echo "$@" >> "$0.calls"
[ ! -e "$0.broken" ]
"""


@pytest.fixture
def codex_program(tmp_path):
    program = tmp_path / "bin/codex"
    program.parent.mkdir()
    program.write_text(_CODEX)
    program.chmod(0o755)
    program.with_suffix(".calls").touch()
    return program


@pytest.fixture
def replay(fleet, tmp_path, codex_program):
    """Makes a harness on host a."""
    folder = tmp_path / "app"
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/HEAD").write_text("ref: refs/heads/main\n")

    def make(name, *arguments, mode="cli", **variables):
        env = os.environ | {"PATH": f"{codex_program.parent}:{os.defpath}"} | variables
        return fleet.closing(Replay(name, folder, fleet.host("a").config, *arguments, mode=mode, env=env))

    return make


@pytest.fixture
def peer(fleet):
    return fleet.closing(Peer(fleet.host("b"), "peer"))
