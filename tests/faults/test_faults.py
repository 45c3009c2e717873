"""Every kind of fault, once. Then that same run, falsified in one way at a time, shows that each check can fail."""

import json
from dataclasses import replace
from itertools import pairwise

import pytest
import uvloop

from tests.faults import checker, job_checker
from tests.faults.ledger import Ledger, Showing
from tests.faults.run import KINDS, Run
from tests.faults.stage import Cast, staged

pytestmark = [pytest.mark.extended, pytest.mark.timeout(600)]


def record(folder, rounds, **options):
    async def play():
        async with staged(folder, Cast(), seed=1) as stage:
            run = Run(stage, **options)
            for names in rounds:
                if not await run.round(names):
                    break
            await run.finish()

    uvloop.run(play())
    return folder


def assert_sound(run):
    assert checker.violations(run) == {}, f"Its record is in {run.folder}"
    assert {event["name"] for event in run.events["fault"] if event["took_effect"]} == set(KINDS)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return record(tmp_path_factory.mktemp("faults"), [list(KINDS)])


def test_every_property_holds_through_every_fault(recorded):
    assert_sound(run := Ledger(recorded))
    figures = checker.figures(run)
    happened = ("of them queued", "tasks ended", "waits that succeeded", "claims granted", "forgotten by a restore")
    assert all(figures[name] for name in (*happened, "attachments opened", "jobs done", "jobs that changed hands"))


@pytest.mark.representative
def test_every_property_holds_through_a_few_faults(tmp_path):
    names = ["kill a replica after it commits mail", "kill a daemon before it syncs SQLite", "kill Postgres"]
    run = Ledger(record(tmp_path, [names]))
    assert checker.violations(run) == {}, f"Its record is in {run.folder}"
    assert {event["name"] for event in run.events["fault"] if event["took_effect"]} == set(names)


def test_a_role_passes_on_through_faults_that_forget_nothing(tmp_path):
    """A restore lifts most of that property, and the run with every fault has several."""
    restarts = ["restart an agent under its alias"] * 4
    others = ["kill a daemon before it syncs SQLite", "kill a replica around another commit", "kill Postgres"]
    run = Ledger(record(tmp_path, [restarts, restarts + others * 2]))
    assert checker.violations(run) == {}, f"Its record is in {run.folder}"
    assert len({holder for showings in run.role_showings.values() for holder in showings}) > 2


def test_jobs_change_hands_through_faults_that_forget_nothing(tmp_path):
    """A restore excuses the runs that it forgets, and the run with every fault has several."""
    names = [name for name, kind in KINDS.items() if kind.on == "workers"]
    names += ["partition a host", "slow a host's links", "kill a replica around another commit", "kill Postgres"]
    run = Ledger(record(tmp_path, [names * 2]))
    assert checker.violations(run) == {}, f"Its record is in {run.folder}"
    assert checker.figures(run)["jobs that changed hands"]


@pytest.mark.timeout(1800)
def test_the_fleet_recovers_from_each_fault_alone(tmp_path):
    """Among overlapping faults, one's restart could hide that the fleet is stuck after another."""
    assert_sound(Ledger(record(tmp_path, [[name] for name in KINDS])))


def two_in_a_row(run):
    """A recipient's showings, and where in them two plain messages of one burst stand, which no restore touched."""
    spared = {send.id for send in run.promised if send.params.keys() == {"id", "to", "body"}}
    spared -= {*run.forgotten("messages"), *(event["id"] for event in run.events["cancelling"])}
    for shown in run.shown.values():
        names = [showing.id for showing in shown]
        for place, pair in enumerate(pairwise(names)):
            if spared.issuperset(pair) and all(names.count(name) == 1 for name in pair):
                one, other = (run.sends[name] for name in pair)
                is_direct = "*" not in (one.params["to"], other.params["to"])
                if is_direct and (one.session, one.host, one.last_try + 1) == (
                    other.session,
                    other.host,
                    other.first_try,
                ):
                    return shown, place
    raise AssertionError("The run is too short.")


def forget_a_message(run):
    shown, place = two_in_a_row(run)
    del run.deliveries[shown[place].id]
    run.statuses[shown[place].id] = {"state": None}


def expire_a_message(run):
    shown, place = two_in_a_row(run)
    next(iter(run.deliveries[shown[place].id].values()))["state"] = "expired"


def leave_one_out_of_a_broadcast(run):
    send = next(send for send in run.promised if send.verdict.get("sent") and len(run.deliveries.get(send.id, ())) > 1)
    del run.deliveries[send.id][send.verdict["sent"][0].removeprefix("fleet:")]


def alter_a_byte(run):
    shown, place = two_in_a_row(run)
    shown[place] = replace(shown[place], line=shown[place].line.replace('"body":"', '"body":"x'))


def repeat_under_another_id(run):
    shown, place = two_in_a_row(run)
    shown.append(Showing("another", json.dumps(json.loads(shown[place].line) | {"id": "another"})))


def alter_a_file(run):
    run.events["opened"][0]["hashes"] = ["0" * 64]


def swap_two_messages(run):
    shown, place = two_in_a_row(run)
    shown[place : place + 2] = shown[place + 1], shown[place]


def a_grant(run):
    touched = {*run.forgotten("fences"), *run.forgotten("releases")}
    return next(grant for grant in reversed(run.events["granted"]) if grant["fence"] not in touched)


def grant_a_claim_twice(run):
    grant = a_grant(run)
    run.events["granted"].append(grant | {"session": "another", "fence": grant["fence"] + 1})


def lower_a_fence(run):
    grant = a_grant(run)
    run.events["granted"].append(grant | {"asked": 1e12, "at": 2e12, "fence": grant["fence"] - 1})


def cancel_a_finished_task(run):
    undone = {task for task, _ in run.forgotten("endings")}
    rows = (row for rows in run.deliveries.values() for row in rows.values())
    task = next(row["id"] for row in rows if row["task"] == "done" and row["id"] not in undone)
    run.events["cancelled"].append({"id": task, "status": {"task": {"state": "cancelled"}}})


def succeed_with_a_declined_task(run):
    undone = {task for task, _ in run.forgotten("endings")} | set(run.forgotten("messages"))
    rows = (row for rows in run.deliveries.values() for row in rows.values())
    task = next(row["id"] for row in rows if row["task"] == "declined" and row["id"] not in undone)
    run.events["waited"].append({"id": task, "succeeded": True})


def keep_a_waiter_waiting(run):
    after_every_fault = {"host": "host-1", "session": "agent-1", "at": 1e12}
    run.events["answered"].append(after_every_fault | {"tasks": ["a task"]})
    run.events["waited"].append(after_every_fault | {"id": "a task", "asked": 1e12, "at": 1e12 + 10})


def keep_a_waiter_from_the_news(run):
    after_every_fault = {"host": "host-1", "session": "agent-1", "id": "a message", "at": 1e12}
    run.events["witnessed"].append(after_every_fault | {"state": "delivered"})
    run.events["waited"].append(after_every_fault | {"began": 1e12, "asked": 1e12 + 9, "at": 1e12 + 10})


def start_a_job(run, job, worker, at, *, after=(), claims=()):
    """Add a run of a new job, after all that really happened."""
    run.events["planned"].append({"job": job, "after": after, "claims": claims, "at": 1e12})
    facts = {"job": job, "session": worker, "alias": worker, "told": True}
    run.events["started"].append(facts | {"kind": "started", "at": 1e12 + at})


def give_a_job_to_two(run):
    start_a_job(run, "a job", "ann", 1), start_a_job(run, "a job", "bob", 2)


def end_a_job_twice(run):
    job = next(row["id"] for row in run.jobs.values() if row["state"] == "done")
    run.events["job ended"].append({"job": job, "state": "declined", "alias": "planner"})


def start_a_job_early(run):
    start_a_job(run, "a job", "ann", 1, after=["another"])


def run_overlapping_jobs(run):
    start_a_job(run, "a job", "ann", 1, claims=["path:src/**"])
    start_a_job(run, "another", "bob", 2, claims=["path:src/a.py"])


def leave_a_job_waiting(run):
    next(run.jobs[event["job"]] for event in run.events["job sent"] if event["job"] in run.jobs)["state"] = "waiting"


def rerun_a_job_silently(run):
    start_a_job(run, "a job", "ann", 1), start_a_job(run, "a job", "bob", 3)
    run.events["rewind"].append({"at": 1e12 + 2, "handovers": [["a job", "ann"]], "earlier_handovers": []})


def lose_the_roles_mail(run):
    run.events["sent to the role"].append({"id": "a message", "task": False, "began": 1e12})


def stall(run):
    run.events["drain"][-1]["backlog"] = "1 deliveries are unsettled"


def crash(run):
    run.logs["host-1"] += '{"level": "critical", "errors": [{"error": "KeyError", "stack": []}]}\n'


@pytest.mark.parametrize(
    ("falsify", "check"),
    [
        (forget_a_message, checker.nothing_is_lost),
        (expire_a_message, checker.nothing_is_lost),
        (leave_one_out_of_a_broadcast, checker.nothing_is_lost),
        (alter_a_byte, checker.delivered_is_in_the_transcript),
        (alter_a_byte, checker.nothing_arrives_unsent),
        (repeat_under_another_id, checker.nothing_arrives_unsent),
        (alter_a_file, checker.attachments_arrive_exactly),
        (swap_two_messages, checker.each_inbox_keeps_its_order),
        (swap_two_messages, checker.each_sender_keeps_its_order),
        (grant_a_claim_twice, checker.claims_exclude_each_other),
        (lower_a_fence, checker.fences_only_grow),
        (cancel_a_finished_task, checker.a_task_has_one_ending),
        (succeed_with_a_declined_task, checker.no_success_is_false),
        (keep_a_waiter_waiting, checker.waits_end_promptly),
        (keep_a_waiter_from_the_news, checker.waits_end_promptly),
        (give_a_job_to_two, job_checker.a_job_has_one_owner_at_a_time),
        (end_a_job_twice, job_checker.a_job_has_one_ending),
        (start_a_job_early, job_checker.no_job_starts_early),
        (run_overlapping_jobs, job_checker.overlapping_jobs_never_run_together),
        (leave_a_job_waiting, job_checker.every_job_ends),
        (rerun_a_job_silently, job_checker.a_rerun_says_so),
        (lose_the_roles_mail, checker.a_role_has_one_successor),
        (stall, checker.the_fleet_drains),
        (crash, checker.nothing_fails_unexpectedly),
    ],
)
def test_a_falsified_run_is_caught(recorded, falsify, check):
    before = len(list(check(run := Ledger(recorded))))
    falsify(run)
    assert len(list(check(run))) > before
