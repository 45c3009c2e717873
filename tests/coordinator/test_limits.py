"""A limit refuses aloud or lets mail in, and whatever piles up can drain."""

import pytest

from roger_contract.limits import DAY, HOUR
from tests.coordinator.mail import notices
from tests.support.failures import refused


@pytest.fixture
def script(fleet):
    return fleet.host("a").client(script="ci", workspace="app")


def meet(*members, **settings):
    for member in members:
        member.room_join("dev")
    members[0].room_set("dev", **settings)


def states(status):
    return {delivery.to: delivery.state for delivery in status.deliveries}


@pytest.mark.policy(sends_per_minute=2)
@pytest.mark.parametrize(("to", "body"), [("#dev", "@bob failed"), ("#dev", "failed"), ("#dev", "/go"), ("*", "x")])
def test_a_message_to_many_arrives_or_is_refused_as_a_whole(fleet, script, bob, person, to, body):
    meet(script, bob, person, allow_bots="all")
    sent = [script.send(to, body).id for _ in range(2)]
    with refused("rate_limited", bob.at):
        script.send(to, body)
    fleet.advance(60)
    sent.append(script.send(to, body).id)
    assert [m.id for m in bob.mailbox()] == [m.id for m in person.inbox().messages] == sent


@pytest.mark.policy(undelivered=1, undelivered_quiet=1)
def test_a_full_inbox_refuses_a_post_that_names_it_and_no_other(alice, bob, person):
    meet(alice, bob, person, allow_bots="all")
    alice.send("bob", "x"), alice.send("bob", "x", priority="quiet")
    with refused("inbox_full", bob.at):
        alice.send("#dev", "@bob look")
    ambient = alice.send("#dev", "for the record")
    assert (ambient.refused, [(c.code, c.to) for c in ambient.cautions]) == ([], [("inbox_full", bob.at)])


@pytest.mark.policy(undelivered=1, undelivered_quiet=1)
@pytest.mark.parametrize(("to", "body", "bots"), [("*", "x", "all"), ("#dev", "/go", "all"), ("#dev", "@bob x", "off")])
def test_an_addressee_that_is_missed_fails_the_command_and_shows_in_status(alice, bob, person, to, body, bots):
    meet(alice, bob, person, allow_bots=bots)
    alice.send("bob", "x"), alice.send("bob", "x", priority="quiet")
    done = alice.host.roger("send", to, body, "--session", alice.id)
    assert done.returncode == 1
    person.read(sent := done.stdout.split()[0])
    assert states(alice.sees(sent, "refused")) == {"fleet:user.me": "delivered", bob.at: "refused"}


@pytest.mark.policy(undelivered=1, undelivered_quiet=1)
def test_a_persons_inbox_never_fills_and_can_be_emptied(alice, person):
    meet(alice, person)
    for _ in range(31):  # more than the rate limit, too
        alice.send("@me", "fyi"), alice.send("#dev", "fyi")
    task = alice.send("@me", "approve?", task=True, priority="now")
    assert alice.host.json("file", "--all", "--person") == {"filed": 62}
    assert [item.id for item in person.check().needs_me] == [task.id]


@pytest.mark.policy(undelivered_quiet=4)
@pytest.mark.parametrize("kind", ["script", "person", "alice"])
def test_closing_a_task_settles_its_moves(request, bob, kind):
    sender = request.getfixturevalue(kind)
    still_open = bob.reply(sender.send("bob", "slow", task=True).id, move="ack")
    for ending in ("result", "nack", "fail", None):
        task = sender.send("bob", "x", task=True)
        moves = [bob.reply(task.id, move, move=move) for move in ("ack", "progress")]
        bob.reply(task.id, "over", move=ending) if ending else sender.cancel(task.id)
        assert [bob.status(move.id).reason for move in moves] == ["its task has closed"] * 2
    assert (bob.status(still_open.id).reason, notices(bob)) == (None, [])


def test_a_script_with_room_to_spare_keeps_no_stale_moves_either(script, bob):
    task = script.send("bob", "x", task=True)
    bob.reply(task.id, move="ack"), bob.reply(task.id, "done", move="result")
    assert [m.move for m in script.inbox(pending=True).messages] == ["result"]
    assert [m.move for m in script.thread(task.id).messages] == [None, "ack", "result"]


def test_a_broadcast_goes_to_those_who_may_read_it(fleet, alice, bob, person, script):
    person.whoami(), script.whoami()
    fleet.agent("finished").leave()
    fleet.agent("forgotten", pid=None).close()
    bob.host.stop()
    fleet.advance(2 * HOUR)
    fleet.agent("just-finished").leave()
    alice.host.beat()
    assert set(alice.send("*", "x").sent) == {bob.at, "fleet:user.me", "fleet:script.a.ci"}


def test_copies_that_are_lost_one_by_one_make_one_notice(fleet, alice):
    readers = [fleet.agent(ephemeral=True) for _ in range(3)]
    sent = alice.send("*", "x")
    for reader in readers:
        reader.exit()
    assert (set(states(alice.status(sent.id)).values()), notices(alice)) == ({"expired"}, ["expired"])


def test_mail_for_a_session_that_may_never_be_woken_expires_aloud(fleet, alice, bob, person):
    person.guard_cap("bob", 0)
    held = alice.send("bob", "x")
    fleet.advance(6 * DAY)
    assert alice.status(held.id).state == "held"
    fleet.advance(DAY)
    assert (alice.status(held.id).state, notices(alice), notices(person)) == ("expired", ["expired"], ["held"])
