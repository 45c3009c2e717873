"""The two sides of a role, each a process: `python -m tests.faults.role lead|holder FOLDER HOST`.

The lead sends mail and tasks to the alias. Each start of the holder is a new session under that alias. They have a
workspace of their own, and their sessions' IDs start with `role-`.
"""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_wilco.channel import Channel
from tests.faults.history import Recorder

ALIAS = "builder"
_REST = 0.25
_WORKING_SECONDS = 1  # so that a holder always dies with tasks open


def lead(folder, host):
    record = Recorder(folder).record
    line = Channel({"session": "role-lead", "pid": os.getpid(), "workspace": "roles"}, str(folder / f"{host}.json"))
    while True:
        for is_task in (True, False) if (folder / "traffic.json").exists() else ():
            params = {"id": ids.mint(), "to": ALIAS, "body": "for the role", "task": is_task}
            with suppress(RogerError):  # then nothing was promised
                began = time.monotonic()
                line.call("send", params)
                record("sent to the role", id=params["id"], task=is_task, began=began)
        time.sleep(_REST)


def holder(folder, host):
    session = f"role-{ids.mint()}"
    transcript, record = folder / "role" / f"{session}.jsonl", Recorder(folder, session=session, host=host).record
    hello = {"session": session, "pid": os.getpid(), "workspace": "roles", "alias": ALIAS}
    hello["transcript"] = {"format": "plain", "path": str(transcript)}
    line, owed_since, queued = Channel(hello, str(folder / f"{host}.json")), {}, {}
    while True:
        with suppress(RogerError):
            if (mail := line.call("receive", {"limit": 200}))["offers"]:
                entry = {"session": session, "role": "user", "text": mail["text"], "at": time.monotonic(), "host": host}
                with transcript.open("ab", buffering=0) as file:
                    file.write(json.dumps(entry).encode() + b"\n")
            if line.call("whoami").get("alias") != ALIAS:  # as its user would, if the last holder's host is away
                record("taking the role")
                line.call("identity", {"alias": ALIAS, "take": True})
            for task in (item for item in line.call("check")["needsMe"] if item["status"] != "unread"):
                since = owed_since.setdefault(task["id"], time.monotonic())
                if task["state"] == "delivered" and time.monotonic() - since > _WORKING_SECONDS:
                    owed_since[task["id"]] = time.monotonic()
                    # A queued result keeps its ID, or repeats would fill the outbox faster than it drains.
                    result = {"id": queued.pop(task["id"], ids.mint()), "re": task["id"], "move": "result"}
                    if line.call("reply", result | {"body": "done"})["state"] == "queued":
                        queued[task["id"]] = result["id"]
        time.sleep(_REST)


if __name__ == "__main__":
    {"lead": lead, "holder": holder}[sys.argv[1]](Path(sys.argv[2]), sys.argv[3])
