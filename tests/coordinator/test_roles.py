"""A session that is launched under an alias succeeds a holder whose process has exited."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from roger_contract import ids
from roger_contract.models.local import Hello
from tests.rig.waiting import until
from tests.support.failures import refused


@pytest.fixture
def launch(fleet):
    """Launches agents that each have a process of their own, which `kill` ends."""
    processes = []

    def start(alias="builder", host="b", **hello):
        processes.append(process := subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        agent = fleet.agent(alias, host=host, pid=process.pid, **hello)
        agent.kill = process.communicate
        return agent

    yield start
    for process in processes:
        process.stdin.close(), process.wait()


def stop_watching(host, monkeypatch):
    """Keep a daemon from noticing exits by itself, as in the moment after a kill."""
    monkeypatch.setattr(host.parts.heartbeat.exits, "watch", lambda _: None)


def at_work(builder, lead):
    """Give the builder a task that it has read and made progress on, and return the task's ID."""
    task = lead.send("builder", "mend the parser", task=True).id
    builder.take()
    builder.reply(task, "half way", move="progress")
    return task


@pytest.mark.parametrize("host", ["b", "c"])
def test_a_restart_gets_all_that_the_killed_holder_had_and_one_briefing(fleet, alice, launch, host, monkeypatch):
    stop_watching(fleet.host("b"), monkeypatch), fleet.host(host)
    first = launch()
    task = at_work(first, alice)
    given = first.send("alice", "review it", task=True).id
    first.claim(["parser"]), first.room_join("#build")
    seen, unseen = alice.send("builder", "seen").id, alice.send("builder", "unseen").id
    first.expect(2)
    first.save(first.receive(limit=1).text)  # nobody has looked for this evidence yet
    first.kill()

    second = launch(host=host, activity="idle")
    assert second.whoami().alias == "builder"
    agenda = second.check()
    assert [item.id for item in agenda.needs_me] == [task, unseen]
    assert ([item.id for item in agenda.waiting_for], agenda.rooms) == ([given], ["#build"])
    assert [claim.key for claim in agenda.claims] == ["parser"]
    assert alice.status(seen).state == "delivered"
    summary, owed, awaited = second.receive(moment="idle", wait=30).notes
    assert summary.startswith("Roger-Wilco: you are builder@app.")
    assert owed.endswith('{"body":"mend the parser","progress":"half way"}')
    assert awaited.endswith('{"body":"review it"}')
    assert second.receive().notes == []
    assert alice.send(first.at, "to the old address").to == second.at
    assert alice.reply(given, "fine", move="result").to == second.at


def test_a_briefing_wakes_a_successor_that_owes_a_task_and_has_no_mail(alice, launch):
    at_work(first := launch(), alice)
    first.kill()
    assert "mend the parser" in launch(activity="idle").receive(moment="idle", wait=30).text


def test_a_waiter_follows_its_task_to_the_successor(fleet, alice, launch):
    task = at_work(first := launch(), alice)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(alice.wait, [task], timeout=60)
        fleet.await_blocked("waits")
        first.kill()
        second = launch(host="a")
        fleet.advance(30)
        second.reply(task, "mended", move="result")
        waited = waiting.result()
    assert (waited.succeeded, waited.messages[0].task.owner) == (True, second.at)


def test_a_live_holder_keeps_its_role_also_after_it_exits(alice, launch):
    task = at_work(first := launch(), alice)
    second = launch(host="a")
    assert "which is live" in second.take()[0]["body"]
    first.kill(), first.host.beat(), second.host.beat()
    assert second.whoami().alias != "builder"
    assert alice.status(task).task.owner == first.at


def test_of_several_launched_at_once_exactly_one_succeeds(fleet, alice, launch):
    task = at_work(first := launch(), alice)
    first.kill()
    with ThreadPoolExecutor(4) as pool:
        rivals = list(pool.map(lambda host: launch(host=host), "abab"))
    [winner] = [rival for rival in rivals if rival.whoami().alias == "builder"]
    assert alice.status(task).task.owner == winner.at


@pytest.mark.parametrize("hello", [{"ephemeral": True}, {"one_shot": True}])
def test_a_one_shot_run_succeeds_nobody(alice, launch, hello):
    task = at_work(first := launch(), alice)
    first.kill()
    brief = launch(**hello)
    assert brief.host.json("whoami", "--session", brief.id, ROGER_WILCO_ALIAS="builder")["alias"] != "builder"
    brief.kill(), brief.host.beat()
    assert (alice.status(task).task.state, alice.status(task).task.owner) == ("accepted", first.at)


def test_a_child_of_an_agent_does_not_inherit_its_alias(fleet, launch):
    elsewhere = launch(workspace="web")
    elsewhere.kill()
    fleet.agent("builder", host="b", harness="claude")  # its process is the test's, and so the parent of the next
    child = launch(harness="pi", workspace="web")
    assert child.whoami().alias != "builder"
    assert child.mailbox() == []
    assert child.find("builder").address == elsewhere.at


def test_another_conversation_in_the_same_harness_succeeds_nobody(fleet):
    first = fleet.agent("builder", harness="claude")
    first.leave()
    assert fleet.agent("builder", harness="claude").whoami().alias != "builder"


def test_a_resumed_former_session_gets_its_address_and_a_new_alias_and_is_told(alice, launch):
    first = launch()
    given = first.send("alice", "review it", task=True).id
    first.kill()
    second = launch(host="a")
    resumed = launch(session=first.id)
    alias = resumed.whoami().alias
    assert alias not in ("builder", None)
    [notice] = resumed.take()
    assert "succeeded you as builder@app" in notice["body"]
    assert f"You are now {alias}" in notice["body"]
    assert (alice.send(first.at, "x").to, alice.send("builder", "x").to) == (first.at, second.at)
    assert alice.reply(given, "fine", move="result").to == second.at


def test_what_a_harness_left_running_does_not_bring_it_back(fleet, alice, launch):
    task = at_work(first := launch(harness="claude"), alice)
    first.kill(), first.host.beat()
    job = first.host.client(Hello(session=first.id, alias="builder"))
    job.send("alice", "from a background job")
    second = launch(host="a")
    job.close(), job.reply(task, "mended", move="result")
    assert (second.whoami().alias, alice.send(first.at, "x").to) == ("builder", second.at)
    assert alice.status(task).task.state == "done"


def test_only_take_succeeds_a_holder_on_an_unreachable_host(fleet, alice, launch):
    task = at_work(first := launch(), alice)
    first.host.stop()
    with refused("alias_conflict", "live"):  # its daemon may only be restarting
        alice.identity(alias="builder", take=True)
    fleet.advance(30)
    second = launch(host="a")
    assert "--take" in second.take()[0]["body"]
    taken = second.host.roger("identity", "--session", second.id, "--alias", "builder", "--take")
    assert f"Succeeded {first.at}" in taken.stdout
    assert alice.status(task).task.owner == second.at
    assert "mend the parser" in second.receive().text

    first.host.start()
    [notice] = first.take()
    assert (notice["priority"], notice["data"]["notice"]) == ("now", "alias_taken")
    with refused("forbidden"):
        first.reply(task, "mended", move="result")
    assert second.whoami().alias == "builder"


@pytest.mark.parametrize("host", ["b", "a"])
def test_restarts_while_the_coordinator_is_away_succeed_when_it_is_back(fleet, alice, launch, host):
    task = at_work(first := launch(), alice)
    fleet.stop_coordinator()
    queued = alice.send("builder", "meanwhile").id
    first.kill()
    second = launch(host=host)
    given = second.send("alice", "review it", task=True).id
    second.kill()
    third = launch(host=host)
    fleet.start_coordinator()
    until(lambda: third.address().alias, "it to be registered")
    assert third.whoami().alias == "builder"
    assert alice.status(task).task.owner == third.at
    assert [message["id"] for message in third.take()] == [queued]
    until(lambda: [item.id for item in third.check().waiting_for] == [given], "the queued task")


def test_a_python_client_is_succeeded_once_its_process_exits(fleet, alice):
    program = "import sys, roger_wilco; roger_wilco.Client(sys.argv[1], alias='builder', workspace='app').claim(['x'])"
    subprocess.run([sys.executable, "-c", program, ids.mint()], env=fleet.host("b").environment(), check=True)
    task = alice.send("builder", "mend the parser", task=True).id
    second = alice.host.client(ids.mint(), alias="builder", workspace="app")
    fetched = second.fetch(wait=30)
    assert 'Your claims: "x"' in fetched.notes[0]
    assert [json.loads(lease.envelope)["id"] for lease in fetched.messages or second.fetch(wait=30).messages] == [task]


def test_history_shows_the_names_of_its_time(fleet, alice, launch):
    first = launch("mender")
    early = alice.send("mender", "early", task=True).id
    first.take(), first.reply(early, "done", move="result")
    first.identity(alias="builder")
    task = at_work(first, alice)
    moved = alice.send("builder", "moved").id
    first.kill()
    heir = fleet.agent("heir")
    heir.identity(alias="builder", take=True)
    heir.identity(alias="maker")
    launch(session=first.id, alias=None)

    names = {message.id: message.to_name for message in alice.log().messages}
    assert [names[early], names[task], names[moved]] == ["mender@app", "builder@app", "builder@app"]
    assert [alice.status(sent).task.owner_name for sent in (early, task)] == ["mender@app", "maker@app"]
    thread = alice.host.roger("thread", early).stdout
    assert "alice@app -> mender@app" in thread
    assert "mender@app -> alice@app" in thread
    assert "builder@app delivered" in alice.host.roger("status", task).stdout
