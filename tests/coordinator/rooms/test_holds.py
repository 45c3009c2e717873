from itertools import cycle, islice

import pytest

from roger_contract.limits import HOUR
from tests.coordinator.mail import notices
from tests.rig.waiting import until
from tests.support.failures import refused


def volley(one, other, count, to=None):
    """Have two agents write to each other in turn, directly or in the room `to`. Returns what each send returned."""
    sides = cycle([(one, other.whoami().alias), (other, one.whoami().alias)])
    return [sender.send(to or name, f"@{name} turn {n}") for n, (sender, name) in enumerate(islice(sides, count))]


def states(verdicts):
    return [sent.state for sent in verdicts]


def guards(agent):
    return [(g.guard, sorted(g.sessions), g.room, g.held) for g in agent.board().guards]


PAIR = ["alice@app", "bob@app"]


def test_over_the_budget_messages_are_held_and_go_on_in_order_in_one_wake(fleet, alice, bob, carol):
    assert set(states(volley(bob, alice, 21))) == {"accepted"}  # the first is no change of direction
    bob.take(10)
    held = [alice.send("bob", f"held {n}") for n in range(3)]
    assert states(held) == ["held"] * 3
    assert "60 s" in held[0].cautions[0].message
    assert (alice.status(held[0].id).deliveries[0].seq, guards(alice)) == (None, [("pair", PAIR, None, 3)])
    assert alice.send("carol", "x").state == "accepted"
    assert held[0].id not in [item.id for item in bob.check().needs_me]

    fleet.stop_coordinator(), fleet.start_coordinator()  # its state is in Postgres
    fleet.advance(30)
    assert alice.status(held[0].id).state == "held"
    bob.listen()
    fleet.advance(31)
    assert bob.notification(30).ids == [sent.id for sent in held]
    assert (guards(alice), alice.send("bob", "afterwards").state) == ([], "accepted")


@pytest.mark.policy(pair_events=2, pair_cooldown_seconds=1)
def test_a_cooldown_ends_by_itself(alice, bob):
    last = volley(alice, bob, 4)[-1]
    assert last.state == "held"
    alice.sees(last.id, "received")


@pytest.mark.policy(pair_events=4)
def test_the_window_slides_and_one_way_traffic_is_no_event(fleet, alice, bob):
    assert set(states(alice.send("bob", str(n)) for n in range(10))) == {"accepted"}
    for _ in range(3):
        assert set(states(volley(bob, alice, 2))) == {"accepted"}
        fleet.advance(35)
    assert states(volley(bob, alice, 4)) == ["accepted", "accepted", "held", "held"]


@pytest.mark.policy(pair_events=3)
def test_in_a_room_every_post_is_an_event_and_people_still_see_it(room, alice, bob, person):
    posts = [alice.send("#dev", f"@bob {n}") for n in range(4)]
    assert states(posts) == ["accepted"] * 3 + ["held"]
    assert {d.to: d.state == "held" for d in alice.status(posts[3].id).deliveries} == {
        bob.at: True,
        "fleet:user.me": False,
    }
    assert alice.send("bob", "one window covers both").state == "held"
    assert person.send("#dev", "@bob a person").state == person.send("bob", "directly").state == "accepted"


@pytest.mark.policy(pair_events=2)
def test_a_tasks_moves_do_not_count_and_its_answer_takes_held_mail_along(alice, bob):
    task = alice.send("bob", "do it", task=True)
    assert set(states(bob.reply(task.id, f"step {n}", move="progress") for n in range(5))) == {"accepted"}
    _, _, bobs, alices = volley(bob, alice, 4)
    assert states([bobs, alices]) == ["held", "held"]
    result = bob.reply(task.id, "done", move="result")
    assert [m.id for m in alice.mailbox()[-2:]] == [bobs.id, result.id]
    assert alice.status(alices.id).state == "held"


@pytest.mark.policy(pair_events=1)
def test_held_mail_can_be_cancelled_expires_and_follows_a_clear(fleet, alice, bob):
    volley(bob, alice, 2)
    bob.send("alice", "trips it")
    cancelled, expiring, kept = (alice.send("bob", "x", expires_in=seconds) for seconds in (None, 10, None))
    assert alice.cancel(cancelled.id).state == "cancelled"
    with refused("illegal_move", "held"):
        alice.nudge(kept.id)
    fleet.advance(11)
    assert alice.status(expiring.id).state == "expired"
    heir = fleet.agent(host="b", succeeds=bob.id)
    assert heir.take(2)[-1]["id"] == kept.id
    assert alice.find("bob").undelivered == 0


@pytest.mark.policy(pair_events=1000)
@pytest.mark.parametrize(("to", "warn", "stop"), [("#dev", 2, 6), (None, 10, 30)])
def test_a_slow_loop_is_warned_once_then_stopped_until_an_operator_releases_it(
    fleet, room, alice, bob, person, to, warn, stop
):
    sent = volley(alice, bob, 2 * warn, to)
    assert notices(alice) == notices(bob) == []
    sent += volley(alice, bob, 2 * (stop - warn), to)
    assert (set(states(sent)), notices(alice), notices(bob)) == ({"accepted"}, ["loop"], ["loop"])
    [held] = volley(alice, bob, 1, to)
    assert (held.state, "task" in held.cautions[0].message) == ("held", True)
    fleet.advance(3 * HOUR)
    assert guards(alice) == [("loop", PAIR, to, 1)]

    with refused("forbidden", "operator"):
        alice.guard_release(to or "bob")
    assert person.guard_release(to or "bob").released == 1
    assert (bob.mailbox()[-1].id, guards(alice)) == (held.id, [])
    assert set(states(volley(bob, alice, 2 * stop, to))) == {"accepted"}


@pytest.mark.policy(room_loop_stop=1, direct_loop_stop=1)
@pytest.mark.parametrize("to", ["#dev", None])
def test_a_person_ends_a_stopped_loop(room, alice, bob, person, to):
    held = volley(alice, bob, 3, to)[-1]
    person.send("carol", "somewhere else")
    assert alice.status(held.id).state == "held"
    person.send(to or "alice", "carry on")
    assert held.id in [m.id for m in bob.mailbox()]


@pytest.mark.policy(room_loop_stop=1)
def test_a_few_tasks_get_through_a_stopped_loop_and_progress_on_one_ends_the_loop(room, alice, bob):
    held = volley(alice, bob, 3, "#dev")[-1]
    tasks = [alice.send("#dev", f"@bob task {n}", task=True) for n in range(4)]
    assert states(tasks) == ["accepted"] * 3 + ["held"]
    assert [m.id for m in bob.mailbox()[-4:]] == [sent.id for sent in (held, *tasks[:3])]
    bob.reply(tasks[0].id, "started", move="progress")
    assert (bob.mailbox()[-1].id, guards(alice)) == (tasks[3].id, [])


@pytest.mark.policy(direct_loop_stop=1, pair_events=2)
def test_a_task_that_met_the_pair_guard_too_goes_on_after_the_cooldown(fleet, alice, bob):
    volley(alice, bob, 4)
    task = alice.send("bob", "as we were told", task=True)
    assert task.state == "held"
    fleet.advance(61)
    assert bob.mailbox()[-1].id == task.id


def test_a_loop_that_comes_back_by_another_channel_is_stopped(room, alice, bob):
    asked = [(alice.send("#dev", "@bob and?"), bob.send("alice", "well"))[0] for _ in range(8)]
    assert states(asked) == ["accepted"] * 7 + ["held"]


@pytest.mark.policy(direct_loop_stop=2)
def test_asking_again_and_again_after_a_nack_is_a_loop(alice, bob):
    for _ in range(6):
        task = alice.send("bob", "please", task=True)
        bob.reply(task.id, move="ack"), bob.reply(task.id, "no", move="nack")
    assert alice.send("bob", "please", task=True).state == "held"


@pytest.mark.policy(direct_loop_stop=1)
def test_a_clear_lets_its_held_mail_go_on_and_keeps_the_cap(fleet, alice, bob, person):
    from_alice = volley(alice, bob, 3)[-1]
    person.guard_cap("alice", 0)
    capped = fleet.agent("other").send("alice", "x")
    heir = fleet.agent(succeeds=alice.id)
    assert (bob.mailbox()[-1].id, heir.whoami().wake_cap, heir.status(capped.id).state) == (from_alice.id, 0, "held")
    assert (person.guard_release("alice").released, heir.mailbox()[-1].id) == (1, capped.id)


@pytest.mark.policy(direct_loop_stop=1)
def test_nothing_that_an_agent_does_gets_round_the_cap(alice, bob, person):
    task = alice.send("bob", "x", task=True)
    bob.take()
    volley(bob, alice, 3)
    person.guard_cap("bob", 0)
    assert states([bob.send("bob", "wake me"), alice.send("bob", "y", task=True)]) == ["held"] * 2
    with refused("illegal_move", "operator allows"):
        alice.nudge(task.id)
    assert person.nudge(task.id).state == "delivered"


@pytest.mark.policy(direct_loop_stop=3)
def test_what_is_no_loop_is_never_stopped(fleet, alice, bob, carol):
    carol.send("alice", "once, long ago")
    for n in range(10):  # a pipeline
        assert states([alice.send("bob", str(n)), bob.send("carol", str(n))]) == ["accepted"] * 2
    for _ in range(3):  # a talk now and then
        fleet.advance(2 * HOUR)
        assert set(states(volley(alice, carol, 4))) == {"accepted"}


def test_the_board_counts_wakes_and_the_operator_can_cap_them(fleet, alice, bob, carol, person):
    for _ in range(2):
        alice.send("bob", "these wait together"), carol.send("bob", "and cost one"), alice.send("*", "quiet")
        bob.take(3)
    capped = person.guard_cap("bob", 2)
    assert (capped.wakes, capped.wake_cap) == (2, 2)
    held = [alice.send("bob", "one too many"), carol.send("bob", "x")]
    assert (states(held), guards(alice)) == (["held"] * 2, [("wakes", ["bob@app"], None, 2)])
    assert person.send("bob", "a person gets through").state == "accepted"
    bob.take()

    fleet.advance(HOUR)
    assert [m["id"] for m in bob.take(2)] == [sent.id for sent in held]
    assert alice.find("bob").wakes == 1
    person.guard_cap("bob", 0)
    held = alice.send("bob", "x")
    assert (held.state, person.guard_cap("bob").wake_cap) == ("held", None)
    until(lambda: alice.status(held.id).state == "received", "it to go on")


@pytest.mark.policy(direct_loop_stop=2)
def test_a_person_hears_once_of_a_stopped_loop_which_goes_on_by_itself(fleet, alice, bob):
    held = volley(alice, bob, 5)[-1]
    until(lambda: fleet.sql("SELECT FROM deliveries WHERE recipient = 'user.me'"), "a notice", timeout=15)
    later = alice.send("bob", "and this")
    fleet.advance(3 * HOUR)
    [told] = fleet.host("a").client(person=True).inbox().messages
    assert (told.data, "roger guard release" in told.body) == ({"notice": "held", "ids": [held.id]}, True)
    assert alice.status(held.id).state == "held"
    fleet.advance(HOUR)
    assert ([m.id for m in bob.mailbox()[-2:]], guards(alice)) == ([held.id, later.id], [])


@pytest.mark.policy(pair_events=2)
def test_each_sessions_user_hears_of_each_hold(fleet, alice):
    theirs = fleet.host("c", user="kim").agent("theirs")
    people = [fleet.host(name).client(person=True) for name in "ac"]
    for times in (1, 2):
        assert volley(alice, theirs, 4)[-1].state == "held"
        fleet.advance(1), fleet.advance(60)
        assert [len(person.inbox().messages) for person in people] == [times] * 2


@pytest.mark.policy(direct_loop_stop=2)
@pytest.mark.parametrize("reads", [False, True])
def test_a_script_loops_only_if_it_reads_its_answers(fleet, bob, reads):
    script = fleet.host("a").client(script="ci", workspace="app")
    verdicts = []
    for build in range(5):
        verdicts.append(report := script.send("bob", f"build {build} failed"))
        verdicts.append(answer := bob.reply(report.id, "I will look into it"))
        if reads:
            script.file(answer.id)
    assert ("held" in states(verdicts)) == reads
