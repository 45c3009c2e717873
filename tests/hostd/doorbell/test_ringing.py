"""What rings, how often, and what a ring counts for."""

from roger_contract import ids
from roger_contract.wake_line import WAKE_LINE
from roger_hostd.doorbell import ringer, ringing
from roger_hostd.doorbell.tmux import Tmux
from tests.hostd.doorbell.desk import await_outcome, line_for, outcome
from tests.rig.waiting import until


def test_mail_rings_one_fixed_line_and_only_reading_or_filing_delivers(alice, desk):
    for finish in ("read", "file"):
        sent = alice.send(desk.address, "the body", subject="/a/path")
        await_outcome(alice, sent, "submitted", desk.pane.screen)
        until(lambda sent=sent: desk.heard()[-1:] == [line_for(sent)], "the line")
        assert alice.status(sent.id).state == "received"
        assert [item["shortId"] for item in desk.roger("check")["needsMe"]] == [token := ids.short(sent.id)]
        assert desk.roger(finish, token)["id"] == sent.id
        assert alice.sees(sent.id, "delivered").evidence == "token"
    assert desk.roger("doorbell", "--status")["lastOutcome"] == "submitted"


def test_quiet_mail_never_rings_and_a_nudge_does_even_for_a_task_that_was_read(alice, desk):
    quiet = alice.send(desk.address, "no hurry", priority="quiet")
    task = alice.send(desk.address, "do it", task=True)
    assert desk.heard(1) == [line_for(task, "task")]
    desk.client.read(task.id)
    alice.nudge(task.id)
    assert desk.heard(2)[1:] == [line_for(task, "nudge")]
    desk.await_rest()
    assert len(desk.heard()) == 2 and outcome(alice, quiet) is None


def test_mail_that_waits_together_rings_once_and_withdrawn_mail_not_at_all(alice, desk):
    desk.host.stop()
    withdrawn, *waiting = (alice.send(desk.address, f"number {number}") for number in range(4))
    alice.cancel(withdrawn.id)
    desk.host.start()
    for sent in waiting:
        await_outcome(alice, sent, "submitted")
    desk.await_rest()
    assert desk.heard(1) == [line_for(waiting[0])]


def test_after_an_unanswered_ring_more_mail_waits_for_a_sign_of_life_unless_it_is_urgent(alice, desk, monkeypatch):
    monkeypatch.setattr(ringer, "GRACE_SECONDS", 1000)
    await_outcome(alice, first := alice.send(desk.address, "one"), "submitted")
    alice.sees(alice.send(desk.address, "two").id, "received")
    await_outcome(alice, urgent := alice.send(desk.address, "three", priority="now"), "submitted")
    alice.sees((last := alice.send(desk.address, "four")).id, "received")
    desk.client.check()
    assert desk.heard(3) == [line_for(first), line_for(urgent), line_for(last)]


def test_a_daemon_restart_rings_for_what_was_never_rung_and_nothing_else(alice, desk):
    await_outcome(alice, first := alice.send(desk.address, "one"), "submitted")
    desk.host.stop()
    desk.host.start()
    desk.await_rest()
    desk.draft("a draft")
    await_outcome(alice, second := alice.send(desk.address, "two"), "no_live_surface")
    desk.host.stop()
    desk.pane.press("C-u")
    desk.host.start()
    await_outcome(alice, second, "submitted")
    assert desk.heard(2) == [line_for(first), line_for(second)]


def test_of_two_outcomes_that_are_reported_together_the_later_stands(fleet, alice, desk):
    desk.client.activity("working")
    alice.sees((sent := alice.send(desk.address, "hello")).id, "received")
    fleet.stop_coordinator()
    desk.client.activity("waiting")
    desk.await_obstacle("waiting for a person")
    desk.client.activity("idle")
    desk.await_rest()
    fleet.start_coordinator()
    await_outcome(alice, sent, "submitted")


def record_looks(monkeypatch):
    """Return the list of what was due, each time that the ringer looked."""
    looks = []
    monkeypatch.setattr(ringer, "_due", lambda *arguments, due=ringer._due: looks.append(due(*arguments)) or looks[-1])
    return looks


def test_a_session_that_says_it_is_working_or_waiting_is_not_interrupted(alice, desk, monkeypatch):
    desk.client.activity("waiting")
    urgent = alice.send(desk.address, "stop", priority="now")
    desk.await_obstacle("waiting for a person")
    desk.client.activity("working")
    looks = record_looks(monkeypatch)
    until(lambda: len(looks) > 1, "a second look")
    desk.client.read(urgent.id)
    alice.sees((read_meanwhile := alice.send(desk.address, "one")).id, "received")
    alice.sees((later := alice.send(desk.address, "two")).id, "received")
    desk.client.read(read_meanwhile.id)
    desk.client.activity("idle")
    assert desk.heard(1) == [line_for(later)]


def test_a_question_that_comes_up_during_a_ring_gets_no_enter(alice, desk, monkeypatch):
    async def paste_and_ask(terminal, text, paste=Tmux.paste):
        await paste(terminal, text)
        desk.host.parts.roster.sessions[desk.session].profile.activity = "waiting"

    monkeypatch.setattr(Tmux, "paste", paste_and_ask)
    monkeypatch.setattr(ringing, "ECHO_SECONDS", (0.2,))
    await_outcome(alice, alice.send(desk.address, "hello"), "pasted_not_submitted")
    assert desk.heard() == []


def test_after_a_restart_a_hooked_session_first_gets_to_say_what_it_is_doing(alice, desk, monkeypatch):
    monkeypatch.setattr(ringer, "RECONNECT_SECONDS", 1000)
    desk.register("--hooked").client.activity("idle")
    desk.host.stop()
    alice.send(desk.address, "hello")
    looks = record_looks(monkeypatch)
    desk.host.start()
    until(lambda: sum(bool(look.marks) for look in looks) > 1, "a second look")
    assert desk.pane.screen().endswith(">") and desk.heard() == []
    desk.host.client(desk.session).activity("idle")
    assert desk.heard(1) == [WAKE_LINE]


def test_a_session_with_a_transcript_is_rung_but_still_needs_evidence(alice, shell):
    desk = shell.start().register("--session", "with-one", "--transcript", "transcript.jsonl")
    await_outcome(alice, sent := alice.send(desk.address, "hello"), "submitted")
    assert desk.roger("read", ids.short(sent.id))["id"] == sent.id
    assert (desk.client.verify().count, alice.status(sent.id).state) == (1, "received")


def test_a_hooked_doorbell_rings_when_it_is_asked_but_not_twice_and_never_during_a_turn(alice, desk, monkeypatch):
    monkeypatch.setattr(ringer, "HEARING_SECONDS", 1000)
    desk.register("--hooked")
    desk.await_rest()
    for _ in range(2):
        desk.client.doorbell(ring=True)
        desk.await_rest()
    assert desk.heard(1) == [WAKE_LINE]

    session = desk.host.parts.roster.sessions[desk.session]
    session.profile.activity = "working"
    looks = record_looks(monkeypatch)
    sent = alice.send(desk.address, "pressing", priority="now")
    until(lambda: sum(look.urgent for look in looks) > 1, "a second look")
    assert outcome(alice, sent) is None
    session.profile.activity = "idle"
    assert desk.heard(2) == [WAKE_LINE] * 2
