"""A refactor by real Pi and Claude Code workers on two hosts, one of which is killed in the middle of its job."""

import json
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

import psutil
import pytest

from roger_contract import limits
from roger_contract.models.local import Hello
from tests.rig.claude import Claude
from tests.rig.pi import PiTui
from tests.rig.replies import Call, Held, Shell
from tests.rig.waiting import TIMEOUT
from tests.support.fleet import ROGER
from tests.support.git import git, repository
from tests.support.workers import set_profiles, tmux

pytestmark = [pytest.mark.extended, pytest.mark.timeout(10 * TIMEOUT)]

LEXER, PARSER = "Likewise the lexer", "Move the parser to the new AST"
ERRORS, MERGE = "Give the parser's errors a position", "Merge both, run everything, and update the docs"
FILES = {LEXER: "src/lexer/lexer.py", PARSER: "src/parser/parser.py", ERRORS: "src/parser/errors.py", MERGE: "docs.md"}
_GIT = "git -c user.name=worker -c user.email=worker@example.invalid"


class Team:
    """The model of every worker. It knows of a job only what the harness shows it, and notes when each is at work."""

    def __init__(self):
        self.events = []
        self.pauses = {}  # the first owner of each of the first two jobs is held up, after its edit

    def __call__(self, request):
        job, step = _job_in(request)
        if not job or step >= len(steps := _steps(job)):
            return "Nothing to do."
        if step in (0, len(steps) - 1):
            self.events.append(("end" if step else "start", job["body"]))
        if step == 2 and job["body"] in (LEXER, PARSER) and job["body"] not in self.pauses:
            return self.pauses.setdefault(job["body"], Held(steps[step]))
        return steps[step]


def _job_in(request):
    """Return the envelope of the last job in a conversation, and how many tools have been called since."""
    job, calls = None, 0
    for role, text in request.history:
        calls += role == "tool"
        for line in re.findall(r"(?m)^\{.*\}$", text) if role != "assistant" else ():
            with suppress(ValueError):
                if (envelope := json.loads(line)).get("body") in FILES and envelope != job:
                    job, calls = envelope, 0
    return job, calls


def _steps(job):
    merges = [f"{_GIT} merge --no-edit {result['commit']}" for result in job.get("handover", {}).get("after", [])]
    edit = f"echo {shlex.quote(job['body'])} >> {FILES[job['body']]}"
    return [
        Call("roger_reply", {"id": job["id"], "move": "ack"}),
        Shell(" && ".join(["git fetch --quiet origin", *merges, edit])),
        Shell(f"{_GIT} commit --quiet -am Work && git push --quiet origin HEAD"),
        Call("roger_reply", {"id": job["id"], "move": "result", "body": "Done, and pushed"}),
    ]


def clones(folder):
    origin = folder / "app.git"
    git(folder, "clone", "--bare", repository(folder / "seed", *FILES.values()), origin)
    for host in ("laptop", "server"):
        git(folder, "clone", origin, folder / host / "app")
    return origin, folder / "laptop/app", folder / "server/app"


def test_a_team_on_two_hosts_finishes_a_refactor_though_a_worker_is_killed(real, fleet, tmp_path, monkeypatch):
    origin, here, there = clones(tmp_path.resolve())
    claude, pi = real.install(Claude, here, "laptop"), real.install(PiTui, there, "server")
    set_profiles(fleet.host("server"), pi={"harness": "pi", "folder": str(there)})
    monkeypatch.setattr(os, "environ", pi.env)  # a profile's workers get the daemon's environment
    person = fleet.host("laptop").client(Hello(person=True, cwd=str(here)))
    team = real.model.script = Team()

    def roger(*arguments):
        done = real.roger(claude, arguments[0], "--person", "--json", *arguments[1:])
        assert done.returncode == 0, f"{done.stdout}\n{real.model.report()}"
        return json.loads(done.stdout)

    common = ("--worktree", "--queue", "refactor", "--timeout", str(3 * TIMEOUT))
    workers = roger("spawn", "pi", "--alias", "remote", "--host", "server", *common)["workers"]
    workers += roger("spawn", "claude", "--alias", "worker", "--count", "3", *common)["workers"]
    by_address = {worker["address"]: worker for worker in workers}
    lexer = roger("send", "+refactor", "--claim", "path:src/lexer/**", LEXER)["id"]
    parser = roger("send", "+refactor", "--claim", "path:src/parser/**", PARSER)["id"]
    errors = roger("send", "+refactor", "--claim", "path:src/parser/errors.py", ERRORS)["id"]

    after = ("--after", lexer[-8:], "--after", parser[-8:])
    last = claude.spawn([ROGER, "send", "--person", "--json", "+refactor", *after, "--wait", MERGE], stdout=PIPE)

    real.model.until(lambda: len(team.pauses) == 2, "two jobs to be under way at once", timeout=2 * TIMEOUT)
    survivor, victim = (by_address[person.status(job).task.owner] for job in (lexer, parser))
    assert (survivor["host"], victim["host"]) == ("server", "laptop")
    assert PARSER in Path(victim["folder"], FILES[PARSER]).read_text()

    pane = tmux(fleet.host("laptop").state_dir, "display-message", "-p", "-t", f"={victim['alias']}:", "#{pane_pid}")
    psutil.Process(int(pane)).kill()
    team.events.append(("killed", PARSER))
    real.model.until(lambda: person.find(victim["address"]).presence == "gone", "its death to be noticed")
    team.pauses[LEXER].release()
    fleet.advance(limits.GONE_SECONDS)
    real.model.until(lambda: last.poll() is not None, "the last job", timeout=2 * TIMEOUT)
    merge = json.load(last.stdout)
    assert (last.returncode, merge["outcome"]) == (0, "finished"), merge
    real.model.until(lambda: person.status(errors).task.state == "done", "the overlapping job")

    jobs = {LEXER: lexer, PARSER: parser, ERRORS: errors, MERGE: merge["id"]}
    for body, job in jobs.items():
        results = [message for message in person.thread(job).messages if message.body == "Done, and pushed"]
        assert (person.status(job).task.state, len(results), team.events.count(("end", body))) == ("done", 1, 1)
    assert {task.id: task.lost_attempts for task in person.tasks(all=True).tasks if task.lost_attempts} == {parser: 1}
    overlapping = [event for event in team.events if event[1] in (PARSER, ERRORS)]
    first_try = [("start", PARSER), ("killed", PARSER)]
    assert overlapping == [*first_try, ("start", PARSER), ("end", PARSER), ("start", ERRORS), ("end", ERRORS)]
    at = team.events.index
    assert at(("start", MERGE)) > max(at(("end", LEXER)), at(("end", PARSER)))

    commit = merge["answer"]["git"]["commit"]
    for body in (LEXER, PARSER, MERGE):
        assert git(origin, "show", f"{commit}:{FILES[body]}").count(body) == 1
    assert roger("peek", victim["alias"])["state"] == "exited"
    assert roger("stop", victim["alias"])["kept"] == "1 file is not committed"
    assert "not merged" in roger("stop", "remote")["kept"]
