import pytest
import uvloop

from tests.faults import trace
from tests.faults.ledger import Ledger
from tests.faults.programs import eventually
from tests.faults.run import Run
from tests.faults.stage import Cast, staged

ACKNOWLEDGEMENTS = {"accepted", "queued", "receipt", "delivered"}


def traced(folder, **flaws):
    """Some mail is queued while the coordinator is away, and some is sent while it is there."""

    def has(state):
        return sum(send.verdict["state"] == state for send in Ledger(folder).promised) >= 30

    async def play():
        small = {"longest": 30, "attaching": 0}  # a trace spells out every byte
        cast = Cast(replicas=1, hosts=2, agents=2, workers=0, rate=60, tracer=trace.tracer, **small, **flaws)
        async with staged(folder, cast, seed=1) as stage:
            with stage.replicas[0].down():
                stage.start_traffic()
                assert await eventually(lambda: has("queued"), 60)
            assert await eventually(lambda: has("accepted"), 60)
            assert await Run(stage).round([])

    uvloop.run(play())
    return trace.Trace(folder)


def test_each_acknowledgement_follows_its_fsync(tmp_path):
    found = traced(tmp_path)
    assert found.early == {}
    assert found.checked.keys() == ACKNOWLEDGEMENTS and min(found.checked.values()) >= 5


@pytest.mark.extended
def test_each_missing_fsync_is_caught(tmp_path):
    found = traced(tmp_path, planted=("sqlite_unsynced", "transcript_unsynced"), postgres={"fsync": "off"})
    assert found.early.keys() == ACKNOWLEDGEMENTS


@pytest.mark.extended
def test_a_receipt_that_overtakes_its_fsync_is_caught(tmp_path):
    assert traced(tmp_path, planted=("receipt_before_commit",)).early.keys() == {"receipt"}
