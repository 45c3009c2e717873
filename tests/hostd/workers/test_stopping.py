"""`stop`: what it ends, what it returns, and what it keeps."""

from pathlib import Path

import pytest

from roger_hostd.machine.processes import Process
from tests.rig.waiting import until
from tests.support.git import git
from tests.support.workers import refusal, tmux

pytestmark = pytest.mark.extended


def test_every_process_of_a_worker_ends_and_none_of_its_neighbour(site):
    person = site.person()
    for alias in ("w-1", "w-10"):
        person.spawn("pi", alias=alias, arguments=["stubborn"])
    site.host().stop()
    site.host().start()

    assert person.stop("w-1").state == "stopped"
    assert [pid for pid in site.started("w-1")["pids"] if Process.find(pid)] == []
    assert all(map(Process.find, site.started("w-10")["pids"]))
    assert tmux(site.host().state_dir, "list-sessions", "-F", "#S") == "w-10"
    assert person.find("w-1").presence == "gone"
    assert "Its workers are w-10@app" in refusal(person.peek, "w-1").message


@pytest.mark.representative
@pytest.mark.parametrize("is_offline", [False, True])
def test_a_stopped_workers_job_goes_to_another_at_once_and_uses_no_attempt(site, is_offline):
    person, fleet = site.person(), site.fleet
    [worker] = person.spawn("pi", alias="w", queue="q").workers
    site.host().client(worker.address.partition(":")[2]).claim("own-work")
    job = person.send("+q", "Port it", claims=["path:src/**"]).id
    until(lambda: person.status(job).task.owner == worker.address, "the worker to get the job")
    other = fleet.agent("other", host="b")
    other.queue_join("q")

    if is_offline:
        fleet.stop_coordinator()
    assert bool(person.stop("w").why) == is_offline
    if is_offline:
        site.host().stop()
        site.host().start()
        fleet.start_coordinator()
    until(lambda: other.status(job).task.owner == other.at, "the job to move", report=lambda: other.status(job))
    [listed] = person.tasks().tasks
    assert not listed.lost_attempts
    assert [queue.members for queue in person.queues().queues] == [["other@app"]]
    assert [(claim.key, claim.owner) for claim in person.board().claims] == [("path:src/**", other.at)]


def test_it_says_what_it_kept_and_removes_a_worktree_only_once_that_is_merged(site):
    person = site.person()
    [worker] = person.spawn("pi", alias="w", worktree=True).workers
    git(worker.folder, "commit", "--allow-empty", "-m", "Work")
    Path(worker.folder, "notes.txt").write_text("unsaved")
    said = site.roger("stop", "w").stdout
    assert f"Kept {worker.folder} and the branch roger/w: 1 file is not committed and 1 commit is not merged." in said

    Path(worker.folder, "notes.txt").unlink()
    git(site.checkout, "merge", "roger/w")
    assert person.spawn("pi", alias="w").workers[0].folder == worker.folder
    visitor = site.fleet.agent("visitor", cwd=worker.folder)
    assert person.stop("w").kept == "visitor works there"

    visitor.leave()
    person.spawn("pi", alias="w")
    assert "Removed its worktree" in site.roger("stop", "w").stdout
    assert (Path(worker.folder).exists(), git(site.checkout, "branch", "--list", "roger/*")) == (False, "")


def test_several_are_stopped_at_once_and_a_wrong_name_spares_none(site):
    site.person().spawn("pi", alias="w", count=3)
    done = site.roger("stop", "w-1", "nobody", "w-2", "w-1")
    assert [line.partition("@")[0] for line in done.stdout.splitlines() if "has stopped" in line] == ["w-1", "w-2"]
    assert (done.returncode, done.stderr.startswith("roger: nobody: ")) == (1, True)
    assert site.person().peek("w-3").state == "ready"
    assert site.roger("stop", "w-3").returncode == 0
