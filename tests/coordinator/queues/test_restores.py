"""A restore forgets who was given which job, and still runs none twice without saying so."""

import subprocess

import pytest

from roger_contract.limits import MINUTE
from tests.rig.waiting import until
from tests.support.proxy import Proxy

pytestmark = pytest.mark.extended


def finish(worker, job):
    assert worker.take()[0]["id"] == job
    worker.reply(job, "Done", move="result")


@pytest.mark.representative
def test_jobs_wait_for_the_host_that_has_finished_them(backup, team):
    ann, cat = team.worker("ann", activity="working"), team.worker("cat", host="a", activity="working")
    first = team.job(claims=["db"])
    restore = backup()
    second = team.job(after=[first])
    third = team.job(after=[second])
    ann.activity("idle"), finish(ann, first)
    ann.take(), ann.activity("working"), ann.reply(second, "Done too", move="result"), ann.host.beat()
    restore(ann.host.stop)
    cat.activity("idle"), cat.host.beat()
    until(lambda: len(team.lead.tasks().tasks) == 3, "the jobs to be sent again")
    assert "waits for the host b to report" in team.why(first)

    ann.host.start()
    [job] = cat.take()
    assert (job["id"], job["handover"]["after"][0]["result"]) == (third, "Done too")
    assert [(team.task(job).state, team.task(job).owner) for job in (first, second)] == [("done", ann.at)] * 2
    assert team.lead.wait([first, second]).succeeded


def test_after_ten_minutes_a_rerun_says_that_it_is_one(fleet, backup, team):
    ann, cat = team.worker("ann", activity="working"), team.worker("cat", host="a", activity="working")
    job = team.job()
    restore = backup()
    ann.activity("idle"), finish(ann, job)
    restore(ann.host.stop)
    cat.activity("idle"), fleet.advance(MINUTE), fleet.advance(8 * MINUTE)
    assert team.task(job).state == "waiting"
    fleet.advance(2 * MINUTE)
    assert cat.take()[0]["handover"]["rerun"] is True

    ann.host.start()
    assert cat.take()[0]["data"]["notice"] == "task_withdrawn"
    assert (team.task(job).state, team.task(job).owner) == ("done", ann.at)


@pytest.mark.parametrize("said", ["an ack", "a result in its outbox"])
def test_a_job_that_was_under_way_stays_with_its_owner(backup, team, said):
    ann, cat = team.worker("ann", activity="working"), team.worker("cat", host="a", activity="working")
    job = team.job(claims=["db"])
    restore = backup()
    ann.activity("idle"), ann.take(), cat.activity("idle")
    if said == "an ack":
        ann.reply(job, move="ack")
        restore()
        until(lambda: team.task(job).state == "accepted", "the ack to be sent again")
        assert team.holders() == {"db": "ann"}
    else:
        restore(lambda: ann.reply(job, "Done", move="result"))
        assert team.lead.wait([job], timeout=30).succeeded
    assert (team.task(job).owner, cat.mailbox()) == (ann.at, [])


def test_a_job_that_was_cancelled_is_not_given_out(backup, team):
    ann = team.worker("ann", activity="working")
    job = team.job()
    restore = backup()
    team.lead.cancel(job), ann.activity("idle")
    restore()
    until(lambda: team.task(job).state == "cancelled", "the cancellation to be sent again")
    assert team.lead.status(job).deliveries == []


def test_a_job_does_not_run_without_one_that_was_withdrawn_before_its_answer_came(fleet, backup, team):
    proxy = Proxy(fleet)
    planner = fleet.host("c", coordinatorUrl=proxy.url).agent("planner")
    restore = backup()
    proxy.loses = 10**6
    first = planner.send("+work", "First").id
    second = team.job(after=[first])
    planner.cancel(first)
    proxy.loses = 0
    until(lambda: team.task(second).state == "cancelled", "the cancellation")
    restore()
    [(state,)] = until(lambda: fleet.sql("SELECT state FROM tasks WHERE id = $1", second), "it to be sent again")
    assert state == "cancelled"


def test_a_running_job_gets_its_claims_back_whichever_host_reports_first(backup, team):
    ann, cat = team.worker("ann"), team.worker("cat", host="a", activity="working")
    team.reaches(first := team.job(claims=["db"]), ann)
    second, third = team.job(claims=["db"]), team.job(claims=["db"])
    restore = backup()
    ann.activity("working"), ann.host.beat(), finish(ann, first)
    cat.activity("idle"), cat.take(), cat.reply(second, move="ack")
    restore(ann.host.stop)
    until(lambda: team.task(second).state == "accepted", "the ack to be sent again")
    ann.host.start()
    until(lambda: team.holders() == {"db": "cat"}, "its claim", report=team.holders)
    team.worker("dan", host="a")
    assert team.task(third).state == "waiting"


def test_a_job_returns_from_an_owner_whose_exit_was_forgotten(fleet, backup, team):
    def has_exited():
        return fleet.sql("SELECT FROM presence WHERE exited")

    with subprocess.Popen(["sleep", "600"]) as process:
        team.reaches(job := team.job(), team.worker("ann", pid=process.pid))
        restore = backup()
        process.kill()
    until(has_exited, "its exit to be reported")
    fleet.host("b").beat()
    restore()
    until(has_exited, "its exit to be reported again")
    fleet.advance(21)
    assert team.task(job).state == "waiting"


def test_a_direct_task_that_waited_is_sent_again_as_one_that_waits(backup, team, bob):
    first = team.job()
    restore = backup()
    second = team.job(to="bob", after=[first])
    restore()
    until(lambda: len(team.lead.tasks().tasks) == 2, "it to be sent again")
    assert (team.task(second).state, team.task(second).owner, bob.mailbox()) == ("waiting", bob.at, [])
