"""A job outlives its owner: it returns to its queue, with its progress, and has one owner and one ending."""

import subprocess

import pytest

from roger_contract.errors import RogerError
from roger_contract.limits import DAY, HOUR, MINUTE
from tests.coordinator.mail import notices
from tests.rig.waiting import until

pytestmark = pytest.mark.extended


def started(team, worker, **options):
    job = team.job(**options)
    team.reaches(job, worker)
    worker.take()
    return job


@pytest.mark.representative
def test_a_declined_job_goes_to_another_and_its_sender_hears_once_all_have(team):
    ann, bob = team.worker("ann"), team.worker("bob")
    job = started(team, ann, claims=["db"])
    ann.reply(job, "I have no database", move="nack")
    assert bob.take()[0]["handover"]["earlier"] == [{"by": "ann@app", "said": "I have no database"}]
    assert (team.lead.wait([job], timeout=0).outcome, team.holders()) == ("timeout", {"db": "bob"})
    bob.reply(job, "Nor have I", move="nack")
    waited = team.lead.wait([job], timeout=20)
    assert (waited.outcome, waited.interruption.data["notice"]) == ("interrupted", "job_declined")
    assert "2 declined it" in team.why(job)
    team.reaches(team.job(), ann)  # it holds up no other
    team.reaches(job, team.worker("cat"))
    assert notices(team.lead) == ["job_declined"]


@pytest.mark.representative
def test_claims_pass_on_only_once_the_former_owner_has_been_told_to_stop(team):
    ann, bob = team.worker("ann"), team.worker("bob")
    job = started(team, ann, claims=["path:src/**"])
    ann.reply(job, "Half done,\non the branch ann", move="progress"), ann.queue_leave("work")
    assert "ann@app holds until it has been told to stop" in team.why(job)
    [stop] = ann.take()
    assert (stop["priority"], stop["data"]) == ("now", {"notice": "task_withdrawn", "ids": [job]})
    handover = bob.take()[0]["handover"]
    assert (handover["earlier"][0]["said"], "attempt" in handover) == ("Half done,\non the branch ann", False)

    late = ann.reply(job, "Done after all", move="result")
    assert ([c.code for c in late.cautions], team.task(job).owner) == (["not_owner"], bob.at)
    kept = team.lead.read(late.id)
    assert (kept.priority, kept.move, kept.thread) == ("quiet", None, job)
    with pytest.raises(RogerError, match="no longer yours"):
        ann.reply(job, move="ack")
    bob.reply(job, "Done", move="result")
    assert team.lead.wait([job]).messages[0].answer.body == "Done"


@pytest.mark.parametrize("how", ["reassign", "cancel"])
def test_an_owner_that_was_only_just_offered_its_job_keeps_the_claims_until_it_is_told_to_stop(fleet, team, how):
    ann, bob = team.worker("ann"), team.worker("bob")
    job, later = team.job(claims=["db"]), team.job(claims=["db"])
    ann.expect()
    shown = ann.receive().text
    team.lead.reassign(job, "bob") if how == "reassign" else team.lead.cancel(job)
    team.settle()
    assert team.holders() == {"db": "ann"}
    ann.save(shown), ann.activity("working"), ann.host.beat(), ann.verify()
    until(lambda: fleet.sql("SELECT FROM deliveries WHERE state = 'delivered'"), "the late evidence")
    assert [stop["priority"] for stop in ann.take()] == ["now"]
    team.reaches(job if how == "reassign" else later, bob)


def test_claims_pass_on_after_ten_minutes_if_the_former_owner_reads_nothing(fleet, team):
    ann, bob = team.worker("ann"), team.worker("bob")
    job = started(team, ann, claims=["db"])
    team.lead.reassign(job, "bob")
    fleet.advance(9 * MINUTE)
    assert team.task(job).state == "waiting"
    fleet.advance(MINUTE + 1)
    team.reaches(job, bob)


@pytest.mark.representative
def test_each_death_uses_an_attempt_and_the_third_fails_the_job(fleet, team):
    job = team.job(claims=["db"])
    dependent = team.job(after=[job])
    for attempt in (None, 2, 3):
        with subprocess.Popen(["sleep", "600"]) as process:
            worker = team.worker(f"w{attempt}", pid=process.pid)
            assert worker.take()[0].get("handover", {}).get("attempt") == attempt
            process.kill()
        fleet.advance(15)
        assert team.task(job).owner == worker.at
        assert team.lead.wait([job], timeout=0).outcome == "timeout"
        fleet.advance(6)
    status = team.lead.status(job)
    assert (status.task.state, "3 attempts" in status.reason, team.holders()) == ("failed", True, {})
    assert (team.task(dependent).state, team.lead.wait([job]).succeeded) == ("cancelled", False)
    assert notices(team.lead) == ["job_failed", "dependency_failed"]


@pytest.mark.parametrize("away", [5, 25])
def test_a_restarted_worker_goes_on_with_its_job(fleet, team, away):
    with subprocess.Popen(["sleep", "600"]) as process:
        ann = team.worker("ann", pid=process.pid)
        first = started(team, ann)
        job = team.job(after=[first])
        ann.reply(first, "Parser moved", move="result"), ann.take()
        process.kill()
    fleet.advance(away)
    heir = fleet.agent("ann", host="b", activity="idle")
    team.reaches(job, heir)
    assert heir.read(job).handover.after[0].result == "Parser moved"
    unread = [message.id for message in heir.inbox(pending=True).messages]
    assert unread == ([] if away == 5 else [job])
    text = until(lambda: heir.receive().text, "its briefing")
    assert "Your queues: +work@app" in text and "handover" in text


def test_the_timers_notice_a_death_by_themselves(fleet, team):
    ann, bob = team.worker("ann"), team.worker("bob")
    job = started(team, ann)
    ann.leave(), fleet.advance(19, sweep=False)
    team.lead.claim("anything")  # which has them look at the clock that has jumped
    team.reaches(job, bob)


def test_a_job_returns_at_once_from_a_session_that_ends(team):
    ann, bob = team.worker("ann", ephemeral=True), team.worker("bob")
    job = team.job(claims=["db"])
    team.reaches(job, ann)
    direct = team.job(to="ann", after=[job])
    ann.exit()
    team.reaches(job, bob)
    assert (team.task(direct).state, notices(team.lead)) == ("cancelled", ["task_abandoned"])
    assert team.lead.status(job).state in ("accepted", "received")


def test_a_wait_for_the_last_task_hears_what_holds_up_the_first(fleet, team, bob):
    first = team.job(to="bob", task=True)
    last = team.job(after=[team.job(after=[first])])
    question = bob.reply(first, "Which table?")
    assert team.lead.wait([last], timeout=20).question.id == question.id
    unrelated = team.job()
    bob.leave(), fleet.advance(21)
    waited = team.lead.wait([last], timeout=20)
    assert (waited.outcome, first[-8:] in waited.messages[0].why) == ("owner_gone", True)
    assert team.lead.wait([unrelated], timeout=0).outcome == "timeout"


def test_fail_is_final(team):
    ann, _ = team.worker("ann"), team.worker("bob")
    job = started(team, ann)
    ann.reply(job, "It cannot be done", move="fail")
    assert team.task(job).state == "failed"


def test_a_host_that_is_cut_off_stops_its_jobs_edits_before_the_job_goes_to_another(fleet, team, tmp_path):
    ann, cat = team.worker("ann", cwd=str(tmp_path)), team.worker("cat", host="a")
    job = started(team, ann, claims=["path:src/**"])
    until(lambda: ann.host.parts.known_claims.claims, "the claim to reach its host")
    fleet.stop_coordinator()
    fleet.offset += 7 * MINUTE
    assert ann.edit(["src/a.py"]).allowed
    fleet.offset += MINUTE + 1
    assert (ann.edit(["src/a.py"]).allowed, ann.edit(["README.md"]).allowed) == (False, True)
    fleet.offset = 0
    fleet.start_coordinator()
    assert ann.edit(["src/a.py"]).allowed

    ann.host.stop()
    fleet.advance(9 * MINUTE)
    assert team.task(job).owner == ann.at
    fleet.advance(2 * MINUTE)
    assert cat.take()[0]["handover"]["attempt"] == 2


@pytest.mark.representative
def test_a_silent_owner_loses_its_job_and_gets_none_until_it_acts(fleet, team):
    ann = team.worker("ann")
    job = started(team, ann)
    ann.reply(job, "On it", move="ack")
    fleet.advance(3)
    assert ann.take()[0]["data"]["notice"] == "reminder"
    fleet.advance(9 * MINUTE)
    assert team.task(job).owner == ann.at
    fleet.advance(MINUTE + 1)
    ann.activity("working"), ann.take(), ann.activity("idle"), ann.host.beat()
    assert "1 silent since losing a job" in team.why(job)
    assert notices(team.lead) == []
    ann.send("lead", "I am back")
    [again] = ann.take()
    assert (again["data"]["notice"], again["data"]["handover"]["attempt"]) == ("task_returned", 2)
    ann.reply(job, "Done", move="result")
    assert team.task(job).state == "done"


def test_an_owner_that_never_reads_its_job_loses_it(fleet, team):
    ann, bob = team.worker("ann"), team.worker("bob")
    job = team.job()
    team.reaches(job, ann)
    fleet.advance(10 * MINUTE + 1)
    team.reaches(job, bob)
    assert job not in [m["id"] for m in ann.take()]


@pytest.mark.parametrize("excuse", ["working", "waiting", "question", "own job"])
def test_an_owner_with_a_reason_to_be_quiet_keeps_its_job(fleet, team, excuse):
    ann = team.worker("ann")
    job = started(team, ann)
    fleet.advance(3), ann.take()
    if excuse == "question":
        question = ann.reply(job, "Which table?")
    else:
        ann.send("+other", "a part") if excuse == "own job" else ann.activity(excuse)
    fleet.advance(HOUR), fleet.advance(HOUR)
    if excuse == "question":
        team.lead.reply(question.id, "users"), fleet.advance(MINUTE)
    assert team.task(job).owner == ann.at


def test_a_cleared_conversation_keeps_its_queue_its_job_and_its_waiting_tasks(fleet, team):
    ann = team.worker("ann")
    declined = started(team, ann)
    ann.reply(declined, "no", move="nack")
    job = started(team, ann)
    direct, second = team.job(to="ann", after=[job]), team.job()
    heir = fleet.agent(host="b", succeeds=ann.id, activity="idle")
    team.lead = fleet.agent(succeeds=team.lead.id)
    assert team.task(job).owner == team.task(direct).owner == heir.at
    team.lead.cancel(direct)
    heir.reply(job, "ok", move="result")
    team.reaches(second, heir)


def test_a_member_that_expired_gets_its_queue_back(fleet, team):
    ann = team.worker("ann")
    ann.host.stop()
    fleet.advance(8 * DAY)
    assert team.lead.queues().queues == []
    job = team.job()
    ann.host.start()
    team.reaches(job, ann)


@pytest.mark.representative
def test_a_sender_or_a_person_may_reassign_and_cancel(team, bob, person):
    ann = team.worker("ann")
    team.lead.claim(["db"])
    task = team.job(to="bob", claims=["db"])
    for refused in (lambda: ann.reassign(task, "ann"), lambda: ann.cancel(task)):
        with pytest.raises(RogerError, match="sender or a person"):
            refused()
    moved = person.reassign(task, "+work")  # bob has not seen it, so nothing waits for him
    assert (moved.task.owner, moved.task.queue, team.holders()) == (ann.at, "+work@app", {"db": "ann"})
    ann.take()
    assert person.reassign(task, "bob", reason="bob knows it").task.state == "waiting"
    assert "bob knows it" in ann.take()[0]["body"]
    team.reaches(task, bob)
    assert bob.take()[0]["id"] == task
    assert team.lead.sees(task, "delivered").task.owner == bob.at
    assert person.cancel(task, reason="not needed").task.state == "cancelled"
    assert bob.take()[0]["move"] == "cancel"
    until(lambda: team.holders() == {"db": "lead"}, "the claim to return")
    assert notices(team.lead) == ["task_reassigned", "task_reassigned", "task_cancelled"]
    with pytest.raises(RogerError, match="one ending"):
        team.lead.reassign(task, "ann")
