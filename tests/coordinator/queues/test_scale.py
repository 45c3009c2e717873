"""Dispatch is right when replicas race, and its work for a job does not grow with the backlog."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from roger_contract import ids
from tests.coordinator.row_counts import rows_read
from tests.rig.waiting import until

pytestmark = pytest.mark.extended


def send_all(team, sends):
    http = team.lead.host.http()
    for start in range(0, len(sends), 250):
        items = [{"session": team.lead.id, "send": {"to": "+work", "body": "x"} | s} for s in sends[start:][:250]]
        assert all("sent" in verdict for verdict in http.post("sends", json={"items": items}).json()["verdicts"])


@pytest.mark.policy(sends_per_minute=10_000)
def test_on_two_replicas_each_job_is_done_once_in_order_and_apart_from_those_that_overlap_it(fleet, team):
    chance = random.Random(1)
    workers = [team.worker(f"w{n}", host="ab"[n % 2]) for n in range(4)]
    jobs, lock, editing, done = {}, threading.Lock(), {}, Counter()

    def post(http, operation, **request):
        http.post(f"{random.choice([fleet.url, replica_url])}/v1/{operation}", json=request).raise_for_status()

    def lead():
        http = team.lead.host.http(team.lead.id)
        for _ in range(60):
            after = chance.sample(list(jobs)[-6:], min(len(jobs), chance.randrange(3)))
            folders = chance.choice(["", "a", "b", "c", "abc"])
            claims = ["path:**" if folders == "abc" else f"path:{folders}/**"] if folders else None
            jobs[job := ids.mint()] = (after, set(folders))
            post(http, "send", to="+work", body="x", id=job, after=after or None, claims=claims)

    def work(worker):
        http, declines = worker.host.http(worker.id), worker is workers[0]
        while until(lambda: len(done) == 60 or worker.verify().count, "a job") and len(done) < 60:
            for job in (mail["id"] for mail in worker.take()):
                after, folders = jobs[job]
                if declines := not declines and worker is workers[0]:
                    post(http, "reply", re=job, move="nack")
                    continue
                with lock:
                    assert all(done[needs] for needs in after) and not any(map(folders.intersection, editing.values()))
                    editing[job] = folders
                post(http, "reply", re=job, move="ack")
                with lock:
                    del editing[job]
                    done[job] += 1
                post(http, "reply", re=job, move="result", body="ok")

    with fleet.replica() as replica_url, ThreadPoolExecutor(5) as threads:
        for running in [threads.submit(lead), *(threads.submit(work, worker) for worker in workers)]:
            running.result()
    assert done == dict.fromkeys(jobs, 1)
    assert ({task.state for task in team.lead.tasks(all=True).tasks}, team.holders()) == ({"done"}, {})


BACKLOG = 1500
BLOCKED = {
    "by nothing": lambda n, blocker: {"priority": "normal"},
    "by a dependency": lambda n, blocker: {"after": [blocker]},
    "by a claim taken by hand": lambda n, blocker: {"claims": [f"path:held/{n}.py"]},
    "by each other": lambda n, blocker: {"claims": ["db", f"own-{n}"]},
}


@pytest.mark.parametrize("how", BLOCKED)
def test_a_job_reads_little_of_a_backlog_that_is_blocked(fleet, team, bob, how):
    bob.claim("path:held/**")
    blocker = team.job(to="+elsewhere")
    workers = [team.worker(name) for name in ("ann", "cat")]
    send_all(team, [BLOCKED[how](n, blocker) for n in range(BACKLOG)])
    if how in ("by a dependency", "by a claim taken by hand"):
        send_all(team, [{"claims": ["db"]}] * 30)
    if how != "by nothing":
        unjudged = "SELECT FROM backlog WHERE queue = '+work@app' AND unmet = 0 AND claim IS NULL AND behind IS NULL"
        until(lambda: not fleet.sql(unjudged), "what is blocked to be parked")

    def drain(count):
        for _ in range(count):
            worker = until(lambda: next((w for w in workers if w.verify().count), None), "the next job")
            worker.reply(worker.take()[0]["id"], "ok", move="result")

    drain(3)
    fleet.advance(1)  # which indexes the new mail for search
    before = rows_read(fleet)
    drain(10)
    read = {table: rows - before[table] for table, rows in rows_read(fleet).items()}
    assert {table: rows for table, rows in read.items() if rows >= 10 * BACKLOG / 3} == {}


@pytest.mark.policy(sends_per_minute=10_000, undelivered=10_000)
def test_a_job_reads_little_of_its_senders_unread_mail(fleet, team):
    ann, script = team.worker("ann"), fleet.host("a").client(script="ci", workspace="app")
    items = [{"session": ann.id, "send": {"to": to, "body": "x"}} for to in [script.address().address] * 250]
    for _ in range(BACKLOG // 250):
        ann.host.http().post("sends", json={"items": items}).raise_for_status()
    before = rows_read(fleet)
    for _ in range(10):
        job = script.send("+work", "x").id
        ann.take(), ann.reply(job, move="ack"), ann.reply(job, "ok", move="result")
    read = rows_read(fleet)["deliveries"] - before["deliveries"]
    assert read < 10 * BACKLOG / 3
