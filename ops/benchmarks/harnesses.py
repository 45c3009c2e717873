"""What being installed adds to a real harness on the mock model, and what a message to it takes.

The harnesses are those that have a driver in the conformance suite.
"""

import subprocess
import sys
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from benchmarks import arrivals
from benchmarks.figures import Figures, in_turn, require
from benchmarks.sizes import Size
from benchmarks.stage import Stage, staged
from roger_ops import configs
from roger_ops.install.harnesses import HARNESSES
from tests.adapters.conformance.driver import real

_TABLE = "One prompt, start to exit, ms"
_IMPORT = "Start-up alone"
_WITHOUT, _UP, _DOWN = "Without us", "Daemon up", "Daemon down"


async def measure(size: Size, figures: Figures) -> None:
    kinds = real()
    with staged() as stage:
        for kind in kinds:
            title = HARNESSES[kind.name].title
            _one_prompt(stage, kind, title, size, figures)
            arrivals.measure(partial(_driver, stage, kind), title, size.rounds, figures)
        for _ in range(size.rounds):
            began = time.perf_counter()
            subprocess.run([sys.executable, "-c", "import mcp.server.lowlevel, os; os._exit(0)"], check=True)
            figures.add(_IMPORT, "Python, with the MCP SDK", {"Median, ms": 1000 * (time.perf_counter() - began)})
        async with stage.database() as db:
            joined = await db.fetchval("SELECT count(DISTINCT harness) FROM sessions")
        require(joined == len(kinds), "each harness reaches the daemon")


def _driver(stage: Stage, kind: Any, folder: str, config: Path | None = None) -> Any:
    host = SimpleNamespace(config=config or stage.fleet.config("a"), state_dir=stage.state_folder("a"))
    return kind(stage.fleet.folder / kind.name / folder, host)


def _one_prompt(stage: Stage, kind: Any, title: str, size: Size, figures: Figures) -> None:
    stopped = stage.fleet.folder / "stopped.json"
    configs.write(str(stopped), {"stateDir": "stopped"})
    with ExitStack() as stack:
        copies = {}
        for column, config in {_WITHOUT: None, _UP: None, _DOWN: stopped}.items():
            copies[column] = driver = stack.enter_context(closing(_driver(stage, kind, column, config)))
            driver.harness.wait_for_servers_as_by_default()
            if column != _WITHOUT:
                driver.install()
            _run(driver)  # to warm up
        for column in in_turn(size.rounds, list(copies)):
            figures.add(_TABLE, title, {column: 1000 * _run(copies[column])})
    added = max(figures.median(_TABLE, title, column) for column in (_UP, _DOWN))
    added -= figures.median(_TABLE, title, _WITHOUT)
    figures.at_most(500, f"What we add to {title}, daemon up or down", added, " ms")


def _run(driver: Any) -> float:
    asked, began = len(driver.model.requests), time.perf_counter()
    driver.run_once("a printed prompt")
    seconds = time.perf_counter() - began
    require(any(r.is_new("a printed prompt") for r in driver.model.requests[asked:]), f"{driver.name} asks the model")
    return seconds
