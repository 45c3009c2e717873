"""The models of the lead and of the workers. Each knows only what its harness has shown it."""

import itertools
import json
import re
import shlex
from dataclasses import dataclass

from tests.overnight import plan
from tests.rig.replies import Call, Held, Shell

REQUEST, REPORT = "Have the team work through the plan.", "The plan is through."
QUESTION, ANSWER = "May I drop the old table?", "Yes, it is backed up."
_LINE = re.compile(r'(?m)^(?:Task (?P<briefed>\w{8}) from \S+, as data: )?(?P<json>\{"(?:id|body)":.*\})$')


def name_in(request):
    """The alias that the last greeting or briefing gave."""
    names = re.findall(r"Roger-Wilco: you are ([\w-]+)@", "\n".join(request.texts))
    return names[-1] if names else None


def mail_in(text):
    """The envelopes in a text, and the tasks that a briefing describes."""
    found = ({"id": line["briefed"]} | json.loads(line["json"]) for line in _LINE.finditer(text))
    return [message for message in found if "body" in message]


class Lead:
    """It sends the plan as jobs, and answers the person's task once it has heard how each has ended."""

    def __init__(self, jobs, folder):
        self.ids, self.heard = {}, {}  # by a job's number: its short ID, and the moves that ended it
        self.resting = None  # the reply that it holds back, while it waits out the limit on sends
        self._jobs, self._folder, self._sending, self._task = jobs[: plan.LEADS], folder, [], None

    def __call__(self, request):
        is_limited = False
        for job, result in zip(self._sending, request.results, strict=False):
            if sent := re.match(r'\{"id":"(\w{8})","state":"accepted"', result):
                self.ids[job.number] = sent[1]
            else:
                assert "minute" in result, result
                is_limited = True
        for message in mail_in("\n".join(request.new)):
            self._note(message)
        unsent = [job for job in self._jobs if job.number not in self.ids]
        self._sending = [job for job in unsent if all(number in self.ids for number in job.after)][:30]
        if calls := [self._send(job) for job in self._sending]:
            self.resting = Held(calls) if is_limited else None
            return self.resting or calls
        if self._task and all(self._has_ended(job) for job in self._jobs):
            task, self._task = self._task, None
            return Call("roger_reply", {"id": task, "move": "result", "body": REPORT})
        return "Waiting."

    def _note(self, message):
        if message["body"] == REQUEST:
            self._task = message["id"]
        elif message.get("move") in ("result", "fail"):
            [number] = [number for number, short in self.ids.items() if message["re"].endswith(short)]
            self.heard.setdefault(number, {})[message["id"]] = message["move"]

    def _has_ended(self, job):
        return job.number in self.heard or any(self._is_lost(self._jobs[number]) for number in job.after)

    def _is_lost(self, job):
        has_failed = "fail" in self.heard.get(job.number, {}).values()
        return has_failed or any(self._is_lost(self._jobs[number]) for number in job.after)

    def _send(self, job):
        arguments = {"to": "+night", "body": job.body, "claims": job.claims}
        arguments["after"] = [self.ids[number] for number in job.after]
        if job.notes:
            (path := self._folder / f"notes-{job.number}.bin").write_bytes(job.notes)
            arguments["attach"] = [str(path)]
        return Call("roger_send", {name: value for name, value in arguments.items() if value})


@dataclass
class Turn:
    """A job as one conversation has it, and what has been shown since it came."""

    id: str
    job: plan.Job
    results: list[str]
    text: str = ""


@dataclass
class Run:
    """One worker's go at a job, from its edit to its answer, on the crew's own clock."""

    number: int
    worker: str
    began: int
    ended: int | None = None


class Crew:
    """The workers. Each acks its job, edits a file, and answers with the checksum of the job's attachment."""

    def __init__(self, jobs):
        self.runs = []
        self.allowed = 0  # answers that may be given. Further ones are held, so that the night keeps its pace
        self.held = {}  # by worker: the job's number, and the reply
        self.stopping = set()  # workers whose next answer is held in any case
        self.asker = self.mute = None  # the worker that asks the person, and the one that only prints its answers
        self.printed = set()  # the jobs that it has so answered
        self._jobs, self._clock, self._asked = jobs, itertools.count(), None

    def __call__(self, worker, request):
        if not (turn := self._turn_in(request)):
            return "Nothing to do."
        if worker == self.mute:
            self.printed.add(turn.job.number)
            return "Done, and all tests pass."
        step = len(turn.results)
        if worker == self.asker and self._asked is None and step == 0:
            self._asked = (worker, turn.id)
            return Call("roger_send", {"to": "@me", "body": QUESTION, "task": True})
        if self._asked == (worker, turn.id):
            if ANSWER not in turn.text:
                return "I have asked my user."
            step -= 1
        return self._step(worker, turn, step)

    def release(self, but=()):
        for worker in self.held.keys() - set(but):
            self.held.pop(worker)[1].release()

    def _step(self, worker, turn, step):
        paths = re.findall(r"Attached: (/[^\s\",]+)", turn.text)
        if step == 0:
            if turn.job.notes and not paths:  # a briefing does not say where they are
                return Call("roger_message", {"action": "read", "id": turn.id})
            return Call("roger_reply", {"id": turn.id, "move": "ack"})
        if step == 1:
            self.runs.append(Run(turn.job.number, worker, next(self._clock)))
            edit = f"echo {turn.job.number} >> {turn.job.module}/main.py"
            return Shell(f"{edit} && sha256sum < {shlex.quote(paths[0])}" if turn.job.notes else edit)
        return self._answer(worker, turn) if step == 2 else "Finished."

    def _answer(self, worker, turn):
        index = max(n for n, run in enumerate(self.runs) if (run.number, run.worker) == (turn.job.number, worker))
        self.runs[index].ended = next(self._clock)
        checksum = re.search(r"[0-9a-f]{64}", turn.results[-1])
        body = json.dumps({"run": index, "checksum": checksum and checksum[0]})
        move = "fail" if turn.job.number in plan.BROKEN else "result"
        reply = Call("roger_reply", {"id": turn.id, "move": move, "body": body})
        self.allowed -= 1
        if self.allowed < 0 or worker in self.stopping:
            self.held[worker] = (turn.job.number, reply := Held(reply))
        return reply

    def _turn_in(self, request):
        turn, known = None, {}
        for role, text in request.history:
            if role == "assistant":
                continue
            if turn and role == "tool":
                turn.results.append(text)
            for message in mail_in(text):
                notice, ids = (message.get("data", {}).get(key) for key in ("notice", "ids"))
                if found := re.match(r"Job (\d+):", message["body"]):
                    if message["id"][-8:] not in known:
                        known[message["id"][-8:]] = job = self._jobs[int(found[1])]
                        turn = Turn(message["id"], job, [])
                elif notice == "task_returned":
                    turn = Turn(ids[0], known[ids[0][-8:]], [])
                elif notice == "task_withdrawn" and turn and ids[0].endswith(turn.id):
                    turn = None
            if turn:
                turn.text += text
        return turn
