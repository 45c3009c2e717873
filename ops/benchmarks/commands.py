"""`roger send` and each hook as a process, from its start to its exit, beside a bare interpreter and hcom."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks import bodies
from benchmarks.checkouts import ROOT
from benchmarks.figures import Figures, require
from benchmarks.sizes import Size
from benchmarks.stage import Stage, staged
from roger_contract import ids
from tests.rig import programs

TABLE, TIME = "As a process", "Median, ms"
BARE, SEND, HCOM = "`python -c pass`", "`roger send`", "`hcom send`"
_HOOKS = "A hook as a process, ms"
_HARNESSES = {"claude": "Claude Code", "codex": "Codex"}
_ROGER = Path(sys.executable).with_name("roger")


def stop_hcom_updates(home: Path) -> None:
    flags = home / ".hcom/.tmp/flags"
    flags.mkdir(parents=True)
    for name in ("update_check", "update_check.attempt"):  # while these are fresh, hcom looks for no update
        (flags / name).touch()


class Shell:
    """Runs and times commands, with a home of its own and an empty PATH, so that none finds a real agent's files."""

    def __init__(self, stage: Stage) -> None:
        self.home = stage.fleet.folder / "home"
        self._environment = {
            "HOME": str(self.home),
            "PATH": str(self.home / "bin"),
            "ROGER_WILCO_CONFIG": str(stage.fleet.config("a")),
            "ROGER_WILCO_DEBUG": "1",  # or a hook that failed would keep quiet, and look fast
        }
        stop_hcom_updates(self.home)
        self.seconds: dict[tuple[str, ...], list[float]] = defaultdict(list)

    def run(self, *command: str | Path, given: str = "", timed_as: tuple[str, ...] = (), **variables: str) -> str:
        env, began = self._environment | variables, time.perf_counter()
        done = subprocess.run(
            command, input=given, env=env, cwd=self.home, capture_output=True, text=True, start_new_session=True
        )
        if timed_as:
            self.seconds[timed_as].append(time.perf_counter() - began)
        require(not done.returncode and not done.stderr, f"{command[:2]} succeeds: {done.stderr}")
        return done.stdout


async def measure(size: Size, figures: Figures) -> None:
    hcom, texts = programs.path("hcom"), bodies.endless()
    lives = 1 + size.rounds * size.starts
    with staged() as stage:
        shell = Shell(stage)
        figures.versions.append(shell.run(hcom, "--version").strip())
        for name in ("luna", "nova"):
            shell.run(hcom, "start", "--as", name)
        async with await stage.sessions.start("b", "luna") as recipient:
            _each_once(shell, hcom, next(texts))  # to warm up
            for _ in range(size.rounds):
                shell.seconds.clear()
                for body in islice(texts, size.starts):
                    _each_once(shell, hcom, body)
                for (table, row, column), seconds in shell.seconds.items():
                    figures.add(table, row, {column: 1000 * statistics.median(seconds)})
            await stage.work_through(recipient, "luna", lives)
        async with stage.database() as db:
            hooked = await db.fetchval("SELECT count(*) FROM sessions WHERE harness IS NOT NULL")
        require(hooked == len(_HARNESSES) * lives, "the hooks reach the daemon")
    bare = figures.median(TABLE, BARE, TIME)
    slowest = max(
        figures.median(_HOOKS, row, column) for row, cells in figures.tables[_HOOKS].items() for column in cells
    )
    figures.at_most(3, "`roger send` over a bare interpreter", figures.median(TABLE, SEND, TIME) / bare)
    figures.at_most(3, "The slowest hook over a bare interpreter", slowest / bare)


def _each_once(shell: Shell, hcom: Path, body: str) -> None:
    shell.run(sys.executable, "-c", "pass", timed_as=(TABLE, BARE, TIME))
    shell.run(_ROGER, "send", "luna@bench", body, "--session", "nova", timed_as=(TABLE, SEND, TIME))
    sent = shell.run(hcom, "send", "@luna", "--name", "nova", "--json", "--", body, timed_as=(TABLE, HCOM, TIME))
    require(json.loads(sent)["delivered_to"] == ["luna"], "hcom takes the message")
    for harness, title in _HARNESSES.items():
        session = ids.mint()
        variables = {"CLAUDE_CODE_SESSION_ID": session, "CLAUDE_PID": str(os.getpid()), "CLAUDE_CODE_ENTRYPOINT": "cli"}
        for name, event in _life(harness, session, shell.home):
            shell.run(_ROGER, "hook", harness, given=event, timed_as=(_HOOKS, name, title), **variables)


def _life(harness: str, session: str, folder: Path) -> Iterator[tuple[str, str]]:
    """Yield a new session's events, from its start to its end, as they were recorded from the real harness."""
    place = {"session_id": session, "transcript_path": str(folder / f"{session}.jsonl"), "cwd": str(folder)}
    for line in (ROOT / "tests/adapters" / harness / "events.jsonl").read_text().splitlines():
        event = json.loads(line) | place
        yield event["hook_event_name"], json.dumps(event)
