"""What rings, how often, and what a ring counts for."""

from roger_contract import ids
from roger_contract.wake_line import WAKE_LINE
from roger_hostd.doorbell import ringer, ringing
from roger_hostd.doorbell.tmux import Tmux
from tests.hostd.doorbell.terminal_agent import await_outcome, line_for, outcome
from tests.rig.waiting import until


def test_mail_rings_one_fixed_line_and_only_reading_or_filing_delivers(alice, agent):
    for finish in ("read", "file"):
        sent = alice.send(agent.address, "the body", subject="/a/path")
        await_outcome(alice, sent, "submitted", agent.pane.screen)
        until(lambda sent=sent: agent.heard()[-1:] == [line_for(sent)], "the line")
        assert alice.status(sent.id).state == "received"
        assert [item["shortId"] for item in agent.roger("check")["needsMe"]] == [token := ids.short(sent.id)]
        assert agent.roger(finish, token)["id"] == sent.id
        assert alice.sees(sent.id, "delivered").evidence == "token"
    assert agent.roger("doorbell", "--status")["lastOutcome"] == "submitted"


def test_quiet_mail_never_rings_and_a_nudge_does_even_for_a_task_that_was_read(alice, agent):
    quiet = alice.send(agent.address, "no hurry", priority="quiet")
    task = alice.send(agent.address, "do it", task=True)
    assert agent.heard(1) == [line_for(task, "task")]
    agent.client.read(task.id)
    alice.nudge(task.id)
    assert agent.heard(2)[1:] == [line_for(task, "nudge")]
    agent.await_doorbell_idle()
    assert len(agent.heard()) == 2 and outcome(alice, quiet) is None


def test_mail_that_waits_together_rings_once_and_withdrawn_mail_not_at_all(alice, agent):
    agent.host.stop()
    withdrawn, *waiting = (alice.send(agent.address, f"number {number}") for number in range(4))
    alice.cancel(withdrawn.id)
    agent.host.start()
    for sent in waiting:
        await_outcome(alice, sent, "submitted")
    agent.await_doorbell_idle()
    assert agent.heard(1) == [line_for(waiting[0])]


def test_after_an_unanswered_ring_more_mail_waits_for_a_sign_of_life_unless_it_is_urgent(alice, agent, monkeypatch):
    monkeypatch.setattr(ringer, "GRACE_SECONDS", 1000)
    await_outcome(alice, first := alice.send(agent.address, "one"), "submitted")
    alice.sees(alice.send(agent.address, "two").id, "received")
    await_outcome(alice, urgent := alice.send(agent.address, "three", priority="now"), "submitted")
    alice.sees((last := alice.send(agent.address, "four")).id, "received")
    agent.client.check()
    assert agent.heard(3) == [line_for(first), line_for(urgent), line_for(last)]


def test_a_daemon_restart_rings_for_what_was_never_rung_and_nothing_else(alice, agent):
    await_outcome(alice, first := alice.send(agent.address, "one"), "submitted")
    agent.host.stop()
    agent.host.start()
    agent.await_doorbell_idle()
    agent.draft("a draft")
    await_outcome(alice, second := alice.send(agent.address, "two"), "no_live_surface")
    agent.host.stop()
    agent.pane.press("C-u")
    agent.host.start()
    await_outcome(alice, second, "submitted")
    assert agent.heard(2) == [line_for(first), line_for(second)]


def test_of_two_outcomes_that_are_reported_together_the_later_stands(fleet, alice, agent):
    agent.client.activity("working")
    alice.sees((sent := alice.send(agent.address, "hello")).id, "received")
    fleet.stop_coordinator()
    agent.client.activity("waiting")
    agent.await_obstacle("waiting for a person")
    agent.client.activity("idle")
    agent.await_doorbell_idle()
    fleet.start_coordinator()
    await_outcome(alice, sent, "submitted")


def record_looks(monkeypatch):
    """Return the list of what was due, each time that the ringer looked."""
    looks = []
    monkeypatch.setattr(ringer, "_due", lambda *arguments, due=ringer._due: looks.append(due(*arguments)) or looks[-1])
    return looks


def test_a_session_that_says_it_is_working_or_waiting_is_not_interrupted(alice, agent, monkeypatch):
    agent.client.activity("waiting")
    urgent = alice.send(agent.address, "stop", priority="now")
    agent.await_obstacle("waiting for a person")
    agent.client.activity("working")
    looks = record_looks(monkeypatch)
    until(lambda: len(looks) > 1, "a second look")
    agent.client.read(urgent.id)
    alice.sees((read_meanwhile := alice.send(agent.address, "one")).id, "received")
    alice.sees((later := alice.send(agent.address, "two")).id, "received")
    agent.client.read(read_meanwhile.id)
    agent.client.activity("idle")
    assert agent.heard(1) == [line_for(later)]


def test_a_question_that_comes_up_during_a_ring_gets_no_enter(alice, agent, monkeypatch):
    async def paste_and_ask(terminal, text, paste=Tmux.paste):
        await paste(terminal, text)
        agent.host.parts.roster.sessions[agent.session].profile.activity = "waiting"

    monkeypatch.setattr(Tmux, "paste", paste_and_ask)
    monkeypatch.setattr(ringing, "ECHO_SECONDS", (0.2,))
    await_outcome(alice, alice.send(agent.address, "hello"), "pasted_not_submitted")
    assert agent.heard() == []


def test_after_a_restart_a_hooked_session_first_gets_to_say_what_it_is_doing(alice, agent, monkeypatch):
    monkeypatch.setattr(ringer, "RECONNECT_SECONDS", 1000)
    agent.register("--hooked").client.activity("idle")
    agent.host.stop()
    alice.send(agent.address, "hello")
    looks = record_looks(monkeypatch)
    agent.host.start()
    until(lambda: sum(bool(look.marks) for look in looks) > 1, "a second look")
    assert agent.pane.screen().endswith(">") and agent.heard() == []
    agent.host.client(agent.session).activity("idle")
    assert agent.heard(1) == [WAKE_LINE]


def test_a_session_with_a_transcript_is_rung_but_still_needs_evidence(alice, shell):
    agent = shell.start().register("--session", "with-one", "--transcript", "transcript.jsonl")
    await_outcome(alice, sent := alice.send(agent.address, "hello"), "submitted")
    assert agent.roger("read", ids.short(sent.id))["id"] == sent.id
    assert (agent.client.verify().count, alice.status(sent.id).state) == (1, "received")


def test_a_hooked_doorbell_rings_when_it_is_asked_but_not_twice_and_never_during_a_turn(alice, agent, monkeypatch):
    monkeypatch.setattr(ringer, "HEARING_SECONDS", 1000)
    agent.register("--hooked")
    agent.await_doorbell_idle()
    for _ in range(2):
        agent.client.doorbell(ring=True)
        agent.await_doorbell_idle()
    assert agent.heard(1) == [WAKE_LINE]

    session = agent.host.parts.roster.sessions[agent.session]
    session.profile.activity = "working"
    looks = record_looks(monkeypatch)
    sent = alice.send(agent.address, "pressing", priority="now")
    until(lambda: sum(look.urgent for look in looks) > 1, "a second look")
    assert outcome(alice, sent) is None
    session.profile.activity = "idle"
    assert agent.heard(2) == [WAKE_LINE] * 2
