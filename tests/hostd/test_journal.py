"""What hosts send again when Postgres goes back to an older state."""

import json
import os

import pytest

from roger_contract import ids, limits
from roger_contract.errors import RogerError
from roger_contract.models.link import Batch, Outgoing, Position, Verdict, Verdicts
from roger_contract.models.sending import Send, Sent
from roger_contract.operations import SENDS
from roger_coordinator.mail import journals
from roger_coordinator.trust import hosts
from roger_hostd.outbound import attaching, recovery
from roger_hostd.storage import journal
from roger_ops import configs
from tests.rig.waiting import until
from tests.support.cases import on_one_fleet
from tests.support.proxy import Proxy

pytestmark = pytest.mark.extended


def await_replay(*agents):
    """Wait until these agents' hosts have noticed the restore, and have sent again all that it lost."""
    for agent in agents:
        parts = agent.host.parts
        until(lambda parts=parts: parts.batch_log.restore_count, "the restore to be noticed")
        until(lambda parts=parts, agent=agent: not parts.outbox.holds(agent.id), "the outbox to drain")


def files_of(agent):
    return sorted((agent.host.state_dir / journal.FOLDER).iterdir())


@pytest.mark.representative
def test_forgotten_mail_comes_once_in_order_and_with_the_same_envelopes(fleet, backup, alice, bob):
    restore = backup()
    sent = [alice.send("bob", "read", priority="now", data={"n": 1}, expires_in=500)]
    bob.take()
    sent += [alice.send("*", "on the host", priority="normal")]
    bob.expect()
    bob.host.stop()
    sent += [alice.send("bob", "on its way", key="k")]
    envelopes = [alice.read(one.id).envelope for one in sent]
    restore(lambda: sent.append(alice.send("bob", "queued")))
    sent.append(alice.send("bob", "new"))
    await_replay(alice)
    bob.host.start()
    assert [mail["id"] for mail in bob.take(4)] == [one.id for one in sent[1:]]
    assert [alice.read(one.id).envelope for one in sent[:3]] == envelopes
    assert [alice.sees(one.id, "delivered").deliveries[0].seq for one in sent] == [1, 2, 3, 4, 5]
    assert alice.send("bob", "on its way", key="k").id == sent[2].id


@pytest.mark.representative
def test_a_wait_outlasts_a_restore_that_forgot_its_message(backup, alice, bob, monkeypatch):
    restore = backup()
    sent = alice.send("bob", "x", task=True)
    monkeypatch.setattr(alice.host.parts.intake, "on_connect", [])  # so that the wait is the first to ask
    restore()
    assert alice.wait([sent.id], timeout=0.5).outcome == "timeout"
    alice.sees(sent.id, "received")


def test_a_daemon_that_was_off_during_the_restore_finds_out_and_a_second_restore_is_survived(backup, alice, bob):
    restore = backup()
    sent = []
    for n in range(2):
        sent.append(alice.send("bob", str(n)).id)
        alice.host.stop()
        restore()
        alice.host.start()
        await_replay(alice)
        assert [message.id for message in bob.mailbox()] == sent
    assert [mail["id"] for mail in bob.take(2)] == sent


@pytest.mark.policy(sends_per_minute=3)
@pytest.mark.representative
def test_it_goes_to_whom_it_went_whatever_the_limits_names_and_rooms_are_now(fleet, backup, alice, bob):
    fleet.host("c")
    restore = backup()
    carol = fleet.agent("carol", host="c", workspace="elsewhere")
    for agent in (alice, bob, carol):
        agent.room_join("new")
    bob.identity(alias="robert")
    sent = [alice.send("#new", "@robert and @carol, look"), alice.send("carol@elsewhere", "to the newcomer")]
    for n in range(6):
        fleet.advance(limits.MINUTE * (n % 2), sweep=False)
        sent.append(alice.send("robert", str(n)))
    before = [(alice.read(one.id).envelope, [d.to for d in alice.status(one.id).deliveries]) for one in sent]
    carol.host.stop()
    restore()
    await_replay(alice)
    assert [(alice.read(one.id).envelope, [d.to for d in alice.status(one.id).deliveries]) for one in sent] == before
    assert [s.standing for s in alice.board(all=True).sessions if s.address == carol.at] == ["awaited"]
    carol.host.start()
    assert [mail["id"] for mail in carol.take(2)] == [one.id for one in sent[:2]]
    assert (carol.whoami().alias, carol.whoami().workspace) == ("carol", "elsewhere")
    assert "forgotten your latest identity, room join" in until(lambda: bob.receive().notes, "a note")[0]


@pytest.mark.parametrize("late", [False, True])
def test_a_result_waits_for_its_task_but_not_for_ever(fleet, backup, alice, bob, late):
    restore = backup()
    task = alice.send("bob", "build it", task=True)
    bob.take()
    moves = [bob.reply(task.id[-8:], "on it", move="ack"), bob.reply(task.id, "built", move="result")]
    envelopes = [bob.read(move.id).envelope for move in moves]
    alice.host.stop()
    restore()
    until(
        lambda: "an earlier send" in ((bob.host.parts.batch_log.restore_count and bob.status(moves[0].id).why) or ""),
        "it to wait",
    )
    if late:
        fleet.advance(2 * limits.MINUTE)
        await_replay(bob)
    alice.host.start()
    await_replay(alice, bob)
    assert [bob.read(move.id).envelope for move in moves] == envelopes
    shown = ["ack", "result"] if late else ["result"]  # the end of a task withdraws its ack
    until(lambda: sorted(mail["move"] for mail in alice.expect()) == shown, "the moves")
    alice.take()
    assert alice.sees(task.id, "delivered").task.state == ("open" if late else "done")


def test_a_queued_reply_waits_for_the_forgotten_message_that_it_answers(fleet, backup, alice, bob):
    restore = backup()
    task, replies = alice.send("bob", "build it", task=True), []
    bob.take()
    alice.host.stop()
    restore(meanwhile=lambda: replies.append(bob.reply(task.id, "built", move="result")))
    until(lambda: "an earlier send" in (bob.status(replies[0].id).why or ""), "it to wait")
    fleet.advance(40)
    fleet.advance(limits.HOUR, coordinator_was_up=False)  # a jump of the clock does not use up its time
    assert fleet.transact(journals.replay_expected)
    alice.host.start()
    assert [mail["id"] for mail in alice.take()] == [replies[0].id]
    assert alice.status(task.id).task.state == "done"


@pytest.mark.parametrize("was_accepted", [False, True])
def test_a_result_waits_longer_for_a_host_that_is_still_sending_again(fleet, backup, bob, monkeypatch, was_accepted):
    monkeypatch.setattr(attaching, "_UPLOAD_SECONDS", 0.2)
    proxy = Proxy(fleet)
    alice = fleet.host("a", coordinatorUrl=proxy.url).agent("alice")
    restore = backup()
    (log := fleet.folder / "build.log").write_bytes(bytes(limits.MIB))
    task, replies = alice.send("bob", "build it", task=True, attach=[log]), []
    until(bob.take, "the task")
    proxy.stalls_files = True

    def answer():
        replies.append(bob.reply(task.id, "built", move="result"))

    if was_accepted:
        answer(), restore()
    else:
        restore(meanwhile=answer)
    until(lambda: proxy.stalled, "the task's file to stall")
    until(lambda: bob.host.parts.outbox.deferrals.why(bob.id, replies[0].id), "the result to wait")
    fleet.advance(5 * limits.MINUTE)
    until(lambda: bob.host.parts.outbox.deferrals.current(), "it to wait on")
    proxy.stalls_files = False
    await_replay(alice, bob)
    assert alice.status(task.id).task.state == "done"


def test_queued_mail_goes_though_its_senders_move_is_forgotten(fleet, backup, alice, bob):
    restore = backup()
    bob.leave()
    bob.host.beat()
    moved, sent = fleet.agent(host="a", session=bob.id), []
    restore(meanwhile=lambda: sent.append(moved.send("alice", "from here")))
    until(lambda: "an earlier send" in (alice.status(sent[0].id).why or ""), "it to wait")
    fleet.advance(2 * limits.MINUTE)
    assert [mail["id"] for mail in alice.take()] == [sent[0].id]


def test_a_batch_that_comes_late_does_not_hide_the_restore(fleet, backup, alice, bob):
    alice.send("bob", "remembered")
    restore = backup()
    sent = alice.send("bob", "forgotten")
    alice.host.stop()
    restore()
    alice.host.http().post("sends", json={"items": [], "after": {"fleet": "", "number": 0}}).raise_for_status()
    alice.host.start()
    await_replay(alice)
    assert bob.mailbox()[-1].id == sent.id


def test_what_is_sent_again_stays_ahead_when_the_outbox_is_rebuilt():
    newer, older = (Outgoing(session="s", send=Send("bob", "hi", id=ids.mint())) for _ in range(2))
    plan = recovery.unsent([journal.Entry(at=1, queued=[newer]), journal.Entry(at=2, resent=[older])])
    assert [row.item for row in plan.rows.values()] == [older, newer]


@pytest.mark.representative
def test_what_was_cancelled_or_refused_stays_so(fleet, backup, alice, bob):
    bob.host.stop()
    older = alice.send("bob", "older than the backup")
    restore = backup()
    newer = alice.send("bob", "newer", task=True)
    alice.cancel(older.id), alice.cancel(newer.id)
    fleet.stop_coordinator()
    typo = alice.send("bobb", "typo")
    fleet.start_coordinator()
    fleet.advance(5 * limits.MINUTE)  # until then, the stopped host might have such a session
    alice.sees(typo.id, "refused")
    restore()
    await_replay(alice)
    alice.sees(older.id, "cancelled")
    assert (alice.status(newer.id).state, alice.status(newer.id).task.state) == ("cancelled", "cancelled")
    assert alice.status(typo.id).reason.startswith("unknown_recipient")
    bob.host.start()
    assert bob.receive().offers == []


def test_a_repeated_move_does_not_become_a_message(backup, alice, bob):
    task = alice.send("bob", "build it", task=True)
    restore = backup()
    result = bob.reply(task.id, "built", move="result")
    assert bob.reply(task.id, "built", move="result").id == result.id
    restore()
    await_replay(bob)
    assert [message.id for message in alice.mailbox() if message.id != task.id] == [result.id]


@pytest.mark.policy(undelivered_quiet=1)
def test_a_broadcast_that_reached_nobody_does_not_swallow_its_second_try(fleet, backup, alice, bob):
    restore = backup()
    bob.host.stop()
    first = alice.send("bob", "fills its inbox", priority="quiet")
    assert alice.send("*", "news", key="k").state == "refused"
    alice.cancel(first.id)
    second = alice.send("*", "news", key="k")
    restore()
    await_replay(alice)
    assert [[d.to for d in alice.status(one.id).deliveries] for one in (first, second)] == [[bob.at]] * 2


def test_a_refusal_does_not_swallow_the_message_whose_id_it_had(fleet, backup, alice, bob):
    restore = backup()
    sent = alice.send("bob", "x")
    fleet.stop_coordinator()
    alice.send("bob", "other words", id=sent.id)
    fleet.start_coordinator()
    assert "was refused" in alice.take()[0]["body"]
    restore()
    await_replay(alice)
    assert [message.id for message in bob.mailbox()] == [sent.id]


def test_what_is_sent_again_as_cancelled_wakes_nobody(backup, alice, bob):
    restore, arrived = backup(), []
    alice.cancel(alice.send("bob", "never mind").id)
    alice.host.stop()
    restore()
    until(lambda: bob.host.parts.link.online, "the stream")
    last = bob.send("bob", "opens the way")
    bob.sees(last.id, "received")
    bob.host.parts.intake.on_mail.append(arrived.extend)
    alice.host.start()
    await_replay(alice)
    last = alice.send("bob", "later")
    alice.sees(last.id, "received")
    assert [delivery.id for delivery in arrived] == [last.id]


@pytest.mark.parametrize("clears", [1, 2])
def test_a_forgotten_clear_is_made_again_and_shows_nothing_twice(fleet, backup, alice, bob, clears):
    restore, heir = backup(), bob
    task = alice.send("bob", "read before the clear", task=True)
    bob.take()
    for _ in range(clears):
        heir = fleet.agent(host="b", succeeds=heir.id)
    until(lambda: list(bob.host.parts.journal.entries())[-1].batch, "a batch to stand for it")
    restore()
    await_replay(alice, heir)
    alice.sees(task.id, "delivered")
    meanwhile = alice.send("bob", "before the heir has its name back")
    fleet.advance(2 * limits.MINUTE)
    assert (heir.whoami().alias, alice.status(task.id).task.owner) == ("bob", heir.at)
    later = alice.send("bob", "later")
    alice.sees(later.id, "received")
    assert [mail["id"] for mail in heir.take() if mail.get("type") != "notice"] == [meanwhile.id, later.id]


def test_a_clear_just_after_a_restore_passes_on_what_the_last_had_yet_to_get_back(fleet, backup, alice, bob):
    restore = backup()
    task = alice.send("bob", "owed", task=True)
    bob.take()
    first = fleet.agent(host="b", succeeds=bob.id)
    until(lambda: list(bob.host.parts.journal.entries())[-1].batch, "a batch to stand for it")
    restore()
    await_replay(alice, first)
    alice.sees(task.id, "delivered")
    second = fleet.agent(host="b", succeeds=first.id)
    second.receive()  # its briefing, which is too early
    meanwhile = alice.send("bob", "meanwhile")
    fleet.advance(2 * limits.MINUTE)
    assert (second.whoami().alias, alice.status(task.id).task.owner) == ("bob", second.at)
    alice.sees(meanwhile.id, "received")
    mail = second.receive()
    assert (meanwhile.id in mail.text, f"you owe: {ids.short(task.id)}" in mail.text) == (True, True)


def test_forgotten_restarts_are_made_again(fleet, backup, alice, bob):
    restore, holder, tasks = backup(), bob, []
    for host in "ab":
        tasks.append(alice.send("bob", "owed", task=True).id)
        holder.take()
        holder.leave()
        holder = fleet.agent("bob", host=host)
    holder.reply(tasks[0], "done", move="result")
    restore()
    await_replay(alice, holder)
    until(lambda: all(alice.status(task).deliveries[0].state == "delivered" for task in tasks), "the evidence")
    fleet.advance(2 * limits.MINUTE)
    assert holder.whoami().alias == "bob"
    assert alice.sees(tasks[0], "delivered").task.state == "done"
    assert alice.status(tasks[1]).task.owner == holder.at
    assert f"you owe: {ids.short(tasks[1])}" in holder.receive().text


@pytest.mark.parametrize("is_back", [False, True])
def test_a_forgotten_exit_is_reported_again_unless_the_session_is_back(fleet, backup, alice, bob, is_back):
    def has_exited():
        return fleet.sql("SELECT exited FROM presence WHERE session = $1", bob.id)[0]["exited"]

    restore, journal = backup(), bob.host.parts.journal
    before = journal.position()
    bob.leave()
    until(lambda: has_exited() and journal.position() != before, "the exit to be journalled")
    if is_back:
        fleet.agent(host="b", session=bob.id)
    restore()
    await_replay(bob)
    bob.host.beat()
    assert has_exited() != is_back


def test_a_restart_amid_a_replay_keeps_the_order_though_positions_are_used_again(fleet, backup, alice, bob):
    host, link = alice.host, alice.host.parts.link
    fleet.sql("UPDATE journals SET earlier = position || earlier, position = position + 1e12")  # a clock was ahead
    fleet.run(host.parts.batch_log.checkpoint())
    bob.host.stop()
    restore, call, reused = backup(), link.call, []
    sent = [alice.send("bob", "first").id]
    position = host.parts.journal.position()
    sent += [alice.send("bob", body).id for body in ("second", "third")]

    async def lose_answers_to_batches(operation, *arguments):
        """Empty batches are repeated then, until one has the position that the first message had."""
        if operation is not SENDS:
            return await call(operation, *arguments)
        if not reused and (await call(operation, *arguments)).position == position:
            reused.append(position)
        raise RogerError("unavailable", "The answer was lost.")

    restore(lambda: setattr(link, "call", lose_answers_to_batches))
    until(lambda: reused, "the position to be used again")
    host.stop()
    host.start()
    bob.host.start()
    assert [mail["id"] for mail in bob.take(3)] == sent


def test_a_journal_does_not_age_while_the_coordinator_may_have_been_restored(fleet, backup, alice, bob):
    restore = backup()
    sent = alice.send("bob", "x")
    parts = alice.host.parts

    def wait_for_weeks():
        fleet.offset += 15 * limits.DAY
        for _ in range(2):  # the first closes the file
            fleet.run(parts.journal.tidy(by_age=parts.drainer.is_in_step()))

    restore(wait_for_weeks)
    await_replay(alice)
    assert [mail.id for mail in bob.mailbox()] == [sent.id]
    until(parts.drainer.is_in_step, "the journal to be free to age")


def test_evidence_that_was_reported_after_the_backup_is_reported_again(backup, alice, bob):
    sent = alice.send("bob", "x")
    alice.sees(sent.id, "received")
    restore = backup()
    bob.take()
    restore()
    alice.sees(sent.id, "delivered")
    assert bob.receive().offers == []


def test_mail_for_a_host_that_is_forgotten_too_waits_until_it_is_added_again(fleet, backup, alice):
    restore = backup()
    newcomer = fleet.agent("newcomer", host="new")
    newcomer.host.stop()
    sent = alice.send("newcomer", "x")
    restore()
    await_replay(alice)
    assert alice.status(sent.id).state == "accepted"
    credential = fleet.transact(lambda tx: hosts.add(tx, "new"))
    configs.write(str(newcomer.host.config), configs.read(str(newcomer.host.config)) | {"credential": credential})
    newcomer.host.start()
    assert [mail["id"] for mail in newcomer.take()] == [sent.id]


def test_what_cannot_be_sent_again_is_refused_aloud_and_holds_up_nothing(fleet, backup, alice, bob):
    restore = backup()
    lost, kept = alice.send("bob", "x"), alice.send("bob", "y")
    alice.host.stop()
    restore()
    bob.host.http(bob.id).post("/send", json={"to": "bob", "body": "takes its ID", "id": lost.id}).raise_for_status()
    alice.host.start()
    assert "was lost in a restore" in alice.take()[0]["body"]
    assert kept.id in [message.id for message in bob.mailbox()]


@pytest.mark.parametrize("harm", ["dropped", "garbled"])
def test_a_journal_that_falls_short_says_so_and_later_mail_still_goes(fleet, backup, alice, bob, harm, monkeypatch):
    monkeypatch.setattr(journal, "_FILE_BYTES", 1)
    restore = backup()
    bob.host.stop()
    alice.send("bob", "unlucky")
    kept = alice.send("bob", "kept")
    [file] = [file for file in files_of(alice) if b"unlucky" in file.read_bytes()]
    file.unlink() if harm == "dropped" else file.write_bytes(file.read_bytes().replace(b"unlucky", b"unlucki"))
    restore()
    await_replay(alice)
    assert "may be lost" in alice.receive().text
    bob.host.start()
    assert [mail["id"] for mail in bob.take()] == [kept.id]


def test_mail_that_no_daemon_sent_is_lost_aloud_and_holds_up_nothing(backup, alice, bob, caplog):
    restore = backup()
    bob.host.stop()
    alice.host.http(alice.id).post("/send", json={"to": "bob", "body": "by curl"}).raise_for_status()
    later = alice.send("bob", "by the daemon")
    restore()
    await_replay(alice)
    assert [message.id for message in alice.log().messages] == [later.id]
    assert "the database has lost commits" in caplog.text


def test_a_journal_is_never_sent_to_another_fleet(fleet, alice, bob):
    alice.send("bob", "for this fleet")
    fleet.sql("UPDATE coordinator SET fleet = 'another'"), fleet.sql("DELETE FROM journals")
    assert (alice.send("bob", "next").state, alice.host.parts.batch_log.restore_count) == ("accepted", 0)


def test_a_journal_that_cannot_be_written_stops_no_send_and_catches_up(fleet, backup, alice, bob, caplog):
    restore = backup()
    alice.host.stop()
    (folder := alice.host.state_dir / journal.FOLDER).rename(folder.with_name("aside"))
    folder.touch()
    alice.host.start()
    sent = [alice.send("bob", body) for body in "12"]
    assert [(one.state, one.cautions[0].code) for one in sent] == [("accepted", "unjournalled")] * 2
    assert caplog.text.count("cannot write the journal") == 1
    folder.unlink()
    until(lambda: not alice.host.parts.journal.is_behind, "the journal to catch up")
    restore()
    await_replay(alice)
    assert [mail.id for mail in bob.mailbox()] == [one.id for one in sent]


def test_the_journal_names_only_the_fields_that_a_send_used(fleet, alice, bob):
    """An older release must be able to read it after a rollback."""
    accepted = alice.send("bob", "accepted")
    fleet.stop_coordinator()
    queued = alice.send("bob", "queued")
    lines = b"".join(path.read_bytes() for path in sorted(alice.host.state_dir.glob("journal/*"))).split(b"\n")
    entries = [json.loads(line.partition(b" ")[2]) for line in lines if line]
    [batch] = [entry["batch"] for entry in entries if entry.get("batch", {}).get("items")]
    [waiting] = [entry["queued"] for entry in entries if "queued" in entry]
    assert batch.keys() == {"items", "after"}
    assert batch["items"] + waiting == [
        {"session": alice.id, "send": {"id": sent.id, "to": "bob", "body": sent.state}} for sent in (accepted, queued)
    ]


def test_the_journal_keeps_to_its_size_and_its_age(fleet, alice, bob, monkeypatch):
    monkeypatch.setattr(journal, "_FILE_BYTES", 1000)
    monkeypatch.setattr(limits, "JOURNAL_BYTES", 5000)
    for n in range(20):
        alice.send("bob", f"{n}." * 300)
    fleet.run(alice.host.parts.journal.tidy())
    assert 2000 < sum(map(os.path.getsize, files_of(alice))) <= 5000
    assert b"19.19." in files_of(alice)[-1].read_bytes()
    fleet.offset += 8 * limits.DAY
    fleet.run(alice.host.parts.journal.tidy())
    assert files_of(alice) == []


@on_one_fleet(["stub"], [(" ",), ("x",), ("1.000000,,,,, a,b,loud,",), ("1.000000,,,,, a,b,now, a,b,now,",)])
def test_a_stub_that_no_verdict_gave_is_refused(alice, bob, stub):
    item = {"session": alice.id, "stub": stub, "send": {"to": "bob", "body": "x"}}
    [verdict] = json.loads(alice.host.http().post("/sends", json={"items": [item]}).text)["verdicts"]
    assert (verdict["error"]["code"], bob.mailbox()) == ("validation_failed", [])


def test_a_second_restore_passes_over_batches_whose_numbers_were_used_again():
    def entry(after, number, body):
        item = Outgoing(session="alice", send=Send("bob", body, id=(name := ids.mint())))
        verdict = Verdict(sent=Sent(id=name, state="accepted"), stub="stub")
        batch = Batch([item], after=Position("fleet", after))
        return journal.Entry(at=0, batch=batch, answer=Verdicts(verdicts=[verdict], position=Position("fleet", number)))

    before_the_first = [entry(0, 1, "kept"), entry(1, 2, "queued again"), entry(2, 3, "queued again")]
    entries = [*before_the_first, entry(1, 2, "kept"), entry(2, 3, "lost")]
    plan = recovery.forgotten(entries, known=Position("fleet", 2), latest=Position("fleet", 3), now=0)
    assert ([row.item.send.body for row in plan.rows.values()], plan.has_gap) == (["lost"], False)
