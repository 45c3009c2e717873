"""The second story: three workers on two hosts share a refactor, and one is killed in the middle of its job."""

import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from roger_contract import ids, limits
from roger_contract.errors import RogerError
from roger_contract.models.queues import ListedTask
from roger_ops.demo import worker
from roger_ops.demo.agent import Agent
from roger_ops.demo.git import git
from roger_ops.demo.narration import quote, step, until
from roger_ops.local_fleet import LocalFleet

_HOSTS = {"worker-1": "laptop", "worker-2": "server", "worker-3": "server"}
_PARSER, _LEXER, _ERRORS, _DOCS = "src/parser/parser.py", "src/lexer/lexer.py", "src/parser/errors.py", "README.md"


def tell(fleet: LocalFleet, planner: Agent) -> None:
    origin = _repositories(fleet.folder)
    step(f"Three workers on the two hosts join the queue {worker.QUEUE}, each in a git worktree of its own")
    with ExitStack() as stack:
        workers = {alias: stack.enter_context(_started(fleet, alias)) for alias in _HOSTS}
        until(lambda: any(len(q.members) == len(workers) for q in planner.client.queues().queues), "the workers")
        quote(", ".join(f"{alias} on the {host}" for alias, host in _HOSTS.items()))

        step("The planner sends four jobs. The third wants the first's files, and the last comes after the first two")
        parser = _send(planner, "Move the parser to the new AST", _PARSER, claim="path:src/parser/**")
        lexer = _send(planner, "Likewise the lexer", _LEXER, claim="path:src/lexer/**")
        errors = _send(planner, "Give errors a position", _ERRORS, claim=f"path:{_ERRORS}")
        merge = _send(planner, "Merge both, and update the docs", _DOCS, after=[parser, lexer])
        until(lambda: _task(planner, parser).progress and _task(planner, lexer).progress, "two jobs to begin")
        step("Two run side by side. `roger tasks` says why the others wait, though a worker is free")
        quote(fleet.roger("tasks", "--session", planner.session, "--config", fleet.config("laptop")))

        victim = str(_task(planner, parser).owner_name).partition("@")[0]
        step(f"{victim} is killed in the middle of its job. It has {limits.GONE_SECONDS} s to come back")
        workers[victim].kill()
        for process in workers.values():
            assert process.stdin is not None
            process.stdin.close()
        jobs = [parser, lexer, errors, merge]
        until(lambda: all(_task(planner, job).state == "done" for job in jobs), "every job to be done")
    _show_result(planner, merge, origin)


def _repositories(folder: Path) -> Path:
    """Make a project with a clone on each host and a worktree for each worker, and return its origin."""
    seed, origin = folder / "seed", folder / "app.git"
    for name in (_PARSER, _LEXER, _ERRORS, _DOCS):
        (seed / name).parent.mkdir(parents=True, exist_ok=True)
        (seed / name).touch()
    git(seed, "init")
    git(seed, "add", ".")
    git(seed, "commit", "--message", "Begin")
    git(folder, "clone", "--bare", seed, origin)
    for host in set(_HOSTS.values()):
        git(folder, "clone", origin, folder / f"{host}-app")
    for alias, host in _HOSTS.items():
        git(folder / f"{host}-app", "worktree", "add", "-b", f"roger/{alias}", folder / alias)
    return origin


@contextmanager
def _started(fleet: LocalFleet, alias: str) -> Iterator[subprocess.Popen[bytes]]:
    config, checkout = str(fleet.config(_HOSTS[alias])), str(fleet.folder / alias)
    command = [sys.executable, "-P", "-m", worker.__name__, alias, config, checkout]
    with subprocess.Popen(command, env=fleet.environment, stdin=subprocess.PIPE, process_group=0) as process:
        try:
            yield process
        finally:
            process.kill()


def _send(planner: Agent, body: str, file: str, *, claim: str | None = None, after: list[str] | None = None) -> str:
    options = ["--claim", claim] if claim else [word for job in after or () for word in ("--after", ids.short(job))]
    quote(f"$ roger send {shlex.join([worker.QUEUE, *options, body])}")
    return planner.client.send(
        worker.QUEUE, body, data={"file": file}, claims=[claim] if claim else None, after=after
    ).id


def _task(planner: Agent, job: str) -> ListedTask:
    return next(task for task in planner.client.tasks(all=True).tasks if task.id == job)


def _show_result(planner: Agent, job: str, origin: Path) -> None:
    answer = planner.client.wait([job]).messages[0].answer
    if not (answer and answer.git and answer.git.commit):
        raise RogerError("internal", "The last job's result names no commit.")
    step(f"All four are done, each once. The last result names {answer.git.branch}, whose tree holds both changes")
    for name in (_PARSER, _LEXER):
        if not (text := git(origin, "show", f"{answer.git.commit}:{name}")):
            raise RogerError("internal", f"The last job's commit lacks the change to {name}.")
        quote(f"{name:<22}{text}")
