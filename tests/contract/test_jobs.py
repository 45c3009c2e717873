"""The rules that decide which waiting task gets an owner."""

from hypothesis import given
from hypothesis import strategies as st

from roger_contract import jobs
from roger_contract.jobs import Held, Waiting, Wanted


def paths(*globs):
    return [Wanted("app", f"path:{glob}") for glob in globs]


def job(rank, *globs, sender="lead", takers=("ann", "bob", "cat"), **more):
    return Waiting(f"job{rank}", rank, sender, paths(*globs), takers=takers, **more)


def owners(tasks, held=(), line=()):
    return {step.task.id: step.owner for step in jobs.plan(tasks, held, line) if step.owner}


def test_only_a_death_or_silence_uses_an_attempt():
    assert [jobs.after_loss(jobs.EXITED, lost) for lost in range(3)] == [("waiting", 1), ("waiting", 2), ("failed", 3)]
    assert {jobs.after_loss(loss, 2) for loss in (jobs.DECLINED, jobs.LEFT, jobs.REPLACED)} == {("waiting", 2)}


def test_the_same_glob_in_another_workspace_is_no_obstacle():
    assert owners([job(1, "src/**")], [Held(Wanted("api", "path:src/**"), "dan")]) == {"job1": "ann"}


def test_a_sender_lends_the_very_same_key_but_not_from_under_a_job_of_its_own():
    [src] = paths("src/**")
    assert owners([job(1, "src/**")], [Held(src, "lead")])
    assert not owners([job(1, "src/a.py")], [Held(src, "lead")])
    assert owners([job(1, "src/**", senders_work=["theirs"])], [Held(src, "lead", "theirs")])
    assert not owners([job(1, "src/**")], [Held(src, "lead", "its own")])


def test_a_part_of_a_running_job_passes_one_that_waits_for_that_job():
    held, line = [Held(*paths("src/a/**"), "dan", "running")], [job(1, "src/**")]
    assert not owners([job(2, "src/b/**")], held, line)
    assert owners([job(2, "src/b/**", sender="dan", senders_work=["running"])], held, line)


def test_each_job_in_a_line_waits_for_the_one_before_it():
    steps = jobs.plan([job(rank, "src/**") for rank in range(4)], [], [])
    assert [step.owner or step.behind or step.claim.task for step in steps] == ["ann", "job0", "job1", "job2"]


@given(
    st.lists(st.sets(st.sampled_from(["**", "a/**", "a/x.py", "a/y.py", "b/**", "**/*.py"]), max_size=2), max_size=8)
)
def test_jobs_that_overlap_run_one_at_a_time_and_in_order_and_all_run(wanted):
    waiting = {task.id: task for task in (job(rank, *globs) for rank, globs in enumerate(wanted))}
    while waiting:
        started = owners(waiting.values())
        assert started and len(set(started.values())) == len(started)
        for task in (waiting[name] for name in started):
            earlier = [claim for other in waiting.values() if other.rank < task.rank for claim in other.claims]
            assert not any(map(jobs.overlap_test(task.claims), earlier))
        waiting = {name: task for name, task in waiting.items() if name not in started}
