"""`roger hook`: answer one event of a harness. Whatever goes wrong here, the harness goes on as if we were absent."""

from __future__ import annotations

import json
import os
import sys

from roger_contract.errors import RogerError
from roger_wilco.hooks.visit import Visit

_USAGE = """\
usage: roger hook claude|codex [--config HOST_JSON] [--wait]

Answer one event of a harness, read as JSON from standard input. `roger install` has the harness call this.
With --wait, which is for Claude Code, block until there is mail that should wake the session.
Set ROGER_WILCO_DEBUG=1 to see why a hook did nothing."""


def main(argv: list[str]) -> int:
    if {"-h", "--help"} & set(argv):
        print(_USAGE)
        return 0
    # Not argparse: it is slow to import, and its exit status of 2 would tell the harness to block the user's prompt.
    words = [word for word in argv if word != "--wait"]
    waits = words != argv
    match words:
        case ["claude" | "codex" as harness] if harness == "claude" or not waits:
            config = None
        case ["claude" | "codex" as harness, "--config", config] if harness == "claude" or not waits:
            pass
        case _:
            print(_USAGE, file=sys.stderr)
            return 1
    try:
        return _run(Visit(harness, json.load(sys.stdin.buffer), config), waits)
    except Exception as error:
        if os.environ.get("ROGER_WILCO_DEBUG"):
            print(f"roger hook: {error.message if isinstance(error, RogerError) else repr(error)}", file=sys.stderr)
        return 0


def _run(visit: Visit, waits: bool) -> int:
    if visit.harness == "claude":
        from roger_wilco.claude import events as claude

        if waits:
            return claude.wait(visit)
        answer = claude.answer(visit)
    else:
        from roger_wilco.codex import events as codex

        answer = codex.answer(visit)
    if warning := visit.warning():
        answer = (answer or {}) | {"systemMessage": warning}
    if answer:
        print(json.dumps(answer))
    return 0
