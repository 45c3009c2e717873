"""The properties of a queue's jobs, from what `team.py` recorded and how Postgres has them at the end.

A restore excuses only the handovers and endings that the harness measured it to have forgotten.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from math import inf

from tests.faults.claim_keys import conflict

_ENDED = ("done", "failed", "cancelled")
_ATTEMPTS = 3


@dataclass
class Work:
    """One worker's run of one job, until it stopped or was killed."""

    job: str
    session: str
    alias: str
    began: float
    was_told: bool  # by mail. Otherwise it found the job on its agenda
    is_rerun: bool
    ended: float = inf


def works(run):
    found, under_way = [], {}
    for event in sorted(run.events["started"] + run.events["stopped"] + run.events["killed"], key=lambda e: e["at"]):
        if event["kind"] == "started":
            facts = (event[name] for name in ("job", "session", "alias", "at", "told"))
            found.append(work := Work(*facts, event.get("rerun", False)))
            under_way[work.alias, work.job] = work
            continue
        for key in [key for key in under_way if key[0] == event["alias"] and event.get("job") in (None, key[1])]:
            under_way.pop(key).ended = event["at"]
    return found


def _by_job(items, job=lambda event: event["job"]):
    found = defaultdict(list)
    for item in items:
        found[job(item)].append(item)
    return found


def _plans(run):
    return {event["job"]: event for event in run.events["planned"]}


def _forgetting(run, work):
    """The restores that forgot that this worker had been given this job."""
    return [rewind for rewind in run.events["rewind"] if [work.job, work.session] in rewind["handovers"]]


def a_job_has_one_owner_at_a_time(run):
    """Before a second worker starts a job, one of the two has declined it, left or died, or it was reassigned."""
    asked, reassigned = run.events["worker asks"], _by_job(run.events["reassigning"])
    gave_up = [event for event in asked if event["move"] in ("nack", "queue_leave")] + run.events["killed"]
    for job, its_works in _by_job(works(run), lambda work: work.job).items():
        for first, second in combinations(its_works, 2):
            if first.alias == second.alias or _forgetting(run, first) or _forgetting(run, second):
                continue
            theirs = [e for e in gave_up if e["alias"] in (first.alias, second.alias) and e.get("job") in (None, job)]
            if not any(_plans(run)[job]["at"] < cause["at"] < second.began for cause in theirs + reassigned[job]):
                yield f"two workers had one job, and nothing took it from either: {first} and {second}"


def a_job_has_one_ending(run):
    """By the answers that its workers and its planner got, by what the planner was shown, and by its final state."""
    undone = {tuple(pair) for pair in run.forgotten("endings")}
    for job, events in _by_job(run.events["job ended"]).items():
        events = [event for event in events if (job, event["state"]) not in undone]
        seen = {event["state"] for event in events} | {run.jobs.get(job, {}).get("state")} - {None}
        if len(seen) > 1:
            yield f"the job {job} ended as {seen}"
        if len(finishers := {event["alias"] for event in events} - {"planner"}) > 1:
            yield f"the job {job} was ended by each of {finishers}"


def no_job_starts_early(run):
    """Each task that it comes after has had a result by then, and stays done."""
    plans, undone = _plans(run), {job for job, _ in run.forgotten("endings")}
    results = _by_job(event for event in run.events["worker asks"] if event["move"] == "result")
    for work in works(run):
        for needs in plans[work.job]["after"]:
            if not any(result["at"] < work.began for result in results[needs]):
                yield f"{work} began before {needs} had a result"
            elif needs not in undone and run.jobs[needs]["state"] != "done":
                yield f"{work} began, though {needs} is {run.jobs[needs]['state']}"


def overlapping_jobs_never_run_together(run):
    """Nor do two workers of one job that has claims, when it changes hands."""
    plans, under_way = _plans(run), []
    for work in (work for work in works(run) if not _forgetting(run, work)):
        under_way = [other for other in under_way if other.ended > work.began]
        for other in under_way:
            if any(
                conflict(ours, theirs) for ours in plans[work.job]["claims"] for theirs in plans[other.job]["claims"]
            ):
                yield f"{work} began during {other}, whose claims overlap"
        under_way.append(work)


def every_job_ends(run):
    """And it ends for a cause: a worker's answer, its planner's cancellation, a dependency's end, or three deaths."""
    plans, forgotten = _plans(run), set(run.forgotten("messages"))
    asked = {(event["job"], event["move"]) for event in run.events["worker asks"]}
    cancelled = {event["job"] for event in run.events["cancelling a job"]}
    for event in run.events["job sent"]:
        job, row = event["job"], run.jobs.get(event["job"])
        is_doomed = any(run.jobs.get(needs, {}).get("state") != "done" for needs in plans[job]["after"])
        if row is None:
            was_warned = any(caution["code"] == "unjournalled" for caution in event["sent"].get("cautions", []))
            if not (job in cancelled or is_doomed or (was_warned and job in forgotten)):
                yield f"the job {job} was {event['sent']['state']}, and is nowhere"
        elif row["state"] not in _ENDED:
            yield f"the job {job} has not ended: {row}"
        elif not {
            "done": (job, "result") in asked,
            "failed": (job, "fail") in asked or _ATTEMPTS <= row["lost_attempts"] <= len(run.events["killed"]),
            "cancelled": job in cancelled or is_doomed,
        }[row["state"]]:
            yield f"the job {job} has ended for no cause: {row}"


def a_rerun_says_so(run):
    """If a restore forgot that a worker had been given a job, whoever is given it afterwards is told."""
    for its_works in _by_job(works(run), lambda work: work.job).values():
        for first, second in combinations(its_works, 2):
            for rewind in _forgetting(run, first):
                is_new = second.began > rewind["at"] and [second.job, second.session] not in rewind["earlier_handovers"]
                if is_new and second.was_told and second.alias != first.alias and not second.is_rerun:
                    yield f"{second} was not told that it is a rerun of {first}"


PROPERTIES = [
    a_job_has_one_owner_at_a_time,
    a_job_has_one_ending,
    no_job_starts_early,
    overlapping_jobs_never_run_together,
    every_job_ends,
    a_rerun_says_so,
]


def figures(run):
    every = works(run)
    return {
        "jobs": len(run.jobs),
        "jobs done": sum(row["state"] == "done" for row in run.jobs.values()),
        "jobs that changed hands": sum(bool(row["former_owners"]) for row in run.jobs.values()),
        "runs of a job": len(every),
        "of them forgotten by a restore": sum(bool(_forgetting(run, work)) for work in every),
        "of them marked as a rerun": sum(work.is_rerun for work in every),
    }
