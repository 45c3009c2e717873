"""No body and no secret reaches a log, even from an error that quotes one."""

import os
import subprocess
import sys

import httpx
import pytest

from roger_ops import configs
from tests.ops.services.stage import entries, local_fleet
from tests.rig.waiting import until

_MISHAPS = """
import asyncio, contextlib, logging, sys, threading, warnings
import pydantic
from roger_contract.errors import RogerError
from roger_ops import lifetime

body, log = sys.argv[1], logging.getLogger("roger_hostd.mishaps")

def fail(text=body):
    pydantic.TypeAdapter(int).validate_python(text)

async def fail_later():
    fail()

@contextlib.asynccontextmanager
async def start():
    asyncio.create_task(fail_later())
    asyncio.get_running_loop().call_soon(fail, body)
    await asyncio.sleep(0)
    thread = threading.Thread(target=fail)
    thread.start(), thread.join()
    warnings.warn(body)
    logging.getLogger("sse_starlette").debug(body)
    log.debug("because of %s", ValueError(body))
    log.warning("at postgresql://roger:%s@db/roger?password=%s with Bearer %s", body, body, body)
    async with asyncio.TaskGroup() as group:
        group.create_task(fail_later())
        yield

try:
    lifetime.run(start)
except RogerError as error:
    print(error.message)
"""


@pytest.mark.parametrize("style", ["json", "text"])
def test_an_error_is_logged_as_its_type_and_stack(style):
    environment = os.environ | {"ROGER_WILCO_LOG_FORMAT": style, "ROGER_WILCO_LOG_LEVEL": "debug"}
    done = subprocess.run(
        [sys.executable, "-c", _MISHAPS, "swordfish"], env=environment, capture_output=True, text=True
    )
    assert "swordfish" not in done.stdout + done.stderr
    assert "unexpected ValidationError" in done.stdout
    assert done.stderr.count("ValidationError") == 4
    assert all(words in done.stderr for words in ("because of ValueError", "UserWarning", "fail_later"))
    if style == "json":
        assert all(entry.keys() >= {"time", "level", "logger", "message"} for entry in entries(done.stderr))


def test_a_row_that_postgres_quotes_stays_out_of_the_log(tmp_path, postgres, fleet):
    alice = fleet.agent("alice")
    fleet.sql("ALTER TABLE messages ADD CONSTRAINT sabotage CHECK (false) NOT VALID")
    with local_fleet(tmp_path / "replica", databaseUrl=fleet.database_url) as replica:
        replica.start("coordinator")
        credential = configs.read(str(alice.host.config))["credential"]
        answer = httpx.post(
            f"http://127.0.0.1:{replica.port}/v1/send",
            json={"to": "alice", "body": "swordfish"},
            headers={"Authorization": f"Bearer {credential}", "Roger-Session": alice.id},
            trust_env=False,
        )
        assert answer.status_code == 500
        until(lambda: "CheckViolationError 23514 sabotage" in replica.log("coordinator"), "the entry")
    assert entries(log := replica.log("coordinator"))
    assert not any(word in log + answer.text for word in ("swordfish", credential))
