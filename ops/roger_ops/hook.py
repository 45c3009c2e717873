"""`roger hook`: answer one event of a harness. Whatever goes wrong here, the harness goes on as if we were absent."""

from __future__ import annotations

import json
import os
import sys

from roger_contract.errors import RogerError
from roger_wilco import harnesses
from roger_wilco.hooks.lifecycle import Lifecycle

USAGE = f"""\
usage: roger hook {"|".join(harnesses.WITH_HOOKS)}|git [--config HOST_JSON]

Answer one event of a harness, read as JSON from standard input. `roger install` has the harness call this.
Set ROGER_WILCO_DEBUG=1 to see why a hook did nothing."""

_WAKE = 2  # the exit status with which a hook in the background shows the model its standard error


def main(argv: list[str]) -> int:
    if {"-h", "--help"} & set(argv):
        print(USAGE)
        return 0
    # Not argparse: it is slow to import, and its exit status of 2 would tell the harness to block the user's prompt.
    match argv:
        case [harness] | [harness, "--config", _] if harness in (*harnesses.WITH_HOOKS, "git"):
            try:
                return _answer(harness, argv[2] if argv[1:] else None)
            except Exception as error:
                if os.environ.get("ROGER_WILCO_DEBUG"):
                    cause = error.message if isinstance(error, RogerError) else repr(error)
                    print(f"roger hook: {cause}", file=sys.stderr)
                return 0
    print(f"roger hook: wrong arguments. If a harness ran this, run `roger install` again.\n{USAGE}", file=sys.stderr)
    return 1


def _answer(harness: str, config: str | None) -> int:
    if harness == "git":
        from roger_ops import pre_commit

        return pre_commit.check(config)
    lifecycle: type[Lifecycle] = harnesses.part(harness, "events").Events
    event = json.load(sys.stdin.buffer)
    if (pid := lifecycle.process(event)) is None:
        return 0
    events = lifecycle(pid, event, config)
    answer = events.answer()
    if isinstance(answer, str):
        sys.stderr.buffer.write(answer.encode())
        return _WAKE
    if for_the_user := events.for_the_user():
        answer = (answer or {}) | {"systemMessage": for_the_user}
    if answer:
        print(json.dumps(answer))
    return 0
