"""`roger hook`: answer one event of a harness. Whatever goes wrong here, the harness goes on as if we were absent."""

from __future__ import annotations

import json
import os
import sys

from roger_contract.errors import RogerError
from roger_wilco import harnesses
from roger_wilco.hooks.visit import Visit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

USAGE = f"""\
usage: roger hook {"|".join(harnesses.WITH_HOOKS)} [--config HOST_JSON] [--wait]

Answer one event of a harness, read as JSON from standard input. `roger install` has the harness call this.
With --wait, which is for Claude Code, block until there is mail that should wake the session.
Set ROGER_WILCO_DEBUG=1 to see why a hook did nothing."""


def main(argv: list[str]) -> int:
    if {"-h", "--help"} & set(argv):
        print(USAGE)
        return 0
    # Not argparse: it is slow to import, and its exit status of 2 would tell the harness to block the user's prompt.
    words = [word for word in argv if word != "--wait"]
    try:
        match words:
            case [harness] | [harness, "--config", _] if harness in harnesses.WITH_HOOKS:
                events, config = harnesses.part(harness, "events"), words[2] if words[1:] else None
                if words == argv:
                    return _answer(events, Visit(harness, json.load(sys.stdin.buffer), config))
                if hasattr(events, "wait"):
                    return int(events.wait(Visit(harness, json.load(sys.stdin.buffer), config)))
    except Exception as error:
        if os.environ.get("ROGER_WILCO_DEBUG"):
            print(f"roger hook: {error.message if isinstance(error, RogerError) else repr(error)}", file=sys.stderr)
        return 0
    print(USAGE, file=sys.stderr)
    return 1


def _answer(events: ModuleType, visit: Visit) -> int:
    answer = events.answer(visit)
    if warning := visit.warning():
        answer = (answer or {}) | {"systemMessage": warning}
    if answer:
        print(json.dumps(answer))
    return 0
