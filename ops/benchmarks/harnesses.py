"""What being installed adds to a real harness: one printed prompt on the mock model, from its start to its exit."""

import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.figures import Figures, in_turn, require
from benchmarks.sizes import Size
from benchmarks.stage import staged
from roger_ops import configs
from tests.rig.claude import Claude
from tests.rig.codex import Codex
from tests.rig.model import Model
from tests.rig.pi import PiRpc

_TABLE = "One prompt, start to exit, ms"
_IMPORT = "Start-up alone"
_WITHOUT, _UP, _DOWN = "Without us", "Daemon up", "Daemon down"
_ANSWER = "forty-two"
_RUNS = {
    "Pi": (PiRpc, ["--print", "hi"]),
    "Claude Code": (Claude, ["--print", "hi"]),
    "Codex": (Codex, ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "hi"]),
}


async def measure(size: Size, figures: Figures) -> None:
    with staged() as stage, Model(lambda request: _ANSWER) as model, ExitStack() as stack:
        stopped = stage.fleet.folder / "stopped.json"
        configs.write(str(stopped), {"stateDir": "stopped"})
        hosts = {_WITHOUT: None, _UP: stage.fleet.config("a"), _DOWN: stopped}
        for title, (rig, arguments) in _RUNS.items():
            folder = stage.fleet.folder / rig.name
            copies = {column: stack.enter_context(rig(folder / column, model)) for column in hosts}
            for column, harness in copies.items():
                _prepare(harness, hosts[column])
                _run(harness, arguments)  # to warm up
            for column in in_turn(2 * size.rounds, list(hosts)):
                figures.add(_TABLE, title, {column: 1000 * _run(copies[column], arguments)})
            added = max(figures.median(_TABLE, title, column) for column in (_UP, _DOWN))
            added -= figures.median(_TABLE, title, _WITHOUT)
            figures.at_most(500, f"What we add to {title}, daemon up or down", added, " ms")
        for _ in range(2 * size.rounds):
            began = time.perf_counter()
            subprocess.run([sys.executable, "-c", "import mcp.server.lowlevel, os; os._exit(0)"], check=True)
            figures.add(_IMPORT, "Python, with the MCP SDK", {"Median, ms": 1000 * (time.perf_counter() - began)})
        async with stage.database() as db:
            joined = await db.fetchval("SELECT count(DISTINCT harness) FROM sessions")
        require(joined == len(_RUNS), "each harness reaches the daemon")


def _prepare(harness: Any, config: Path | None) -> None:
    harness.wait_for_servers_as_by_default()
    if config:
        harness.env["ROGER_WILCO_CONFIG"] = str(config)
        command = [sys.executable, "-m", "roger_ops", "install", harness.name, "--approve"]
        subprocess.run(command, env=harness.env, stdin=subprocess.DEVNULL, capture_output=True, check=True)


def _run(harness: Any, arguments: list[str]) -> float:
    began = time.perf_counter()
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    output, errors = harness.spawn([harness.program, *arguments], text=True, **streams).communicate()
    seconds = time.perf_counter() - began
    require(output.strip() == _ANSWER, f"{harness.name} answers: {errors}")
    return seconds
