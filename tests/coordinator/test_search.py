import json

import pytest

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.limits import DAY, HOUR
from roger_contract.models.sending import Send
from roger_coordinator.search import index
from roger_coordinator.tracking import search
from roger_coordinator.upkeep import indexing, sweeper
from tests.coordinator.mail import uncommitted
from tests.rig.waiting import until
from tests.support.failures import refused


@pytest.fixture
def settle(fleet, monkeypatch):
    """Make segments of three positions. Calling this indexes all that are full."""
    monkeypatch.setattr(index, "SEGMENT_POSITIONS", 3)
    monkeypatch.setattr(index, "_SEGMENTS_AT_ONCE", 2)
    monkeypatch.setattr(index, "_CANDIDATES_AT_ONCE", 2)

    def is_done():
        assert fleet.run(sweeper.sweep(fleet.coordinator.database, [indexing.extend]))
        return fleet.transact(index.end) and not fleet.transact(lambda tx: indexing._next_segment(tx, None))

    return lambda: until(is_done, "the index")


def found(client, words, **options):
    return [hit.id for hit in client.search(words, **options).messages]


def pad(sender):
    for _ in range(3):
        sender.send(sender.at, "padding", priority="quiet")


def test_a_bitmap_survives_packing():
    for bitmap in (1, 1 << 1023, 2**63 - 1, 2**64 - 1, (2**63 - 1) << 961, 2**1024 - 1):
        assert index._unpack(index.pack(bitmap)) == bitmap


def test_a_message_is_found_at_once_and_the_same_when_it_is_indexed(alice, bob, settle):
    body = "filler text\n" * 5400 + "请检查数据库 in src/parser/ast.py at 9c1e7d2f00"
    first = alice.send("bob", body, subject="Café PROJ-42").id
    answer = bob.reply(first, "ast.py is mended").id

    def check():
        for words in ("数据库", "cafe proj-42 filler", "9c1e7d2", "src/parser/ast.py", ids.short(first), first):
            assert found(bob, words) == [first], words
        assert found(bob, "mended filler") == found(bob, "'; DROP TABLE messages; --") == found(bob, "fromKind") == []
        newest, oldest = bob.search("ast.py").messages
        assert (newest.id, newest.thread, newest.from_address, newest.to) == (answer, first, "bob@app", alice.at)
        assert oldest.excerpt.endswith("数据库 in src/parser/ast.py at 9c1e7d2f00")

    check()
    pad(alice), settle()
    check()
    assert bob.status(first).state != "delivered"


def test_pages_run_newest_first_through_the_index_and_what_follows_it(alice, bob, settle, monkeypatch):
    sent = [alice.send("bob", f"note {n} {'odd' if n % 2 else 'even'}").id for n in range(14)]
    settle()

    def paged(words, limit):
        pages = [bob.search(words, limit=limit)]
        while pages[-1].next:
            pages.append(bob.search(words, limit=limit, after=pages[-1].next))
        return [[hit.id for hit in page.messages] for page in pages]

    assert paged("note", 7) == [sent[:6:-1], sent[6::-1]]
    assert paged("odd", 1) == [[message] for message in sent[::-2]]
    assert paged("odd even", 5) == [[]]
    monkeypatch.setattr(search, "_SECONDS", 0)  # a page that runs out of time says where to go on
    assert [message for page in paged("note", 50) for message in page] == sent[::-1]


def test_a_message_that_commits_late_is_not_left_out_of_the_index(fleet, alice, bob, settle, pool):
    pad(bob)
    with uncommitted(fleet, alice, Send("alice", "straggler")) as late:
        pad(bob), pad(bob)
        settled = pool.submit(settle)
        until(lambda: settled.done() or fleet.sql("SELECT true FROM pg_locks WHERE NOT granted"), "the indexer")
    settled.result()
    assert found(bob, "straggler") == [late.id]


def test_filters_hold_for_search_and_log_alike(fleet, alice, bob, person, settle):
    carol = fleet.agent("carol", workspace="web")
    old = alice.send("bob", "deploy").id
    fleet.advance(3 * HOUR)
    across = alice.send("carol@web", "deploy").id
    to_person, from_person = carol.send("@me", "deploy").id, person.send("carol@web", "deploy").id
    for _ in range(2):
        assert found(bob, "deploy", since="2h") == found(bob, "deploy", workspace="web")
        assert found(bob, "deploy", workspace="web") == [from_person, to_person, across]
        assert found(bob, "unsaid", workspace="web") == []
        with refused("not_found", "workspace called wbe"):
            bob.search("deploy", workspace="wbe")
        assert found(bob, "deploy", workspace="app") == found(bob, "deploy", sender="alice") == [across, old]
        assert found(bob, "deploy", sender="@me", since="1h") == [from_person]
        assert [m.id for m in bob.log(workspace="web", limit=2).messages] == [to_person, from_person]
        assert [m.id for m in bob.log(workspace="web", after=0).messages] == [across, to_person, from_person]
        assert [m.id for m in bob.log(since="2h", limit=2).messages] == [across, to_person]
        pad(bob), settle()
    with pytest.raises(RogerError, match="Did you mean alice"):
        bob.search("deploy", sender="alicia")


def test_a_sender_is_found_by_its_name_after_a_clear(fleet, alice, bob):
    before = alice.send("bob", "deploy").id
    successor = fleet.agent(succeeds=alice.id)
    after = successor.send("bob", "deploy").id
    assert found(bob, "deploy", sender="alice") == found(bob, "deploy", sender=successor.at) == [after, before]


def test_words_leave_the_index_after_their_message(fleet, alice, bob, settle):
    alice.send("bob", "hunter2")
    task = alice.send("bob", "still open", task=True).id
    bob.take(2), pad(bob), settle()
    held = "SELECT FROM search_postings WHERE key = 'hunter2'"
    assert fleet.sql(held)
    fleet.advance(91 * DAY)
    assert found(bob, "hunter2") == []
    until(lambda: not fleet.sql(held), "the segment to be written again")
    assert task in found(bob, "still open")


def test_large_bodies_make_short_segments(fleet, alice, bob, monkeypatch):
    monkeypatch.setattr(indexing, "_SEGMENT_BYTES", 100_000)
    sent = [alice.send("bob", "word " * 12_000).id for _ in range(5)]
    fleet.advance(1)
    sizes = "SELECT last - first + 1 FROM search_segments"
    until(lambda: [row[0] for row in fleet.sql(sizes)] == [2, 2], "two segments")
    assert found(bob, "word") == sent[::-1]


def test_the_command_the_tool_and_http(alice, bob):
    sent = alice.send("bob", "Report\nuse \x1b[31m --force on 数据库").id
    shown = alice.host.roger("search", "--from", "alice@app", "--since", "yesterday", "数据库", "--", "--force").stdout
    assert f"{ids.short(sent)}  alice@app -> bob@app\n  > Report use \\x1b[31m --force on 数据库\n" in shown
    assert f"roger thread {ids.short(sent)}" in shown
    assert "such as 10m" in alice.host.roger("search", "x", "--since", "soon").stderr
    [hit] = json.loads(bob.tool("roger_inbox", {"action": "search", "words": "report", "from": "alice"}).text)[
        "messages"
    ]
    assert hit["id"] == ids.short(sent)
    assert bob.host.http().post("search", json={"words": "report"}).json()["messages"][0]["id"] == sent
    assert bob.host.http().post("search", json={"words": " \u200b"}).json()["error"]["code"] == "validation_failed"
