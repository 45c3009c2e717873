"""A run's folder, read back: what was sent and answered, what the transcripts hold, and how it all ended.

Like the checker, this shares no code with the product.
"""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from tests.faults import history


@dataclass
class Send:
    id: str
    session: str
    host: str
    params: dict
    first_try: int  # its place among all that were written to a socket
    last_try: int
    began: float
    verdict: dict | None = None


@dataclass(frozen=True)
class Showing:
    id: str
    line: str
    at: float = 0


class Ledger:
    def __init__(self, folder):
        self.folder, self.events, self.sends = folder, defaultdict(list), {}
        place = 0
        for event in history.events(folder):
            self.events[event["kind"]].append(event)
            for params in event["sends"] if event["kind"] == "sending" else ():
                place += 1
                send = Send(params["id"], event["session"], event["host"], params, place, place, event["at"])
                self.sends.setdefault(send.id, send).last_try = place
            for name, verdict in event["verdicts"].items() if event["kind"] == "verdicts" else ():
                self.sends[name].verdict = verdict

    @property
    def promised(self):
        return [send for send in self.sends.values() if send.verdict and "error" not in send.verdict]

    @cached_property
    def sessions(self):
        return {event["session"] for event in self.events["sending"]}

    @cached_property
    def shown(self):
        """For each session, the envelopes that its model was given, in order, over all its transcript's versions."""
        texts = defaultdict(dict)
        for path in self.folder.glob("transcripts/*/agent-*"):
            for line in path.read_bytes().split(b"\n")[:-1]:
                with suppress(ValueError):  # half a record
                    if not (record := json.loads(line)).get("careless"):
                        texts[path.stem][record["at"]] = record["text"]
        return {
            session: [
                Showing(json.loads(line)["id"], line, at)
                for at, text in sorted(records.items())
                for line in text.split("\n")
                if line.startswith("{")
            ]
            for session, records in texts.items()
        }

    @cached_property
    def first_shown(self):
        """By message: when anybody was first shown it."""
        showings = sorted((showing for shown in self.shown.values() for showing in shown), key=lambda s: -s.at)
        return {showing.id: showing.at for showing in showings}

    @cached_property
    def _final(self):
        return json.loads((self.folder / "final.json").read_text())

    @cached_property
    def deliveries(self):
        """By message, then by recipient."""
        return self._deliveries("agent-")

    @cached_property
    def role_deliveries(self):
        """The same, for the holders of the role and its lead."""
        return self._deliveries("role-")

    def _deliveries(self, prefix):
        found = defaultdict(dict)
        for row in self._final["deliveries"]:
            if row["recipient"].startswith(prefix):
                found[row["id"]][row["recipient"]] = row
        return dict(found)

    @cached_property
    def role_showings(self):
        """By message, then by holder of the role: the record of its transcript that first showed it."""
        found = defaultdict(dict)
        for path in self.folder.glob("role/*"):
            for record in map(json.loads, path.read_bytes().split(b"\n")[:-1]):
                for line in (line for line in record["text"].split("\n") if line.startswith("{")):
                    found[json.loads(line)["id"]].setdefault(record["session"], record)
        return found

    @cached_property
    def jobs(self):
        return {row["id"]: row for row in self._final["jobs"]}

    @cached_property
    def statuses(self):
        return self._final["statuses"]

    @cached_property
    def logs(self):
        return {path.stem: path.read_text(errors="replace") for path in self.folder.glob("logs/*.log")}

    def forgotten(self, what):
        """All that Postgres had, and then had not, at any restore or lossy failover."""
        return [item for event in self.events["rewind"] for item in event[what]]
