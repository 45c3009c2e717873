"""What the daemon stamps on a result, and the caution about a commit that is not pushed."""

import json
import os
import socket

import pytest

from roger_contract import limits, wire
from roger_contract.models.local import Hello
from roger_hostd.api.methods import stamps
from roger_hostd.machine.processes import Process
from roger_wilco import channel
from tests.rig.waiting import until
from tests.support.git import git, repository
from tests.support.tokens import token_for_ci


@pytest.fixture(autouse=True)
def long_git_timeouts(monkeypatch):
    """Give git longer, so that a busy machine makes no fact unknown."""
    monkeypatch.setattr(stamps, "TASK_SECONDS", 10)
    monkeypatch.setattr(stamps, "RESULT_SECONDS", 10)


@pytest.fixture
def repo(tmp_path):
    git(tmp_path, "init", "--bare", "origin")
    folder = repository(tmp_path / "app", "README", "src/a.py", origin=str(tmp_path / "origin"))
    git(folder, "push", "origin", "main")
    return folder


@pytest.fixture
def lead(fleet):
    return fleet.agent("lead")


@pytest.fixture
def worker(fleet, repo):
    return fleet.agent("worker", cwd=str(repo))


def give(lead, worker, **terms):
    task = lead.send(worker.at, "Fix it", task=True, **terms).id
    worker.take()
    return task


def finish(lead, worker, task):
    return wire.dump(lead.read(worker.reply(task[-8:], "Done", move="result").id).git)


def test_a_persons_answer_does_not_say_that_its_changes_are_unknown(fleet, lead, repo):
    me = fleet.host("a").client(Hello(person=True, cwd=str(repo)))
    facts = finish(lead, me, lead.send("@me", "May I?", task=True).id)
    assert (facts["branch"], facts.get("note")) == ("main", None)


def head(repo):
    return git(repo, "rev-parse", "HEAD")


def test_a_result_says_what_git_says_in_every_view(lead, worker, repo):
    task = give(lead, worker, claims=["path:src/**"])
    assert lead.read(worker.reply(task, move="ack").id).git is None
    git(repo, "checkout", "-b", "fix")
    (repo / "src/a.py").write_text("fixed")
    git(repo, "commit", "-am", "fix")
    (repo / "README").write_text("strayed")
    result = worker.reply(task, "Done", move="result", branch="main", commit="f" * 40).id
    facts = {"branch": "fix", "commit": head(repo), "pushed": False, "dirty": True, "changed": 2}
    facts |= {"files": ["src/a.py"], "changedOutside": 1, "outsideClaims": ["README"]}
    assert until(lambda: lead.expect()[-1].get("git"), "the result") == facts
    lines = (
        f"  git: fix at {head(repo)[:8]}, not pushed, uncommitted changes\n"
        "  2 files changed: src/a.py; 1 OUTSIDE its claims: README\n"
    )
    for command in (("wait", task), ("status", task), ("read", result), ("thread", task)):
        assert lead.host.roger(*command, "--as", "viewer").stdout.count(lines) == 1, command
    for tool, arguments in (("roger_wait", {"ids": task}), ("roger_message", {"action": "status", "id": task})):
        assert lead.tool(tool, arguments).text.count(json.dumps(facts, separators=(",", ":"))) == 1


def test_no_session_can_write_the_stamp(lead, worker):
    task = give(lead, worker)
    forged = {"body": "Done", "move": "result", "git": {"pushed": True}}
    assert worker.tool("roger_reply", forged | {"id": task}).failed
    answer = worker.host.http(worker.id).post("reply", json=forged | {"re": task})
    assert answer.json()["error"]["code"] == "validation_failed"


def test_many_files_with_odd_names_take_two_short_lines(lead, worker, repo):
    task = give(lead, worker, claims=["path:src/**"])
    for name in (b"\x1b[2J\n", b"-x, y", b"a\xff", "b*é".encode(), b"c" * 200, *(b"src/%d" % n for n in range(300))):
        (repo / os.fsdecode(name)).write_text("new")
    result = worker.reply(task, "It broke", move="fail").id
    facts = lead.read(result).git
    assert (facts.changed, facts.changed_outside, len(facts.files)) == (305, 5, 5)
    assert facts.outside_claims == ["\x1b[2J\n", "-x, y", "a\\xff", "b*é", "…" + "c" * 79]
    line = lead.host.roger("status", task).stdout.splitlines()[-1]
    assert line.startswith("  305 files changed: src/0, src/1, src/10, src/100, src/101 and 295 more; 5 OUTSIDE")
    assert '\\x1b[2J\\n, "-x, y"' in line


def test_it_says_when_another_agent_shares_the_checkout(fleet, lead, worker, repo):
    git(repo, "worktree", "add", repo / "nested")
    fleet.agent("apart", cwd=str(repo / "nested"))
    assert "shared" not in finish(lead, worker, give(lead, worker))
    neighbour = fleet.agent("neighbour", cwd=str(repo / "src"))
    task = give(lead, worker)
    neighbour.leave()
    facts = finish(lead, worker, task)
    assert facts["shared"] and "may not all be the owner's" in facts["note"]


def test_it_outlasts_a_restart_a_cleared_conversation_and_an_outage(fleet, lead, repo):
    (repo / "README").write_text("earlier work")
    worker = fleet.agent("worker", "b", cwd=str(repo))
    task = give(lead, worker)
    (repo / "src/a.py").write_text("fixed")
    worker.host.stop(), worker.host.start()
    successor = fleet.agent(None, "b", cwd=str(repo), succeeds=worker.id)
    fleet.stop_coordinator()
    assert successor.reply(task, "Done", move="result").state == "queued"
    (repo / "later").write_text("not part of it")
    fleet.start_coordinator()
    facts = lead.wait([task]).messages[0].answer.git
    assert (facts.files, facts.shared) == (["src/a.py"], None)


def test_changes_count_from_when_the_task_is_first_shown(lead, worker, repo):
    task = lead.sees(lead.send("worker", "Next", task=True).id, "received").id
    (repo / "README").write_text("for an earlier task")
    git(repo, "commit", "-am", "earlier")
    worker.receive()
    (repo / "src/a.py").write_text("fixed")
    worker.take(), worker.read(task)
    assert finish(lead, worker, task)["files"] == ["src/a.py"]


def test_each_of_several_open_tasks_has_its_own_start_until_it_is_too_old(fleet, lead, worker, repo):
    tasks = []
    for name in "abc":
        tasks.append(give(lead, worker))
        (repo / name).write_text("new")
    assert [finish(lead, worker, task)["files"] for task in tasks[:2]] == [["a", "b", "c"], ["b", "c"]]
    fleet.advance(limits.BASELINE_SECONDS + 1)
    assert finish(lead, worker, tasks[2])["note"].startswith("What changed is unknown")


@pytest.mark.parametrize("way", ["fetch", "read", "ack"])
def test_a_script_is_shown_its_task_in_other_ways(fleet, lead, repo, way):
    script = fleet.host().client(Hello(script="ci", workspace="app", cwd=str(repo)))
    script.whoami()
    task = lead.sees(lead.send("ci", "Build", task=True).id, "received").id
    {"fetch": script.fetch, "read": lambda: script.read(task), "ack": lambda: script.reply(task, move="ack")}[way]()
    (repo / "built").write_text("new")
    assert finish(lead, script, task)["files"] == ["built"]


@pytest.mark.extended
def test_a_command_describes_the_tasks_repository_wherever_it_runs(lead, worker, repo, tmp_path):
    def reply_from(folder, task):
        result = worker.host.json("reply", task, "--result", "Done", cwd=folder, ROGER_WILCO_SESSION=worker.id)
        facts = lead.read(result["id"]).git
        return facts.branch, facts.files

    for number, folder in enumerate((tmp_path, repo / "src", repository(tmp_path / "other"))):
        task = give(lead, worker)
        (repo / f"new{number}").write_text("new")
        assert reply_from(folder, task) == ("main", [f"new{number}"])
    task = give(lead, worker)
    git(repo, "worktree", "add", "--detach", tree := tmp_path / "tree")
    (tree / "README").write_text("there")
    assert reply_from(tree, task) == (None, ["README"])


def test_with_no_git_the_rest_is_unknown(lead, worker, repo, monkeypatch):
    commit = head(repo)
    monkeypatch.setenv("PATH", "/nonexistent")
    facts = finish(lead, worker, give(lead, worker))
    assert facts == {"branch": "main", "commit": commit, "note": "The rest is unknown: git could not be run."}


def test_a_hung_git_holds_up_nothing_keeps_the_order_and_is_killed(fleet, lead, repo, tmp_path, monkeypatch):
    (hung := tmp_path / "bin" / "git").parent.mkdir()
    hung.write_text(f"#!/bin/sh\necho $$ >> {tmp_path}/pids\nexec sleep 600\n")
    hung.chmod(0o755)
    worker = fleet.agent("worker", "b", cwd=str(repo))
    monkeypatch.setenv("PATH", f"{hung.parent}:{os.environ['PATH']}")
    monkeypatch.setattr(stamps, "RESULT_SECONDS", 0.2)
    task = give(lead, worker)
    requests = [
        ("hello", {"session": worker.id}),
        ("reply", {"re": task, "body": "first", "move": "result"}),
        ("send", {"to": "lead", "body": "second"}),
    ]
    with socket.socket(socket.AF_UNIX) as pipe:
        pipe.connect(channel.socket_path(str(worker.host.config)))
        pipe.sendall("".join(json.dumps({"method": m, "params": p}) + "\n" for m, p in requests).encode())
        first, second = lead.expect(2)
    assert (first["git"]["note"], second["body"]) == ("The rest is unknown: git was too slow.", "second")
    pids = until(lambda: (tmp_path / "pids").exists() and (tmp_path / "pids").read_text().split(), "git to start")
    worker.host.stop()
    until(lambda: not any(Process.find(int(pid)) for pid in pids), "git to be killed")


def test_a_commit_that_another_host_cannot_fetch_gets_a_caution(fleet, lead, worker, repo):
    far = fleet.agent("far", "b")

    def cautions(to, **terms):
        return [caution.code for caution in worker.send(to, "Review it", **terms).cautions or []]

    pushed = head(repo)
    assert cautions("far", task=True) == []
    git(repo, "commit", "--allow-empty", "-m", "local")
    [caution] = worker.send("far", "Review it", task=True).cautions
    assert caution.message.startswith(f"Commit {head(repo)[:8]} is not pushed, so its recipient, on the host b,")
    assert [mail["task"].get("pushed") for mail in far.take(2)] == [None, False]
    assert cautions("lead", task=True) == cautions("far") == cautions("far", task=True, commit=pushed[:10]) == []
    assert cautions("far", task=True, commit="--all") == cautions("far", task=True, commit="f" * 40) == []
    assert worker.reply(give(far, worker), "Done", move="result").cautions[0].code == "unpushed"
    assert worker.reply(give(lead, worker), "Done", move="result").cautions is None
    git(repo, "push", "origin", "main")
    assert cautions("far", task=True) == []
    assert finish(far, worker, give(far, worker))["pushed"] is True


def test_a_task_names_the_commit_that_its_sender_meant(fleet, worker, repo):
    far, pushed = fleet.agent("far", "b"), head(repo)
    git(repo, "checkout", "-b", "feature")
    git(repo, "commit", "--allow-empty", "-m", "local")
    local = head(repo)

    def named(**terms):
        sent = worker.send("far", "Review it", task=True, **terms)
        return far.take()[0]["task"].get("commit"), bool(sent.cautions)

    assert named(commit="HEAD") == (local, True)
    assert named(commit="HEAD~1") == named(branch="main") == (pushed, False)
    git(repo, "checkout", "main")
    assert named(branch="feature") == (local, True)
    assert named(branch="unknown") == named(branch="--all") == named(branch="^main") == (None, False)


def test_the_caution_asks_for_no_second_patch(fleet, worker, repo):
    far = fleet.agent("far", "b")
    git(repo, "commit", "--allow-empty", "-m", "local")
    for name, advice in (("test.log", "attach a patch to a reply."), ("fix.patch", "that is enough.")):
        (repo / name).write_text("+x")
        [caution] = worker.reply(give(far, worker), "Done", move="result", attach=[repo / name]).cautions
        assert caution.message.endswith(advice)


def test_a_token_fetches_nothing_so_its_result_gets_no_caution(fleet, worker, repo):
    token = token_for_ci(fleet)
    git(repo, "commit", "--allow-empty", "-m", "local")
    task = {"to": "worker@app", "body": "Build", "task": True}
    sent = worker.host.http(worker.id).post("token/send", json=task, headers={"Authorization": f"Bearer {token}"})
    worker.take()
    cautions = worker.reply(sent.json()["id"], "Done", move="result").cautions
    assert "unpushed" not in [caution.code for caution in cautions or []]


def test_a_queued_tasks_caution_comes_as_a_notice(fleet, worker, repo):
    fleet.agent("far", "b")
    git(repo, "commit", "--allow-empty", "-m", "local")
    fleet.stop_coordinator()
    worker.send("far", "Review it", task=True)
    fleet.start_coordinator()
    assert "is not pushed" in worker.expect()[0]["body"]
