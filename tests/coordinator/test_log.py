from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from roger_contract.limits import DAY
from roger_contract.models.sending import Send
from tests.coordinator.mail import uncommitted
from tests.rig.waiting import until


def bodies(page):
    return [message.body for message in page.messages]


def test_the_log_is_filtered_and_paged(alice, bob):
    alice.send("bob", "1", type="fyi")
    bob.take()
    bob.send("alice", "2"), alice.send("bob", "3")
    assert bodies(alice.log()) == ["1", "2", "3"]
    assert bodies(alice.log(limit=2)) == ["2", "3"]
    assert bodies(alice.log(sender="alice")) == bodies(alice.log(to="bob")) == ["1", "3"]
    assert bodies(alice.log(type="fyi")) == bodies(alice.log(state="delivered")) == ["1"]
    first = alice.log(after=0, limit=2)
    assert bodies(first) + bodies(alice.log(after=first.next)) == ["1", "2", "3"]


def test_a_follower_is_woken_by_a_commit(fleet, alice, bob):
    with ThreadPoolExecutor(1) as pool:
        page = pool.submit(alice.log, after=alice.log().next, wait=120)
        fleet.await_blocked("log")
        bob.send("alice", "news")
        assert bodies(page.result()) == ["news"]


def test_a_follower_skips_nothing_when_writers_commit_out_of_order(fleet, alice, bob, pool):
    with uncommitted(fleet, alice, Send("alice", "first position, last commit")):
        bob.send("bob", "second position, first commit")
        page = pool.submit(alice.log, after=0)
        until(lambda: page.done() or fleet.sql("SELECT true FROM pg_locks WHERE NOT granted"), "the reader")
    assert len(bodies(page.result())) == 2


def test_claims_come_and_go_in_the_log(fleet, alice, bob):
    alice.claim("deploy"), alice.claim("deploy")
    task = alice.send("bob", "Ship it", claims=["deploy"]).id
    bob.reply(task, "Done", move="result")
    bob.release("deploy", force=True)
    bob.claim("path:src/**", ttl=60)
    fleet.advance(61)
    bob.claim("db")
    successor = fleet.agent(host="b", succeeds=bob.id)
    successor.release("db")
    assert [(e.event, e.key, e.owner_alias, e.by) for e in alice.log(with_claims=True).claims] == [
        ("claimed", "deploy", "alice@app", None),
        ("passed", "deploy", "bob@app", "alice@app"),
        ("passed", "deploy", "alice@app", "bob@app"),
        ("broken", "deploy", "alice@app", "bob@app"),
        ("claimed", "path:src/**", "bob@app", None),
        ("expired", "path:src/**", "bob@app", None),
        ("claimed", "db", "bob@app", None),
        ("passed", "db", "bob@app", "bob@app"),
        ("released", "db", "bob@app", None),
    ]
    fleet.agent("stranger", workspace="web")
    assert alice.log(with_claims=True, workspace="web").claims == []
    fleet.advance(91 * DAY)
    assert alice.log(with_claims=True).claims == []


def test_claims_share_the_cursor_and_stay_out_of_sight_unless_asked_for(fleet, alice, bob):
    alice.send("bob", "1"), alice.claim("a"), alice.claim("b"), alice.send("bob", "2")
    assert bodies(alice.log(after=0, limit=2)) == ["1", "2"]
    first = alice.log(after=0, limit=2, with_claims=True)
    second = alice.log(after=first.next, with_claims=True)
    assert [(bodies(page), [e.key for e in page.claims]) for page in (first, second)] == [
        (["1"], ["a"]),
        (["2"], ["b"]),
    ]
    with ThreadPoolExecutor(1) as pool:
        page = pool.submit(bob.log, after=second.next, wait=120, with_claims=True)
        fleet.await_blocked("log")
        alice.release("a")
        assert [e.event for e in page.result().claims] == ["released"]


def test_the_command_shows_local_times_and_all_since_one(fleet, alice, bob):
    sent_at = alice.read(alice.send("bob", "first").id).sent_at
    for batch in range(7):
        alice.claim([f"key{batch}-{n}" for n in range(32)])
    alice.send("bob", "last")
    tokyo = f"{sent_at + timedelta(hours=9):%Y-%m-%d %H:%M:%S}"
    lines = alice.host.roger("log", "--since", tokyo, TZ="JST-9").stdout.splitlines()
    assert len(lines) == 2 + 7 * 32
    assert lines[0].startswith(tokyo)
    assert [line.rpartition("  ")[2] for line in (*lines[:2], lines[-1])] == [
        "first",
        "alice@app claimed key0-0",
        "last",
    ]
    assert alice.host.json("log").keys() == {"messages", "next"}


def test_the_board_of_one_workspace(fleet, alice):
    carol = fleet.agent("carol", workspace="web")
    alice.claim(["deploy", "path:a"]), carol.claim(["staging", "path:b"]), alice.board()
    for _ in ("online", "offline"):
        board = alice.board(workspace="web")
        assert ([s.alias for s in board.sessions], {c.key for c in board.claims}) == (["carol"], {"staging", "path:b"})
        fleet.stop_coordinator()
    assert len(alice.board().claims) == 4
