"""The harness and the checker together catch real bugs, which are put into the programs from outside."""

import pytest
import uvloop

from tests.faults import checker
from tests.faults.ledger import Ledger
from tests.faults.run import Run
from tests.faults.stage import Cast, staged

pytestmark = pytest.mark.extended


@pytest.mark.parametrize(
    ("bug", "faults", "broken", "words"),
    [
        ("receipt_before_commit", ["fill a daemon's disk"] * 2, checker.each_inbox_keeps_its_order, "passed over"),
        ("cursor_skips", [], checker.each_inbox_keeps_its_order, "passed over"),
        ("evidence_unchecked", [], checker.delivered_is_in_the_transcript, "is not in the transcript"),
        ("download_unverified", [], checker.attachments_arrive_exactly, "found other bytes"),
        ("any_ending_succeeds", [], checker.no_success_is_false, "never had a result"),
        ("wait_sleeps_on", [], checker.waits_end_promptly, "after its host had the answer"),
        ("tasks_stay_behind", ["restart an agent under its alias"], checker.a_role_has_one_successor, "was left with"),
    ],
)
def test_a_planted_bug_is_caught(tmp_path, bug, faults, broken, words):
    async def play():
        async with staged(tmp_path, Cast(replicas=1, hosts=2, agents=4, rate=200, planted=(bug,)), seed=1) as stage:
            run = Run(stage, patience=1)
            for _ in range(10):
                await run.round(faults)
                await run.finish()
                if any(words in violation for violation in broken(Ledger(tmp_path))):
                    return
        pytest.fail("It went unnoticed.")

    uvloop.run(play())
