"""An adapter and its agent in one process: it writes a transcript, sends, waits, does tasks and contends for claims.

It records each request before making it, and each answer before acting on it. It never polls for mail.
"""

import json
import os
import random
import sys
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from pathlib import Path

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_wilco import channel
from tests.faults import files
from tests.faults.claim_keys import KEYS
from tests.faults.history import Recorder

_WORDS = ["build", "naïve", "日本語", "🛰", "<tag>", '"quoted"', "back\\slash", "two\nlines", "\u2028", "\t", "passed"]
_CARELESS = 0.03  # of the mail that it is given, this much reaches the transcript wrongly, or not at all
_REST = 0.1
_WAIT_SECONDS = 15


class Agent:
    def __init__(self, folder, session, host, seed):
        self.folder, self.session, self.seed = Path(folder), session, seed
        self.config = str(self.folder / f"{host}.json")
        self.transcript = self.folder / "transcripts" / host / f"{session}.jsonl"
        self.record = Recorder(folder, session=session, host=host).record
        self.hello = {"session": session, "pid": os.getpid(), "workspace": "app"}
        self.hello["transcript"] = {"format": "plain", "path": str(self.transcript)}
        self.moves, self.awaitable = deque(), deque(maxlen=1)
        self.awaited = None  # the ID of what it waits for

    def receive(self, rng):
        line, seen = channel.Channel(self.hello, self.config), set()
        if self.transcript.exists() and not self.transcript.read_bytes().endswith(b"\n"):
            self._append(b"\n")  # its last run died in the middle of a record
        while True:
            try:
                line.call("listen", {"replace": True})
                while True:
                    while (mail := line.call("receive", {"limit": 200}))["offers"] or mail["notes"]:
                        self._take(mail, seen, rng)
                    line.event()
                    while line.event(0):
                        pass
            except RogerError:
                line.close()
                time.sleep(_REST)

    def _take(self, mail, seen, rng):
        if mail["notes"]:
            self.record("notes", notes=mail["notes"])
        for offer in (offer for offer in mail["offers"] if "attachments" in json.loads(offer["line"])):
            self.record("opened", id=offer["id"], hashes=files.opened(offer.get("guidance", "")))
        entry = {"session": self.session, "role": "user", "text": mail["text"], "at": time.monotonic()}
        if rng.random() < _CARELESS:
            altered = mail["text"].replace('"body":"', '"body": "')
            wrong = rng.choice([{"role": "assistant"}, {"session": "another"}, {"text": altered}, {"text": ""}])
            self._append(json.dumps(entry | wrong | {"careless": True}).encode() + b"\n")
            return
        self._append(json.dumps(entry).encode() + b"\n")
        fresh = [json.loads(offer["line"]) for offer in mail["offers"] if offer["id"] not in seen]
        seen.update(letter["id"] for letter in fresh)
        if answered := [letter["re"] for letter in fresh if letter.get("move") in ("result", "nack", "fail")]:
            self.record("answered", tasks=answered)
        for task in (letter for letter in fresh if "task" in letter):
            moves = rng.choice(
                [["ack", "result"], ["ack", "progress", "result"], ["result"], ["nack"], ["ack", "fail"]]
            )
            self.moves.extend((task["id"], move) for move in moves)
        if not fresh:  # the daemon cannot take evidence just now
            time.sleep(3 * _REST)

    def _append(self, data):
        with self.transcript.open("ab", buffering=0) as file:
            file.write(data)

    def send(self, rng):
        line, regretted = channel.Channel(self.hello, self.config), []
        while traffic := self._await_traffic("sending"):
            began, burst = time.monotonic(), [self._compose(rng, traffic) for _ in range(rng.randint(1, 20))]
            self._insist(burst)
            self.awaitable.extend([p for _, p in burst if p.get("task")] or [burst[-1][1]])
            # Some go at once and some a burst later, so that cancels race with delivery and with results.
            regretted += [p["id"] for _, p in burst if "to" in p and rng.random() < (0.3 if p.get("task") else 0.01)]
            while regretted and rng.random() < 0.7:
                self._cancel(line, regretted.pop(0))
            time.sleep(max(0, began + len(burst) / traffic["rate"] - time.monotonic()))

    def _compose(self, rng, traffic):
        length = traffic["longest"] if rng.random() < 0.005 else rng.randint(1, 30)
        params = {"id": (name := ids.mint()), "body": f"{name} {' '.join(rng.choices(_WORDS, k=length))}"}
        if self.moves:
            task, move = self.moves.popleft()
            return "reply", params | {"re": task, "move": move} | self._attach(rng, name, traffic)
        to = f"fleet:{rng.choice([peer for peer in traffic['sessions'] if peer != self.session])}"
        kinds = [{}, {"priority": "now"}, {"priority": "quiet"}, {"task": True}, {"to": "*"}]
        params |= {"to": to} | rng.choices(kinds, [80, 5, 5, 6, 4])[0]
        # `now` mail overtakes a transfer, even that of other `now` mail, and the checks of order allow for none.
        return "send", params | ({} if params.get("priority") == "now" else self._attach(rng, name, traffic))

    def _attach(self, rng, name, traffic):
        if rng.random() >= traffic["attaching"]:
            return {}
        hashes = files.write(self.folder / "files" / name, rng)
        self.record("attaching", id=name, files=[[path.name, sha256] for path, sha256 in hashes.items()])
        return {"attach": list(map(str, hashes))}

    def _insist(self, burst):
        """Writes them all before reading any answer, and repeats those that have no verdict, under the same IDs."""
        waiting = {params["id"]: (method, params) for method, params in burst}
        while waiting:
            answers = []
            with suppress(RogerError, OSError), channel.connect(channel.socket_path(self.config)) as connection:
                self.record("sending", sends=[params for _, params in waiting.values()])
                frames = [channel.frame(name, *request) for name, request in waiting.items()]
                connection.sendall(channel.frame(0, "hello", self.hello) + b"".join(frames))
                with connection.makefile("rb") as lines:
                    while len(answers) <= len(waiting) and (line := lines.readline()).endswith(b"\n"):
                        answers.append(json.loads(line))
            verdicts = {a["id"]: a.get("result") or {"error": a["error"]} for a in answers[1:] if _is_verdict(a)}
            if verdicts:
                self.record("verdicts", verdicts=verdicts)
            for name in verdicts:  # whatever is queued has a copy of its own
                files.spoil(waiting[name][1].get("attach", []))
            if waiting := {name: request for name, request in waiting.items() if name not in verdicts}:
                time.sleep(_REST)

    def _cancel(self, line, message):
        self.record("cancelling", id=message)
        with suppress(RogerError):
            self.record("cancelled", id=message, status=line.call("cancel", {"id": message}))

    def wait(self, _rng):
        """Waits for one of its latest sends at a time, and waits again after whatever else ends that."""
        line = channel.Channel(self.hello, self.config)
        while True:
            time.sleep(_REST)
            self.awaited = name = self.awaitable.pop()["id"] if self.awaitable else None
            began, outcome = time.monotonic(), None
            while name and outcome in (None, "question", "interrupted"):
                asked = time.monotonic()
                try:
                    waited = line.call("wait", {"ids": [name], "timeout": _WAIT_SECONDS})
                except RogerError as error:
                    waited = {"outcome": error.code}
                outcome, [status] = waited["outcome"], waited.get("messages") or [{}]  # offline, it may know none
                status.pop("answer", None)
                facts = {"outcome": outcome, "succeeded": waited.get("succeeded", False), "status": status}
                self.record("waited", id=name, began=began, asked=asked, **facts)

    def witness(self, _rng):
        """Asks after what it has been waiting for a while, to record when the wait had cause to end."""
        line, earlier = channel.Channel(self.hello, self.config), None
        while True:
            time.sleep(1)
            if (name := self.awaited) and name == earlier:
                with suppress(RogerError):
                    status = line.call("status", {"id": name})
                    if (state := status.get("task", status)["state"]) in ("delivered", "cancelled"):
                        self.record("witnessed", id=name, state=state)
            earlier = name

    def claim(self, rng):
        line, unsure = channel.Channel(self.hello, self.config), set(KEYS)
        while self._await_traffic("claiming"):
            key, asked = rng.choice(KEYS), time.monotonic()
            unsure.add(key)
            with suppress(RogerError):
                [claim] = line.call("claim", {"keys": [key]})["claims"]
                self.record("granted", key=key, fence=claim["fence"], asked=asked)
                time.sleep(rng.uniform(0, 0.5))
            for key in sorted(unsure):  # even one that it was refused: a restore may have given it back another
                self.record("releasing", key=key)
                try:
                    line.call("release", {"keys": [key]})
                except RogerError as error:
                    if error.transient:
                        break
                unsure.remove(key)
            time.sleep(rng.uniform(0.1, 0.6))

    def _await_traffic(self, job):
        resting = self.folder / "resting" / f"{self.session}.{job}"
        while True:
            with suppress(FileNotFoundError):
                traffic = json.loads((self.folder / "traffic.json").read_text())
                resting.unlink(missing_ok=True)
                return traffic
            resting.touch()
            time.sleep(_REST)

    def run(self):
        for job in (self.receive, self.send, self.wait, self.witness, self.claim):
            threading.Thread(target=job, args=[random.Random(f"{self.seed} {self.session} {job.__name__}")]).start()


def _is_verdict(answer):
    if "error" not in answer:
        return True
    error = RogerError.from_wire(answer)
    return not error.transient and error.code != "session_busy"


def die_with_any_thread():
    def die(failure):
        traceback.print_exception(failure.exc_value)
        os._exit(1)

    threading.excepthook = die


if __name__ == "__main__":
    die_with_any_thread()
    Agent(*sys.argv[1:]).run()
