"""The harness and the checker together catch real bugs, which are put into the programs from outside."""

import pytest
import uvloop

from tests.faults import checker, job_checker
from tests.faults.ledger import Ledger
from tests.faults.run import Run
from tests.faults.stage import Cast, staged

pytestmark = [pytest.mark.extended, pytest.mark.timeout(600)]


@pytest.mark.parametrize(
    ("bug", "faults", "broken", "words"),
    [
        ("receipt_before_commit", ["fill a daemon's disk"] * 2, checker.each_inbox_keeps_its_order, "passed over"),
        ("cursor_skips", [], checker.each_inbox_keeps_its_order, "passed over"),
        ("evidence_unchecked", [], checker.delivered_is_in_the_transcript, "is not in the transcript"),
        ("download_unverified", [], checker.attachments_arrive_exactly, "found other bytes"),
        ("any_ending_succeeds", [], checker.no_success_is_false, "never had a result"),
        ("wait_sleeps_on", [], checker.waits_end_promptly, "after its host had the answer"),
        ("wait_misses_cancellations", [], checker.waits_end_promptly, "after its message was cancelled"),
        ("wait_misses_deliveries", [], checker.waits_end_promptly, "after its message was delivered"),
        ("tasks_stay_behind", ["restart an agent under its alias"], checker.a_role_has_one_successor, "was left with"),
        ("job_given_twice", [], job_checker.a_job_has_one_owner_at_a_time, "two workers had one job"),
        ("cancel_overrules_a_result", [], job_checker.a_job_has_one_ending, "ended as"),
        ("dependencies_uncounted", [], job_checker.no_job_starts_early, "began before"),
        ("only_equal_claims_overlap", [], job_checker.overlapping_jobs_never_run_together, "whose claims overlap"),
        ("dependents_forgotten", [], job_checker.every_job_ends, "has not ended"),
        ("restore_unheeded", ["restore an older backup"], job_checker.a_rerun_says_so, "was not told"),
    ],
)
def test_a_planted_bug_is_caught(tmp_path, bug, faults, broken, words):
    is_about_jobs = broken in job_checker.PROPERTIES
    traffic = {"agents": 2, "rate": 20} if is_about_jobs else {"agents": 4, "rate": 200, "workers": 0}

    async def play():
        async with staged(tmp_path, Cast(replicas=1, hosts=2, planted=(bug,), **traffic), seed=1) as stage:
            # Unless the fleet is given time to drain, jobs are left unfinished with no bug at all.
            run = Run(stage, patience=30 if broken is job_checker.every_job_ends else 1)
            for _ in range(30):
                await run.round(faults)
                await run.finish()
                if any(words in violation for violation in broken(Ledger(tmp_path))):
                    return
        pytest.fail("It went unnoticed.")

    uvloop.run(play())
