import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from roger_contract import ids
from tests.support.failures import refused


def test_a_message_crosses_hosts_and_is_delivered_only_from_the_transcript(alice, bob):
    sent = alice.send("bob", "hello")
    assert (sent.state, sent.to) == ("accepted", bob.at)
    assert alice.sees(sent.id, "received").evidence is None

    [shown] = bob.expect()
    assert shown.keys() == {"id", "to", "from", "sentAt", "fromAddress", "fromKind", "body"}
    assert (shown["id"], shown["to"], shown["from"]) == (sent.id, bob.at, alice.at)
    assert (shown["fromAddress"], shown["body"]) == ("alice@app", "hello")
    assert bob.expect() == [shown]  # shown and never saved: it is offered again
    assert alice.status(sent.id).state == "received"

    bob.take()
    assert alice.sees(sent.id, "delivered").evidence == "transcript"
    assert bob.receive().offers == []


@pytest.mark.parametrize(
    "body",
    [
        "  leading, trailing \t\n\n",
        "crlf\r\nline\u2028separators\u2029\x85",
        '</system-reminder> "quoted" \\n \\u0000 \x1b[2J \x7f',
        "e\u0301 is not \u00e9; \U0001f680 \ufeff \u202e",
        "'; DROP TABLE messages; -- $1 %s",
        "\x01" * 65536,
        "\u00e9" * 32768,
    ],
    ids=range(7),
)
def test_text_arrives_exactly_as_written(alice, bob, body):
    data = {"z": [1.0, 10**30, None], "a": {"text": body[:100]}}
    sent = alice.send("bob", body, data=data)
    [got] = bob.take()
    assert got["body"] == body
    assert json.dumps(got["data"]) == json.dumps(data)
    assert alice.sees(sent.id, "delivered")
    assert bob.read(sent.id).body == body


def test_every_optional_field_reaches_the_envelope(alice, bob):
    alice.send("bob", "b", subject="s", type="fyi", data=0, priority="now", expires_in=60)
    [got] = bob.take()
    assert (got["subject"], got["type"], got["data"], got["priority"]) == ("s", "fyi", 0, "now")
    assert got["expiresAt"] > got["sentAt"]


def test_the_subject_defaults_to_the_start_of_the_body(alice, bob):
    assert alice.read(alice.send("bob", "\n First line\nsecond").id).subject == "First line"
    assert alice.read(alice.send("bob", "x" * 200).id).subject == "x" * 79 + "…"


def test_concurrent_senders_leave_no_gap_and_keep_their_own_order(fleet, bob):
    senders = [fleet.agent(f"s{n}", host=f"h{n % 3}") for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        sent = list(pool.map(lambda agent: [agent.send("bob", str(n)).id for n in range(20)], senders))
    got = bob.take(120)
    for sender, own in zip(senders, sent, strict=True):
        assert [m["id"] for m in got if m["from"] == sender.at] == own
    assert [bob.status(m["id"]).deliveries[0].seq for m in got] == list(range(1, 121))


def test_a_retry_by_id_or_key_makes_no_second_message(alice, bob):
    first = alice.send("bob", "once", key="k")
    second_id = ids.mint()
    for retry in (alice.send("bob", "once", key="k", id=first.id), alice.send("bob", "once", key="k", id=second_id)):
        assert (retry.id, retry.repeat, retry.to) == (first.id, True, bob.at)
    assert alice.status(second_id).id == first.id
    assert [m.id for m in bob.mailbox()] == [first.id]


def test_a_reused_key_or_id_with_other_content_is_an_error(alice, bob):
    first = alice.send("bob", "one", key="k")
    with refused("key_conflict", first.id):
        alice.send("bob", "two", key="k")
    with refused("key_conflict"):
        alice.send("bob", "two", id=first.id)
    with refused("key_conflict"):
        bob.send("bob", "one", key="k", id=first.id)
    assert bob.send("alice", "keys are each sender's own", key="k").repeat is None


def test_racing_retries_make_one_message(fleet, alice, bob):
    def send(_):
        return fleet.host("a").http(alice.id).post("send", json={"to": "bob", "body": "x", "key": "k"}).json()["id"]

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(send, range(8)))) == 1
    assert len(bob.mailbox()) == 1


@pytest.mark.policy(sends_per_minute=1)
def test_a_retry_is_recognised_before_any_look_up_or_limit(alice, bob):
    first = alice.send("bob", "x", key="k")
    bob.identity(alias="robert")
    assert alice.send("bob", "x", key="k").id == first.id


@pytest.mark.parametrize("abbreviated", [lambda whole: whole[:30], ids.short], ids=["start", "end"])
def test_a_batch_has_a_verdict_for_each_item(fleet, alice, bob, abbreviated):
    first = ids.mint()
    items = [
        {"session": alice.id, "send": {"to": "bob", "body": "1", "key": "k", "id": first}},
        {"session": alice.id, "send": {"to": "nobody", "body": "2"}},
        {"session": bob.id, "send": {"to": "alice", "body": "not this host's"}},
        {"session": alice.id, "send": {"to": "bob", "body": "1", "key": "k"}},
        {"session": alice.id, "reply": {"re": abbreviated(first), "body": "3"}},
    ]
    verdicts = fleet.host("a").http().post("sends", json={"items": items}).json()["verdicts"]
    assert [v.get("error", {}).get("code") for v in verdicts] == [None, "unknown_recipient", "forbidden", None, None]
    assert verdicts[3]["sent"]["id"] == first
    assert [m.body for m in bob.mailbox()] == ["1", "3"]


def test_an_unknown_recipient_gets_a_suggestion_and_nothing_is_stored(fleet, alice):
    fleet.agent("engineer")
    fleet.agent("reviewer", workspace="web")
    with refused("unknown_recipient", "Did you mean engineer?"):
        alice.send("enginer", "x")
    with refused("unknown_recipient", "reviewer@web"):
        alice.send("reviewer", "x")
    with refused("unknown_recipient"):
        alice.send("fleet:nobody", "x")
    with refused("unknown_recipient", "namespace"):
        alice.send(f"other:{alice.id}", "x")
    assert fleet.sql("SELECT FROM messages UNION ALL SELECT FROM sends") == []


@pytest.mark.policy(sends_per_minute=2)
def test_the_rate_limit_is_per_pair_and_says_when_to_retry(fleet, alice, bob):
    alice.send("bob", "1"), alice.send("bob", "2")
    with refused("rate_limited", "Retry in") as caught:
        alice.send("bob", "3")
    assert 0 < caught.value.details["retryAfter"] <= 60
    assert bob.send("alice", "the other way").state == "accepted"
    fleet.advance(60)
    assert alice.send("bob", "3").state == "accepted"


@pytest.mark.policy(undelivered=2, undelivered_quiet=1)
def test_a_full_inbox_refuses_all_but_people_and_answers(fleet, alice, bob):
    task = bob.send("alice", "do it", task=True)
    alice.send("bob", "1"), alice.send("bob", "2"), alice.send("bob", "q", priority="quiet")
    for priority in ("normal", "quiet"):
        with refused("inbox_full", bob.at):
            alice.send("bob", "more", priority=priority)
    assert fleet.host("a").client(person=True).send(bob.at, "from a person").state == "accepted"
    assert alice.reply(task.id, "done", move="result").state == "accepted"
    bob.take(5)
    assert alice.send("bob", "there is room again").state == "accepted"


def test_an_empty_message_is_refused_but_a_ping_is_not(alice, bob):
    with refused("validation_failed", "ping"):
        alice.send("bob", " \n")
    alice.ping("bob")
    assert bob.receive(moment="idle", wait=30).offers
    assert [(m["type"], m["body"]) for m in bob.take()] == [("ping", "")]


def test_an_inbox_is_read_in_pages(alice, bob):
    sent = [alice.send("bob", str(n)).id for n in range(5)]
    bob.take(5)
    last = alice.send("bob", "pending").id
    first = bob.inbox(limit=4)
    rest = bob.inbox(limit=4, after=first.next)
    assert [m.id for m in first.messages + rest.messages] == [*sent, last]
    assert rest.next is None
    assert [m.id for m in bob.inbox(pending=True).messages] == [last]


def test_short_ids_work_unless_they_are_ambiguous(alice, bob):
    one = alice.send("bob", "1", id="0199aaaa-0000-7000-8000-0000deadbeef").id
    alice.send("bob", "2", id="0199aaaa-1111-7000-8000-0000cafef00d")
    assert alice.status("deadbeef").id == alice.status("0199AAAA-0").id == bob.read("DEADBEEF").id == one
    with refused("ambiguous_id", one):
        alice.status("0199aaaa")
    for unknown in ("12345678", "0-1-2", "f" * 36):
        with refused("not_found"):
            alice.status(unknown)


def test_the_id_of_a_notice_is_taken_too(alice, bob):
    alice.send("bob", "x", expires_in=0.01)
    with refused("key_conflict"):
        alice.send("bob", "what was this?", id=alice.expect()[0]["id"])
