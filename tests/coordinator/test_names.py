import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from roger_contract.errors import RogerError
from tests.rig.waiting import until
from tests.support.failures import refused


def test_two_sessions_in_one_folder_get_two_addresses_and_two_aliases(fleet):
    one, two = fleet.agent().whoami(), fleet.agent().whoami()
    assert one.address != two.address
    assert one.alias != two.alias
    assert all(word.isalpha() for word in one.alias.split("-"))


def test_an_alias_is_reached_in_every_spelling(fleet, alice, bob):
    other = fleet.agent("bob", workspace="web")
    for name in ("bob", "@bob", "BOB", "Bob@App", bob.at):
        assert alice.send(name, "x").to == bob.at
    assert alice.send("bob@web", "x").to == other.at


def test_a_former_alias_stays_reserved_and_never_redirects(fleet, alice, bob):
    assert bob.identity(alias="Robert").alias == "robert"
    assert bob.whoami().former_aliases == ["bob"]
    with refused("recipient_alias_changed", "robert@app"):
        alice.send("bob", "x")
    for taken in ("bob", "robert"):
        with refused("alias_conflict", bob.at):
            alice.identity(alias=taken)
    assert bob.identity(alias="bob").former_aliases == ["robert"]
    assert bob.mailbox() == []


def test_reserved_aliases_are_refused(alice):
    for name in ("me", "roger"):
        with refused("alias_conflict", "reserved"):
            alice.identity(alias=name)


def test_of_sessions_that_race_for_an_alias_one_wins(fleet):
    agents = [fleet.agent(host=f"h{n % 2}") for n in range(6)]

    def ask(agent):
        try:
            return agent.identity(alias="lead").alias
        except RogerError as error:
            return error.code

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(ask, agents)) == ["alias_conflict"] * 5 + ["lead"]


def test_take_moves_an_alias_only_from_a_session_that_is_not_live(fleet, alice, bob):
    heir, waiting = fleet.agent("heir"), alice.send("bob", "for the old bob")
    with refused("alias_conflict", "live"):
        heir.identity(alias="bob", take=True)
    bob.exit()
    with refused("alias_conflict", "--take"):
        heir.identity(alias="bob")

    took = heir.identity(alias="bob", take=True).took
    assert (took.address, took.waiting, took.succeeded) == (bob.at, 1, True)
    assert alice.send("bob", "for the new one").to == heir.at
    assert heir.take(2)[0]["id"] == waiting.id


def test_a_script_that_takes_an_alias_succeeds_nobody(fleet, alice, bob):
    waiting = alice.send("bob", "for the old bob")
    bob.exit()
    script = alice.host.client(script="bob", workspace="app")
    assert script.whoami().alias != "bob"
    took = script.identity(alias="bob", take=True).took
    assert (took.address, took.waiting, took.succeeded) == (bob.at, 1, False)
    assert alice.take()[0]["data"] == {"notice": "alias_taken", "ids": [waiting.id]}
    resumed = fleet.agent("bob", host="b", session=bob.id)
    assert resumed.whoami().alias not in ("bob", None)
    assert [m["body"][:15] for m in resumed.take(2)] == ["for the old bob", "Another session"]


def test_a_launch_alias_that_is_taken_is_explained(fleet, alice):
    second = fleet.agent("alice")
    [notice] = second.take()
    assert notice["priority"] == "quiet"
    assert second.whoami().alias in notice["body"]
    assert alice.at in notice["body"]


def test_a_chosen_name_survives_a_resume_with_the_launch_alias(fleet, bob):
    bob.identity(alias="chosen", display_name="Bob")
    bob.exit()
    resumed = fleet.agent("bob", host="a", session=bob.id).whoami()
    assert (resumed.address, resumed.alias, resumed.display_name) == (bob.at, "chosen", "Bob")


def test_moving_to_another_workspace(fleet, alice, bob):
    assert bob.identity(workspace="Web").former_aliases == ["bob@app"]
    with refused("recipient_alias_changed", "bob@web"):
        alice.send("bob", "x")
    assert [s.alias for s in alice.peers().sessions] == ["alice"]
    assert [s.alias for s in alice.peers(workspace="web").sessions] == ["bob"]
    for peer in alice.peers(all=True).sessions:
        assert alice.send(peer.address, "x").to == alice.send(f"{peer.alias}@{peer.workspace}", "x").to == peer.address


def test_me_reaches_the_user_from_any_host_even_before_their_first_command(fleet, alice, bob):
    first, second = alice.send("@me", "from a"), bob.send("me", "from b")
    assert first.to == second.to == "fleet:user.me"
    for host in ("b", "a"):  # their mail follows them
        person = fleet.host(host).client(person=True)
        until(lambda person=person: person.verify().count == 2, "the person's mail")
    assert person.read(first.id).body == "from a"
    assert alice.sees(first.id, "delivered").evidence == "token"


def test_hosts_of_different_users_have_different_mes(fleet, alice):
    fleet.host("theirs", user="Sam")
    assert fleet.agent(host="theirs").send("@me", "x").to == "fleet:user.sam"
    assert alice.send("sam", "x").to == "fleet:user.sam"


def test_the_board_tells_working_idle_waiting_gone_and_unreachable_apart(fleet, alice, bob):
    agents = {activity: fleet.agent(activity) for activity in ("working", "idle", "waiting", "gone")}
    for activity in ("working", "idle", "waiting"):
        agents[activity].activity(activity)
    agents["gone"].exit()
    fleet.host("b").stop()
    fleet.advance(91)
    presence = {s.alias: s.presence for s in alice.board(all=True).sessions}
    assert presence == {name: name for name in agents} | {"alice": "live", "bob": "unreachable"}
    assert {s.alias for s in alice.board().sessions} == {"alice", "working", "idle", "waiting"}


def test_a_session_without_a_process_is_live_by_last_use(fleet, alice):
    muse = fleet.agent("muse", pid=None)
    assert alice.find("muse").live
    fleet.advance(91)
    assert not alice.find("muse").live
    muse.check()
    assert alice.find("muse").live


def test_rank_visibility_and_display_name_are_only_metadata(alice, bob):
    alice.rank(1, "bob")
    alice.rank(4)
    bob.identity(visibility="private", display_name="alice")
    listed = [(s.alias, s.rank, s.visibility, s.display_name) for s in alice.board().sessions]
    assert listed == [("bob", 1, "private", "alice"), ("alice", 4, "public", None)]
    assert bob.send("alice", "x").to == alice.at
    assert bob.identity(display_name="").display_name is None
    with refused("validation_failed", "rank"):
        alice.rank(6)


def test_a_broadcast_skips_the_sender_and_archived_or_ended_sessions(fleet, alice, bob):
    carol, elsewhere = fleet.agent("carol"), fleet.agent("far", workspace="web")
    alice.archive(fleet.agent("old").at)
    fleet.agent("brief", ephemeral=True).exit()

    sent = alice.send("*", "main is green")
    assert (sorted(sent.sent), sent.refused) == (sorted([bob.at, carol.at]), [])
    [got] = bob.take()
    assert (got["id"], got["to"], got["broadcastAddress"], got["priority"]) == (sent.id, bob.at, "*@app", "quiet")
    assert alice.sees(sent.id, "received").deliveries[0].state == "delivered"  # the least advanced counts
    assert alice.send("*@web", "x").sent == [elsewhere.at]
    assert len(alice.send("*@*", "x", priority="normal").sent) == 3

    assert bob.reply(sent.id, "nice work there").to == alice.at
    assert all(m.re is None for m in carol.mailbox())


def test_an_archived_session_still_takes_direct_mail_and_can_come_back(alice, bob):
    assert bob.archive().standing == "archived"
    assert [s.alias for s in alice.board().sessions] == [s.alias for s in alice.peers().sessions] == ["alice"]
    assert alice.send("bob", "x").state == "accepted"
    alice.archive("bob", undo=True)
    assert alice.send("*", "x").sent == [bob.at]


@pytest.mark.policy(undelivered_quiet=1)
def test_a_broadcast_lists_each_refusal_and_a_retry_repeats_the_list(fleet, alice, bob):
    carol = fleet.agent("carol")
    alice.send("bob", "fills it", priority="quiet")
    for _ in range(2):
        sent = alice.send("*", "x", key="k")
        assert (sent.sent, [(r.to, r.code) for r in sent.refused]) == ([carol.at], [(bob.at, "inbox_full")])
    assert alice.send("*", "nobody has room").state == "refused"


def test_a_broadcast_to_nobody_or_as_a_task_is_refused(alice, bob):
    with refused("unknown_recipient", "Nobody else"):
        alice.send("*@empty", "x")
    with refused("validation_failed", "one owner"):
        alice.send("*", "x", task=True)


def test_a_broadcast_to_a_thousand_is_one_transaction(fleet, alice):
    fleet.sql(
        """
        WITH s AS (INSERT INTO sessions (id, host, kind, evidence, user_name, workspace)
                   SELECT 'w' || n, 'a', 'agent', 'token', 'me', 'app' FROM generate_series(1, 1000) n RETURNING id)
        INSERT INTO inboxes (session, host) SELECT id, 'a' FROM s
        """
    )
    sent = alice.send("*", "to all")
    assert len(sent.sent) == 1000
    assert [tuple(row) for row in fleet.sql("SELECT count(*), count(DISTINCT xmin::text) FROM deliveries")] == [
        (1000, 1)
    ]
    alice.sees(sent.id, "received")


def test_an_ephemeral_session_ends_with_its_process(fleet, alice):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        brief = fleet.agent("brief", pid=process.pid, ephemeral=True)
        brief.claim(["job"])
        task = alice.send("brief", "do it", task=True)
        process.kill()
    fleet.host("a").beat()
    status = alice.status(task.id)
    assert (status.state, status.task.state) == ("expired", "cancelled")
    assert [m["data"]["notice"] for m in alice.take()] == ["expired"]
    board = alice.board(all=True)
    assert ([s.alias for s in board.sessions], board.claims) == (["alice"], [])
    with refused("recipient_ended"):
        alice.send("brief", "x")
    assert fleet.agent("brief").whoami().alias == "brief"


@pytest.mark.parametrize("over", ["socket", "http"])
def test_a_send_can_await_a_worker_that_is_still_starting(fleet, alice, over):
    def send():
        if over == "socket":
            return alice.send("worker", "go", await_recipient=60).to
        request = {"to": "worker", "body": "go", "awaitRecipient": 60}
        return fleet.host("a").http(alice.id).post("send", json=request).json()["to"]

    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(send)
        fleet.await_blocked("names")
        worker = fleet.agent("worker", host="b")
        assert sent.result() == worker.at
    with refused("unknown_recipient"):
        alice.send("never", "x", await_recipient=0.05)
