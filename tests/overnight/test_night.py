"""A team is left alone for a night. The harnesses are real, every limit has its default, and the hours are injected."""

import itertools
import json
from contextlib import closing

import pytest

from roger_contract import limits
from tests.overnight import models, plan
from tests.overnight.night import WORKERS, Night
from tests.rig.processes import started_with
from tests.rig.waiting import TIMEOUT
from tests.support.workers import RealSite

pytestmark = [pytest.mark.extended, pytest.mark.timeout(40 * TIMEOUT)]

MINUTE, HOUR = 60, 3600


@pytest.fixture
def night(fleet, tmp_path):
    with closing(RealSite(fleet)) as real:
        yield Night(real, tmp_path.resolve(), seed=1)


def test_a_night(night):
    request = the_lead_queues_the_plan(night)
    morning = night.begin_to_wait(request)
    for alias in WORKERS:
        night.spawn(alias, "--queue", "night")

    lost = [a_worker_dies_and_is_missed(night)]
    a_worker_is_restarted_under_its_alias(night)
    a_worker_is_cleared(night)
    ci_queues_its_jobs(night)
    the_coordinator_restarts(night)
    lost += a_host_is_cut_off(night)
    lost += [a_worker_never_answers(night)]
    question = a_worker_asks_the_person(night)

    night.work(10 * plan.TOTAL)
    night.until(lambda: morning.poll() is not None, "the person's wait to end")
    assert (morning.returncode, json.load(morning.stdout)["messages"][0]["answer"]["body"]) == (0, models.REPORT)
    night.until(lambda: not night.person.tasks().tasks, "the last jobs")

    runs = check_each_job_has_one_true_ending(night)
    check_jobs_kept_their_order(night, runs)
    assert all(night.tasks()[number]["lost_attempts"] for number in lost)
    check_the_person_was_notified_of_what_needed_them(night, question)
    check_nothing_is_left_over(night)


def the_lead_queues_the_plan(night):
    request = night.spawn("lead", "--task", models.REQUEST)["task"]
    while night.until(lambda: night.lead.resting or len(night.lead.ids) == plan.LEADS, "the plan") is not True:
        resting, night.lead.resting = night.lead.resting, None
        night.fleet.advance(MINUTE)
        resting.release()
    return request


def a_worker_dies_and_is_missed(night):
    job = night.catch("claude-a")
    night.kill("claude-a")
    night.pass_time(limits.GONE_SECONDS, stuck=["claude-a"])
    night.until(lambda: night.tasks()[job]["lost_attempts"], "its job to return")
    night.spawn("claude-a")
    return job


def a_worker_is_restarted_under_its_alias(night):
    for alias in ("pi-b", "codex"):
        job = night.catch(alias)
        night.kill(alias)
        night.spawn(alias)
        _await_another_run(night, job)


def a_worker_is_cleared(night):
    job = night.catch("pi-a")
    night.clear("pi-a", "/new")
    _await_another_run(night, job)


def ci_queues_its_jobs(night):
    night.work(10)
    for job in night.jobs[plan.LEADS :]:
        night.send_as_ci(job)


def the_coordinator_restarts(night):
    night.catch("pi-c")
    night.fleet.stop_coordinator()
    night.work(10)
    night.until(lambda: not night.fleet.host("laptop").parts.outbox.is_empty, "a result to be queued")
    night.fleet.start_coordinator()


def a_host_is_cut_off(night):
    """Its workers finish their jobs, which meanwhile go to others."""
    away, server = ["claude-b", "pi-b"], night.fleet.host("server")
    jobs = [night.catch(away[0])]
    night.crew.stopping.add(away[1])
    night.work(10, but=away)
    jobs.append(night.until(lambda: night.crew.held.get(away[1]), "both to be at work")[0])
    night.crew.stopping.clear()
    night.cut_off(server)
    night.work(5)
    for _ in range(2):  # the jobs return, and then their claims do
        night.pass_time(11 * MINUTE, stuck=away)
    for job in jobs:
        _await_another_run(night, job)
    night.reconnect(server)
    return jobs


def a_worker_never_answers(night):
    night.catch("pi-c")
    night.work(0, but=night.crew.held.keys() - {"pi-c"})
    night.crew.mute = "pi-c"
    night.work(10)

    def reminded():
        sent = night.real.model.requests[-50:]
        return any(models.name_in(request) == "pi-c" and request.is_new('"notice":"reminder"') for request in sent)

    night.until(reminded, "it to be reminded")
    night.until(lambda: night.person.find("pi-c").presence == "idle", "it to fall silent")
    night.pass_time(11 * MINUTE, stuck=["pi-c"])
    return max(number for number in night.crew.printed if night.tasks()[number]["lost_attempts"])


def a_worker_asks_the_person(night):
    """It keeps its job until the person wakes up."""
    night.crew.asker = "claude-a"
    night.work(15)
    [need] = night.until(lambda: [n for n in night.person.check().attention if n.kind == "task"], "the question")
    night.until(lambda: night.person.find("claude-a").presence == "idle", "it to wait")
    night.pass_time(6 * HOUR, stuck=["claude-a"])
    assert "claude-a@app" in [task.owner_name for task in night.person.tasks().tasks if task.queue]
    night.person.reply(need.message_id, models.ANSWER, move="result")
    return need.message_id


def check_each_job_has_one_true_ending(night):
    """Returns the run whose answer counted, for each job that was tried."""
    tasks, runs = night.tasks(), {}
    assert [tasks[job.number]["state"] for job in night.jobs] == plan.endings(night.jobs)
    for job in night.jobs:
        task = tasks[job.number]
        endings = [m for m in night.person.thread(task["id"]).messages if m.move in ("result", "fail")]
        if task["state"] == "cancelled":
            assert not endings and job.number not in {run.number for run in night.crew.runs}, job
            continue
        [ending] = endings
        answer = json.loads(ending.body)
        runs[job.number] = run = night.crew.runs[answer["run"]]
        assert (run.number, answer["checksum"]) == (job.number, job.checksum)
        if job.number < plan.LEADS:
            assert night.lead.heard[job.number] == {ending.id: ending.move}
    assert {run.worker for run in runs.values()} == WORKERS.keys()
    return runs


def check_jobs_kept_their_order(night, runs):
    tried = [job for job in night.jobs if job.number in runs]
    for job in tried:
        assert all(runs[number].ended < runs[job.number].began for number in job.after), job
    for one, other in itertools.combinations([job for job in tried if job.claims], 2):
        if one.module == other.module:
            first, second = sorted((runs[one.number], runs[other.number]), key=lambda run: run.began)
            assert first.ended < second.began, (first, second)


def check_the_person_was_notified_of_what_needed_them(night, question):
    """The lead's report is not among them, for the person's wait has shown it."""
    lines = night.notifications()
    failures = [line["data"]["ids"] for line in lines if line.get("data", {}).get("notice") == "failed_job"]
    assert sorted(failures) == sorted([night.tasks()[number]["id"]] for number in plan.BROKEN)
    others = [line for line in lines if line.get("data", {}).get("notice") != "failed_job"]
    assert [(line["id"], line["body"]) for line in others] == [(question, models.QUESTION)]


def check_nothing_is_left_over(night):
    for table in ("claims", "waits", "claim_waits", "backlog", "open_tasks"):
        assert night.fleet.sql(f"SELECT * FROM {table}") == [], table
    assert all(host.parts.outbox.is_empty for host in night.fleet.hosts.values())
    for alias in (*WORKERS, "lead"):
        night.stop(alias)
    homes = {str(harness.home) for harness in night.harnesses.values()}
    assert [process.info["cmdline"] for home in homes for process in started_with(HOME=home)] == []


def _await_another_run(night, job):
    def is_run_again():
        if night.crew.allowed < 0:  # another worker may have to become free for it
            night.work(1)
        return sum(run.number == job for run in night.crew.runs) > 1

    night.until(is_run_again, f"job {job} to be run again")
