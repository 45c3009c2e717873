"""`spawn` and `peek`, with real tmux and git, and a stand-in for the harness."""

import os
import signal
from pathlib import Path

import pytest

from roger_hostd.machine.processes import Process
from tests.rig.waiting import TIMEOUT, until
from tests.support.git import git
from tests.support.workers import refusal, tmux

pytestmark = pytest.mark.extended


@pytest.mark.representative
def test_workers_are_on_the_board_and_in_their_queue_each_in_its_own_worktree(site):
    done = site.roger("spawn", "pi", "--alias", "worker", "--count", "2", "--worktree", "--queue", "refactor")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "worker-2@app is ready on a" in done.stdout

    person = site.person()
    agents = {s.alias: (s.branch, s.folder) for s in person.board().sessions if s.kind == "agent" and s.live}
    assert agents == {
        f"worker-{n}": (f"roger/worker-{n}", f"{site.checkout}/.roger/worktrees/worker-{n}") for n in "12"
    }
    assert [(queue.queue, len(queue.members)) for queue in person.queues().queues] == [("+refactor@app", 2)]
    assert git(site.checkout, "status", "--porcelain") == ""
    assert person.peek("worker-1").screen == "A stand-in, in colour"
    assert "  > A stand-in, in colour\n" in site.roger("peek", "worker-1").stdout


def test_a_persons_worker_gets_their_words_and_variables_and_no_other_sessions(site):
    words = ["--model", "a b", ";", "#(touch pwned)", "$HOME", "", "--json", "--"]
    others = {"CLAUDE_CODE_SESSION_ID": "1", "CLAUDECODE": "1", "PI_SESSION_FILE": "/x", "CODEX_THREAD_ID": "2"}
    others |= {"ROGER_WILCO_SESSION": "s", "ROGER_WILCO_TRANSCRIPT": "/t", "GIT_DIR": "/g", "CMUX_SURFACE_ID": "3"}
    own = {"API_KEY": "k" * 50_000, "CLAUDE_CONFIG_DIR": "/c", "PATH": f"{site.bin}:/own/bin"}
    done = site.roger("spawn", "pi", "--alias", "w", "--", *words, **others, **own, BYTES=os.fsdecode(b"\xff"))
    assert done.returncode == 0, done.stdout + done.stderr

    started = site.started("w")
    assert (started["argv"], started["cwd"]) == (words, str(site.checkout))
    assert started["env"].items() >= own.items()
    assert started["env"].keys() & {*others, "ROGER_WILCO_STATE_DIR"} == set()
    assert list(site.host().state_dir.glob("launch-*")) == []
    assert "API_KEY" not in tmux(site.host().state_dir, "show-environment", "-g")


def test_a_stuck_worker_says_on_what_and_gets_its_task_and_queue_once_a_person_has_answered(site):
    person = site.person()
    done = site.roger("spawn", "pi", "--alias", "w", "--task", "Fix it", "--queue", "q", "--", "ask")
    assert (done.returncode, "It asks whether to trust its folder." in done.stdout) == (1, True)
    assert person.peek("w").attach in done.stdout
    assert refusal(person.spawn, "pi", alias="w").code == "alias_conflict"

    site.host().stop()
    site.host().start()
    tmux(site.host().state_dir, "send-keys", "-t", "w", "Enter")
    until(lambda: person.peek("w").state == "ready", "the worker to be set up", report=lambda: person.peek("w"))
    task = person.read(person.peek("w").task)
    assert (task.body, task.from_address, bool(task.task)) == ("Fix it", "me@app", True)
    assert [len(queue.members) for queue in person.queues().queues] == [1]
    for command in ("peek", "stop"):
        assert ((done := site.roger(command, "w")).returncode, done.stderr) == (0, "")


def test_a_worker_that_exits_or_never_registers_is_not_called_ready(site):
    person = site.person()
    [dead] = person.spawn("pi", alias="dead", arguments=["exit"]).workers
    assert (dead.state, "error: unknown option" in dead.screen) == ("exited", True)
    [mute] = person.spawn("pi", alias="mute", arguments=["mute"], timeout=5).workers
    assert (mute.state, "roger install pi" in mute.why, bool(mute.attach)) == ("starting", True, True)


@pytest.mark.representative
def test_what_cannot_work_is_refused_before_anything_starts(site, tmp_path_factory):
    person, elsewhere = site.person(), site.person(cwd=tmp_path_factory.mktemp("plain"))
    site.fleet.agent("taken-2")
    assert "claude is not installed" in refusal(person.spawn, "claude", alias="w").message
    assert "Use one of: pi, claude, " in refusal(person.spawn, "cloud", alias="w").message
    assert "no git repository" in refusal(elsewhere.spawn, "pi", alias="w", worktree=True).message
    assert "taken-2@app is live" in refusal(person.spawn, "pi", alias="taken", count=2, worktree=True).message
    assert refusal(person.spawn, "pi", alias="me").code == "alias_conflict"
    assert "over 40" in refusal(person.spawn, "pi", alias="w" * 39, count=2).message
    assert "The hosts are a" in refusal(person.spawn, "pi", alias="w", host="nowhere").message
    assert "no worker that was spawned" in refusal(person.stop, "taken-2").message
    (site.bin / "tmux").unlink()
    assert "Install tmux" in refusal(person.spawn, "pi", alias="w").message
    assert (site.host().parts.workers.all(), (site.checkout / ".roger").exists()) == ([], False)


def test_a_dead_workers_alias_resumes_its_role_and_its_worktree(site):
    person = site.person(cwd=site.checkout / "src")
    [first] = person.spawn("pi", alias="w", worktree=True, task="Fix it", queue="q", arguments=["stubborn"]).workers
    Path(first.folder, "draft.txt").write_text("half done")
    harness, _, orphan = site.started("w")["pids"]
    os.kill(harness, signal.SIGKILL)
    until(lambda: person.peek("w").state == "exited", "the worker to die")

    [second] = person.spawn("pi", alias="w", timeout=TIMEOUT).workers
    assert (second.state, second.alias, second.folder) == ("ready", "w", first.folder)
    assert site.started("w")["cwd"] == f"{first.folder}/src"
    assert Path(second.folder, "draft.txt").read_text() == "half done"
    assert person.status(first.task).task.owner == second.address != first.address
    assert [len(queue.members) for queue in person.queues().queues] == [1]
    assert Process.find(orphan) is None
