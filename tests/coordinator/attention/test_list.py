"""The list of what needs a person: what comes on it, and what takes it off."""

import asyncio

import pytest

from roger_contract import ids
from roger_contract.limits import DAY, MINUTE
from roger_contract.models.local import Hello
from roger_coordinator.db import topics
from tests.coordinator.mail import dead_letter
from tests.coordinator.queues.team import Team
from tests.rig.waiting import TIMEOUT, until
from tests.support.failures import refused


def kinds(me):
    return [need.kind for need in me.check().attention]


def test_a_task_stays_until_it_is_closed_and_a_message_until_it_is_read(me, bob):
    note, task = bob.send("@me", "By the way").id, bob.send("@me", "Deploy?\nIt is ready.", task=True).id
    bob.send("@me", "For the record", priority="quiet")
    first, second = me.check().attention
    assert (first.kind, first.who, first.message_id, first.subject) == ("task", "bob@app", task, "Deploy?")
    assert f"roger reply {ids.short(task)} --result" in first.advice
    assert (second.kind, second.message_id) == ("message", note)
    assert bob.check().attention is None

    assert me.mark_read([note, task]).filed == 2
    assert (kinds(me), bob.status(task).state) == (["task"], "delivered")
    with refused("illegal_move", "--nack"):
        me.dismiss([ids.short(task)])
    me.reply(task, "Yes", move="result")
    assert kinds(me) == []


def test_a_person_is_told_what_a_reply_left_open_and_a_second_answer_wakes(me, bob):
    task = bob.send("@me", "Drop the table?", task=True).id
    assert [caution.code for caution in me.reply(task, "Go ahead").cautions] == ["still_open"]
    first = me.reply(task, "Yes", move="result")
    assert not first.cautions
    assert me.reply(task, "Yes", move="result").id == first.id
    second = me.reply(task, "No, wait!", move="result")
    assert [caution.code for caution in second.cautions] == ["answered"]
    assert bob.read(second.id).priority == "now"
    assert not me.reply(task, "Is it done?").cautions


def test_a_prompt_is_listed_while_it_lasts_and_each_is_dismissed_by_itself(fleet, me, bob):
    for _ in range(2):
        bob.activity("waiting")
        until(lambda: kinds(me) == ["prompt"], "the prompt")
        me.dismiss([me.check().attention[0].id])
        fleet.advance(2 * DAY)
        assert kinds(me) == []
        bob.activity("working")
        fleet.advance(2 * DAY)
        assert not fleet.sql("SELECT FROM dismissals")


def test_a_host_s_name_is_not_taken_for_the_place_of_an_id(fleet, me):
    fleet.agent("carol", host="IDE-box").activity("waiting")
    [need] = until(lambda: me.check().attention, "the prompt")
    assert need.advice == "Answer in its terminal, on IDE-box"


def test_a_dead_owner_is_listed_after_20_seconds_until_its_task_is_reassigned(fleet, me, alice, bob):
    task = alice.send("bob", "Port it", task=True).id
    bob.reply(task, move="ack")
    bob.leave()
    fleet.advance(10)
    assert kinds(me) == []
    fleet.advance(11)
    [need] = me.check().attention
    assert (need.kind, need.who, need.actions) == ("owner_gone", "bob@app", ["reassign", "cancel", "dismiss"])
    fleet.advance(20 * MINUTE)
    assert me.check().attention == [need]
    me.reassign(task, "alice")
    assert kinds(me) == []


def test_a_stall_is_listed_once_and_leaves_when_its_owner_goes_on(fleet, me, bob):
    task = me.send("bob", "Port it", task=True).id
    bob.take()
    bob.reply(task, "Half way", move="progress", priority="quiet")
    bob.activity("idle")
    fleet.advance(11 * MINUTE)
    assert kinds(me) == []  # it is reminded first
    fleet.advance(MINUTE)
    assert kinds(me) == ["stall"]
    bob.activity("working")
    until(lambda: kinds(me) == [], "the stall to leave")


def test_held_mail_is_listed_once_until_it_is_released(fleet, me, alice, bob):
    me.guard_cap("bob", 0)
    alice.send("bob", "One"), alice.send("bob", "Two")
    fleet.advance(1)
    [need] = me.check().attention
    assert (need.kind, need.guard.held, need.advice) == ("held", 2, "roger guard release bob@app")
    assert {item.peer for item in alice.check().needs_me + me.check().needs_me} == {"roger@fleet"}
    me.guard_release("bob")
    assert kinds(me) == []


def test_a_dead_letter_leaves_when_it_is_retried_and_a_cancelled_one_can_be_dismissed(me, alice, bob):
    lost, task = dead_letter(alice, bob, "Lost").id, dead_letter(alice, bob, "Lost", task=True).id
    alice.cancel(task)
    assert {need.message_id: need.actions for need in me.check().attention} == {
        lost: ["retry", "dismiss"],
        task: ["dismiss"],
    }
    me.retry(lost)
    with refused("forbidden", "Only a person"):
        alice.dismiss([task])
    with refused("not_found", "roger check"):
        me.dismiss([task, lost])
    assert kinds(me) == ["dead_letter"]
    me.dismiss([task])
    assert kinds(me) == []


def test_a_job_is_listed_once_when_it_has_failed_and_not_when_it_only_changes_hands(fleet, me):
    team = Team(fleet)
    job = me.send("+work", "Port it").id
    for name in ("ann", "bob", "cat"):
        assert kinds(me) == []
        team.reaches(job, worker := team.worker(name))
        worker.leave()
        fleet.advance(21)
    tried = me.send("+work", "Try this").id
    team.reaches(tried, dan := team.worker("dan"))
    dan.reply(tried, "It cannot be done", move="fail")
    assert {(need.message_id, f"{need.who} {need.what}") for need in me.check().attention} == {
        (tried, "dan@app has failed at a job of +work@app"),
        (job, "cat@app lost the last attempt at a job of +work@app"),
    }
    assert kinds(me) == ["failed_job"] * 2
    assert len(me.dismiss(all=True).dismissed) == 2
    assert kinds(me) == []


def test_each_user_has_their_own_list(fleet, me):
    theirs = fleet.host("c", user="ada").agent("carol")
    theirs.activity("waiting")
    ada = fleet.host("c").client(Hello(person=True, workspace="app"))
    until(lambda: kinds(ada) == ["prompt"], "the prompt")
    assert kinds(me) == []


def test_a_change_is_announced_also_when_only_time_has_brought_it(fleet, me, alice, bob):
    alice.send("bob", "Port it", task=True)
    bob.leave()
    fleet.advance(18.5)

    async def announced():
        with fleet.coordinator.wakeups.watch(topics.ATTENTION) as watch:
            while await watch.next(TIMEOUT):
                if await asyncio.to_thread(kinds, me):
                    return True
        return False

    assert kinds(me) or fleet.run(announced())


@pytest.mark.extended
def test_from_the_command_line(fleet, bob):
    def roger(*words):
        return fleet.host("a").roger(*words, "--person")

    task = bob.send("@me", "Deploy?\x1b[2J", task=True).id
    notes = [bob.send("@me", f"Note {n}").id for n in range(5)]
    shown = roger("check").stdout
    assert f"{ids.short(task)}  bob@app waits for your answer" in shown
    assert "\x1b" not in shown and shown.count(ids.short(notes[0]) + "  ") == 1

    done = roger("file", notes[0], task, ids.short(notes[1]))
    assert (done.returncode, "is an open task" in done.stderr) == (1, True)
    assert roger("file", notes[2], "--all").returncode == roger("file").returncode != 0
    roger("inbox", "--json")
    roger("thread", notes[2])
    roger("dismiss", notes[3])
    assert [bob.status(note).state == "delivered" for note in notes] == [True, True, True, True, False]
    roger("inbox")
    assert {bob.status(message).state for message in (*notes, task)} == {"delivered"}
    assert roger("dismiss", "--all").stdout == "There was nothing to dismiss.\n"
