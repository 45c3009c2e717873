"""Every event in every state of the inbox, on a database in memory."""

import sqlite3
from contextlib import closing

import pytest

from roger_contract import limits
from roger_contract.models.link import Directive, Incoming
from roger_hostd.storage import inbox, schema

NOW = 2 * limits.DAY


def arrive(db, seq=1, message_id="m", envelope="{}"):
    delivery = Incoming(session="s", epoch=1, seq=seq, id=message_id, priority="normal", sent_at=0, envelope=envelope)
    return inbox.add(db, [delivery])


def give_up(db):
    db.execute("UPDATE inbox SET first_leased_at = 0")
    inbox.give_up(db, NOW)


EVENTS = {
    "transcript": lambda db: inbox.deliver(db, "s", ["m"], "transcript", NOW),
    "token": lambda db: inbox.deliver(db, "s", ["m"], "token", NOW),
    "give up": give_up,
    "recall": lambda db: inbox.withdraw(db, Directive(number=1, kind="recall", session="s", id="m"), NOW),
    "repeat": arrive,
    "new number": lambda db: arrive(db, seq=2),
}
# After the event on the left, the state that each of EVENTS leads to.
EXPECTED = {
    "repeat": "delivered delivered dead withdrawn pending pending",
    "transcript": "delivered delivered delivered delivered delivered delivered",
    "token": "delivered delivered delivered delivered delivered pending",
    "give up": "delivered delivered dead dead dead pending",
    "recall": "delivered delivered withdrawn withdrawn pending pending",
}


@pytest.fixture
def db():
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        connection.row_factory = sqlite3.Row
        schema.migrate(connection, ":memory:")
        yield connection


@pytest.mark.parametrize("first", EXPECTED)
def test_where_each_event_leads_and_what_is_then_offered_and_reported(db, first):
    for second, state in zip(EVENTS, EXPECTED[first].split(), strict=True):
        db.execute("DELETE FROM inbox")
        for event in ("repeat", first, second):
            EVENTS[event](db)
        assert inbox.matching(db, "s", "m")[0]["state"] == state, second
        assert inbox.count(db, "s", NOW)[0] == (state == "pending"), second
        assert [outcome.state for outcome in inbox.unreported(db, 9)] == [state] * (state in ("delivered", "dead"))


def test_a_repeat_of_what_is_delivered_is_reported_again(db):
    arrive(db)
    EVENTS["transcript"](db)
    inbox.mark_reported(db, inbox.unreported(db, 9))
    assert inbox.unreported(db, 9) == []
    assert arrive(db, seq=7) == ([], True)
    assert [outcome.seq for outcome in inbox.unreported(db, 9)] == [7]


def test_a_page_of_new_and_revived_mail_keeps_its_order_and_its_bytes(db):
    arrive(db)
    EVENTS["recall"](db)
    line = '{"body":"é 🦊 \u2028 \\u0000 \\ud83e \\" \x7f"}'
    page = [
        Incoming(session="s", epoch=2, seq=1, id=name, priority="normal", sent_at=0, envelope=line) for name in "amz"
    ]
    assert inbox.add(db, page) == (page, False)
    assert [(row["id"], row["envelope"]) for row in inbox.pending(db, "s", NOW)] == [
        ("a", line),
        ("m", "{}"),
        ("z", line),
    ]
