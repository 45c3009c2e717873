"""A queue's planner and its workers, each a process: `python -m tests.faults.team FOLDER HOST ALIAS SEED`.

They have a workspace of their own, and their sessions' IDs start with `team-`. Each start of a worker is a new session.
A worker records a start only once it has the job, and a stop before anybody else can know of it.
"""

import json
import os
import random
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_wilco.channel import Channel
from tests.faults.agent import die_with_any_thread
from tests.faults.history import Recorder

PLANNER, QUEUE, WORKSPACE = "planner", "work", "team"
NEVER_DECLINES = "worker-1"  # because a job that all have declined waits for a new member
_CLAIMS = [[], [], ["database"], ["path:src/a.py"], ["path:src/b.py"], ["path:src/a.py", "database"], ["path:src/**"]]
_STOPS = ("task_withdrawn", "task_cancelled")
_BACKLOG = 12
_REST = 0.1
_CHECK_SECONDS = 2


class Member:
    def __init__(self, folder, host, alias, seed, session):
        self.folder, self.alias, self.session, self.rng = Path(folder), alias, session, random.Random(f"{seed} {alias}")
        self.record = Recorder(folder, session=session, host=host, alias=alias).record
        self.transcript, self.seen = self.folder / "team" / f"{session}.jsonl", set()
        self.hello = {"session": session, "pid": os.getpid(), "workspace": WORKSPACE, "alias": alias}
        self.hello["transcript"] = {"format": "plain", "path": str(self.transcript)}
        self.config = str(self.folder / f"{host}.json")
        self.line = Channel(self.hello, self.config)

    def read_mail(self):
        """Hands new mail to `take`, and only then puts it in the transcript, which makes it delivered."""
        mail = self.line.call("receive", {"limit": 200})
        self.take([json.loads(offer["line"]) for offer in mail["offers"] if offer["id"] not in self.seen])
        self.seen.update(offer["id"] for offer in mail["offers"])
        if mail["offers"]:
            with self.transcript.open("ab", buffering=0) as file:
                file.write(json.dumps({"session": self.session, "role": "user", "text": mail["text"]}).encode() + b"\n")

    def run(self):
        while True:
            for step in (self.read_mail, self.act):
                with suppress(RogerError):
                    step()
            time.sleep(_REST)


class Planner(Member):
    """Sends jobs with dependencies and claims, reassigns and cancels some, and waits for the latest."""

    def __init__(self, folder, host, alias, seed):
        super().__init__(folder, host, alias, seed, "team-planner")
        self.recent, self.awaitable, self.answered = deque(maxlen=6), deque(maxlen=1), deque(maxlen=1)
        threading.Thread(target=self.wait).start()

    def take(self, letters):
        for letter in (letter for letter in letters if letter.get("move") in ("result", "fail")):
            self.record("job ended", job=letter["re"], state={"result": "done", "fail": "failed"}[letter["move"]])
            self.answered.append(letter["re"])

    def act(self):
        if not (self.folder / "traffic.json").exists():
            (self.folder / "resting" / PLANNER).touch()
            return
        try:
            unfinished = self.line.call("tasks", {"workspace": WORKSPACE})["tasks"]
        except RogerError:  # it plans on, at a slower pace, into the outbox
            if self.rng.random() < 0.1:
                self.send()
            return
        if len(unfinished) < _BACKLOG:
            self.send()
        if unfinished and self.rng.random() < 0.1:
            self.reassign(self.rng.choice(unfinished[:4])["id"])  # those under way come first
        if unfinished and self.rng.random() < 0.03:
            self.cancel(self.rng.choice(unfinished[:6])["id"])
        if self.answered and self.rng.random() < 0.1:  # too late
            self.cancel(self.answered.pop())

    def send(self):
        after = self.rng.sample(self.recent, min(len(self.recent), self.rng.choice([0, 0, 1, 2])))
        self.record("planned", job=(job := ids.mint()), after=after, claims=(claims := self.rng.choice(_CLAIMS)))
        params = {"id": job, "to": f"+{QUEUE}", "body": "a job", "after": after or None, "claims": claims or None}
        self.record("job sent", job=job, sent=self.line.call("send", params))
        self.recent.append(job)
        self.awaitable.append(job)

    def reassign(self, job):
        workers = [peer["alias"] for peer in self.line.call("peers")["sessions"] if peer["live"] and peer.get("alias")]
        to = self.rng.choice([f"+{QUEUE}", *(alias for alias in workers if alias.startswith("worker"))])
        self.record("reassigning", job=job, to=to)
        self.line.call("reassign", {"id": job, "to": to})

    def cancel(self, job):
        self.record("cancelling a job", job=job)
        if task := self.line.call("cancel", {"id": job}).get("task"):
            self.record("job ended", job=job, state=task["state"])

    def wait(self):
        line = Channel(self.hello, self.config)
        while True:
            time.sleep(_REST)
            with suppress(RogerError, IndexError):
                waited = line.call("wait", {"ids": [job := self.awaitable.pop()], "timeout": 15})
                if waited["outcome"] == "finished" and (task := waited["messages"][0].get("task")):
                    self.record("job ended", job=job, state=task["state"])


class Worker(Member):
    """Works on each job for a while. Then it finishes, fails or declines it, or leaves the queue and joins again."""

    def __init__(self, folder, host, alias, seed):
        super().__init__(folder, host, alias, seed, f"team-{ids.mint()}")
        self.running = {}  # for each job, when it will be ready
        self.answers = self.folder / "team" / alias  # its answer to each job, which it and its successors stand by
        self.answers.mkdir(exist_ok=True)
        self.owed, self.check_at = deque(), 0

    def take(self, letters):
        """A stop counts for all that it came with, because `now` mail overtakes."""
        given, stopped = {}, set()
        for letter in letters:
            data = letter.get("data", {})
            if "task" in letter:
                given[letter["id"]] = letter.get("handover", {})
            elif data.get("notice") == "task_returned":
                given[data["ids"][0]] = data.get("handover", {})
            elif data.get("notice") in _STOPS or letter.get("move") == "cancel":
                stopped.update(data.get("ids") or [letter["re"]])
        for job in stopped:
            self.stop(job)
        for job in given.keys() - stopped:
            self.start(job, told=True, rerun=given[job].get("rerun", False))

    def start(self, job, **facts):
        if (self.answers / job).exists():
            self.reply(job, (self.answers / job).read_text() or "result")
        elif job not in self.running:
            self.record("started", job=job, **facts)
            self.running[job] = time.monotonic() + self.rng.uniform(0, 4 if self.rng.random() < 0.1 else 0.4)
            if self.rng.random() < 0.7:
                self.reply(job, "ack")

    def stop(self, job):
        if self.running.pop(job, None):
            self.record("stopped", job=job)

    def reply(self, job, move):
        self.owed.append(("reply", {"id": ids.mint(), "re": job, "move": move, "body": move}))

    def act(self):
        for job in [job for job, ready_at in self.running.items() if ready_at < time.monotonic()]:
            if job in self.running:
                self.end(job)
        while self.owed:
            self.ask(*self.owed[0])
            self.owed.popleft()
        if self.check_at < time.monotonic():
            self.check_at = time.monotonic() + _CHECK_SECONDS
            self.check()

    def end(self, job):
        weights = [80, 3, 0 if self.alias.startswith(NEVER_DECLINES) else 15, 5]
        [how] = self.rng.choices(["result", "fail", "nack", "leave"], weights)
        if how == "leave":
            for held in list(self.running):
                self.stop(held)
            self.owed += [("queue_leave", {"queue": QUEUE}), ("queue_join", {"queue": QUEUE})]
            return
        self.stop(job)
        (self.answers / job).write_text(how)
        self.reply(job, how)

    def ask(self, method, params):
        """Raises if it is worth asking again, which it then does under the same ID."""
        job, move = params.get("re"), params.get("move", method)
        self.record("worker asks", job=job, move=move)
        try:
            answer = self.line.call(method, params)
        except RogerError as error:
            if error.transient:
                raise
            self.record("worker refused", job=job, move=move, error=error.message)
            return
        is_late = any(caution["code"] == "not_owner" for caution in answer.get("cautions", []))
        if move in ("result", "fail") and answer.get("task") and not (is_late or answer.get("repeat")):
            self.record("job ended", job=job, state=answer["task"]["state"])

    def check(self):
        """Takes up what a predecessor or a restore has left it with, as a briefing or a note tells an agent to."""
        if (agenda := self.line.call("check")).get("offline"):
            return
        if self.line.call("whoami").get("alias") != self.alias:
            self.line.call("identity", {"alias": self.alias, "take": True})
        if not agenda.get("queues"):
            self.line.call("queue_join", {"queue": QUEUE})
        for item in agenda["needsMe"]:
            if item["status"] != "unread" and item["state"] == "delivered":
                self.start(item["id"], told=False)


if __name__ == "__main__":
    die_with_any_thread()
    (Planner if sys.argv[3] == PLANNER else Worker)(*sys.argv[1:]).run()
