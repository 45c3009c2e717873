"""The scene of the night: two hosts, the team, a person and CI, with what can be done to each."""

import json
import subprocess

import psutil

from roger_contract import limits
from roger_contract.models.local import Hello
from tests.overnight import models, plan
from tests.rig import codex_trust
from tests.rig.claude import Claude
from tests.rig.codex import Codex
from tests.rig.pi import PiTui
from tests.rig.waiting import TIMEOUT
from tests.support.fleet import ROGER
from tests.support.git import git, repository
from tests.support.proxy import Proxy
from tests.support.tokens import token_for_ci
from tests.support.workers import tmux

WORKERS = {
    "claude-a": (Claude, "laptop"),
    "claude-b": (Claude, "server"),
    "codex": (Codex, "laptop"),
    "pi-a": (PiTui, "laptop"),
    "pi-b": (PiTui, "server"),
    "pi-c": (PiTui, "laptop"),
}
_PLACES = WORKERS | {"lead": (PiTui, "laptop")}
_PATIENCE = 2 * TIMEOUT


class Night:
    def __init__(self, real, folder, seed):
        self.real, self.fleet, self.folder = real, real.fleet, folder
        self.jobs = plan.jobs(seed)
        self.lead, self.crew = models.Lead(self.jobs, folder), models.Crew(self.jobs)
        real.model.script = self._answer
        self._notified, self._token, self.link = folder / "notified", token_for_ci(self.fleet), Proxy(self.fleet)
        self._notified.touch()
        notifying = {"notifyCommand": f"cat >> '{self._notified}'"}
        self.fleet.host("laptop", **notifying)
        self.fleet.host("server", coordinatorUrl=self.link.url, **notifying)
        origin = repository(folder / "origin/app", *(f"src/m{number}/main.py" for number in range(plan.MODULES)))
        for host in self.fleet.hosts:
            git(folder, "clone", origin, folder / host / "app")
        self.harnesses = {place: self._install(*place) for place in dict.fromkeys(_PLACES.values())}
        self.person = self.fleet.host("laptop").client(Hello(person=True, cwd=str(folder / "laptop/app")))

    def until(self, condition, what):
        return self.real.model.until(condition, what, timeout=_PATIENCE)

    def spawn(self, alias, *arguments):
        [worker] = self.real.spawn(self.harnesses[_PLACES[alias]], "--alias", alias, "--worktree", *arguments)
        assert worker["state"] == "ready", worker
        return worker

    def stop(self, alias):
        done = self.real.roger(self.harnesses[_PLACES[alias]], "stop", "--person", alias)
        assert done.returncode == 0, done.stdout

    def kill(self, alias):
        psutil.Process(int(self._tmux(alias, "display-message", "-p", "#{pane_pid}"))).kill()
        self.crew.held.pop(alias, None)
        self.until(lambda: self.person.find(alias).presence == "gone", f"the death of {alias} to be noticed")

    def clear(self, alias, command):
        """Stop the worker's turn, and clear its conversation, as somebody at its terminal would."""
        former = self.person.find(alias).address
        self._tmux(alias, "send-keys", "Escape")
        self.crew.held.pop(alias)
        self.until(lambda: self.person.find(alias).presence == "idle", f"{alias} to stop")
        self._tmux(alias, "send-keys", command, "Enter")
        self.until(lambda: self.person.find(alias).address != former, f"{alias} to be cleared")

    def cut_off(self, host):
        self.link.cut()
        host.is_cut_off = True
        self.until(lambda: not host.parts.link.online, "the host to lose its link")

    def reconnect(self, host):
        self.link.is_cut = host.is_cut_off = False
        self.until(lambda: host.parts.link.online, "the host to reconnect")

    def begin_to_wait(self, task):
        """Return the process of the person's `roger wait`."""
        command = [ROGER, "wait", "--person", "--json", task, "--timeout", str(limits.LONGEST_WAIT)]
        return self.harnesses[_PLACES["lead"]].spawn(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)

    def send_as_ci(self, job):
        (notes := self.folder / f"build-{job.number}.log").write_bytes(job.notes)
        arguments = ("send", "+night@app", job.body, "--attach", notes)
        done = self.fleet.host("laptop").roger(*arguments, ROGER_WILCO_TOKEN=self._token)
        assert done.returncode == 0, done.stderr

    def work(self, answers, but=()):
        """Let the workers go on for this many answers, but for those that are to stay held."""
        self.crew.allowed = answers
        self.crew.release(but)

    def catch(self, alias):
        """Let work go on until this worker is in the middle of a job, and return that job's number."""
        self.crew.stopping.add(alias)
        self.work(15, but=[alias])
        self.until(lambda: alias in self.crew.held, f"{alias} to be at work")
        self.crew.stopping.remove(alias)
        return self.crew.held[alias][0]

    def pass_time(self, seconds, stuck=()):
        """Move the clock, once each job's owner is held or `stuck`. A jump would count against one that is starting."""

        def is_still():
            owners = {task.owner_name for task in self.person.tasks().tasks if task.queue and task.owner}
            return {name.partition("@")[0] for name in owners} <= {*self.crew.held, *stuck}

        self.until(lambda: is_still() and is_still(), "the workers to be held")
        self.fleet.advance(seconds)

    def tasks(self):
        """Each job's row, by its number."""
        rows = self.fleet.sql(
            "SELECT id::text, state, lost_attempts, subject FROM tasks JOIN messages USING (id) WHERE queue IS NOT NULL"
        )
        return {int(row["subject"].split()[1][:-1]): row for row in rows}

    def notifications(self):
        return [json.loads(line) for line in self._notified.read_text().split("\n")[:-1]]

    def _answer(self, request):
        name = models.name_in(request)
        return self.lead(request) if name == "lead" else self.crew(name, request)

    def _install(self, driver, host):
        harness = self.real.install(driver, self.folder / host / "app", host)
        if driver is Codex:
            codex_trust.trust(harness)
        return harness

    def _tmux(self, alias, command, *arguments):
        return tmux(self.fleet.host(_PLACES[alias][1]).state_dir, command, "-t", f"={alias}:", *arguments)
