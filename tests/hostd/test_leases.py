import pytest

from roger_contract.limits import DAY, HOUR, MINUTE
from tests.rig.waiting import until
from tests.support.failures import refused


@pytest.fixture
def client(fleet):
    return fleet.agent("client", host="b", transcript=None)


def lease(client):
    [leased] = client.fetch(wait=30).messages
    return leased.claim_token


def reason(client, token):
    return client.ack([token]).rejected[0].reason


def test_a_fetch_leases_and_an_ack_delivers_by_token(alice, client):
    sent = [alice.send("client", str(n)).id for n in range(3)]
    client.expect(3)
    first, rest = client.fetch(limit=2), client.fetch()
    assert ([m.id for m in first.messages + rest.messages], first.more, rest.more) == (sent, True, False)
    assert client.fetch().messages == []
    alice.sees(sent[0], "received")
    token = first.messages[0].claim_token
    assert client.ack([token]).acked == [token]
    assert alice.sees(sent[0], "delivered").evidence == "token"


def test_each_rejection_has_its_reason(fleet, alice, client):
    alice.send("client", "x")
    lapsed = lease(client)
    assert reason(fleet.agent(host="b", transcript=None), lapsed) == "foreign_token"
    assert reason(client, "nonsense") == "unknown_token"
    fleet.advance(5 * MINUTE)
    assert reason(client, lapsed) == "claim_expired"
    later = lease(client)
    assert client.ack([later]).acked == [later]
    assert reason(client, later) == reason(client, lapsed) == "already_acknowledged"

    cancelled = alice.send("client", "y")
    token = lease(client)
    alice.cancel(cancelled.id)
    until(lambda: client.verify().count == 0, "the recall")
    assert reason(client, token) == "message_settled"
    alice.send("client", "z", expires_in=60)
    token = lease(client)
    fleet.advance(61, sweep=False)
    assert reason(client, token) == "message_settled"


def test_redelivery_backs_off_then_dead_letters_and_retry_gives_a_new_number(fleet, alice, client):
    sent = alice.send("client", "x")
    lease(client)
    fleet.advance(5 * MINUTE)
    lease(client)
    fleet.advance(5 * MINUTE)
    assert client.fetch().messages == []
    fleet.advance(HOUR)
    token = lease(client)
    client.listen()

    fleet.advance(DAY)
    assert alice.sees(sent.id, "dead").reason
    assert alice.take()[0]["data"] == {"notice": "dead", "ids": [sent.id]}
    assert (client.notification(0), reason(client, token)) == (None, "message_settled")
    assert [m.id for m in alice.log(state="dead").messages] == [sent.id]

    assert alice.retry(sent.id).deliveries[0].seq == 2
    client.ack([lease(client)])
    alice.sees(sent.id, "delivered")
    with refused("illegal_move", "not a dead letter"):
        alice.retry(sent.id)


def test_mail_that_was_never_fetched_is_never_given_up(fleet, alice, client):
    sent = alice.send("client", "x")
    client.expect()
    fleet.advance(3 * DAY)
    assert [message.id for message in client.fetch().messages] == [sent.id]
    alice.sees(sent.id, "received")


def test_reading_or_answering_acknowledges(alice, client):
    read, answered = alice.send("client", "1"), alice.send("client", "2")
    client.expect(2)
    client.read(read.id), client.reply(answered.id[-8:], "seen")
    assert [alice.sees(m.id, "delivered").evidence for m in (read, answered)] == ["token", "token"]
    mine = client.send("alice", "reading my own acknowledges nothing")
    client.read(mine.id)
    assert client.sees(mine.id, "received")
