"""The tools' annotations: that they are true, and what the real harnesses make of them."""

import json
import subprocess

import pytest

from roger_contract.tools import TOOLS
from tests.adapters.mcp.client import McpClient
from tests.rig.claude import Claude
from tests.rig.codex import Codex
from tests.rig.model import Model
from tests.rig.replies import Call, on
from tests.support.fleet import ROGER

HINTS = {"title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"}


@pytest.fixture
def client(fleet):
    env = fleet.host("a").environment(ROGER_WILCO_WORKSPACE="app")
    return fleet.closing(McpClient([ROGER, "mcp", "--alias", "agent"], env=env))


def annotations(client):
    listed = client.portal.call(client.sdk.list_tools).tools
    return {tool.name: tool.annotations.model_dump(by_alias=True, exclude_none=True) for tool in listed}


def stored(fleet):
    """What a tool could change on the coordinator, without the times of day that any request moves."""
    fleet.run(fleet.host("a").parts.reporter.flush())
    tables = ("sessions", "messages", "deliveries", "claims", "rooms", "members", "reactions")
    rows = [json.loads(row[0]) for table in tables for row in fleet.sql(f"SELECT to_jsonb(t)::text FROM {table} t")]
    return sorted(str({key: value for key, value in row.items() if not key.endswith("_at")}) for row in rows)


def test_no_hint_is_left_to_its_default(client):
    listed = annotations(client)
    assert {name: set(hints) for name, hints in listed.items()} == dict.fromkeys(TOOLS, HINTS)
    assert len({hints["title"] for hints in listed.values()}) == len(TOOLS)


def test_a_read_only_tool_changes_nothing_and_an_idempotent_one_nothing_more(fleet, client, bob):
    bob.find("agent", wait=30)
    bob.sees(bob.send("agent", "about [[Widget]]").id, "received")
    token = client.json("roger_inbox")["messages"][0]["claimToken"]
    bob.room_join("dev"), bob.queue_join("work")
    post = bob.send("#dev", "a post").id
    calls = [
        ("roger_board", {"action": "board"}),
        ("roger_board", {"action": "peers"}),
        ("roger_board", {"action": "tasks"}),
        ("roger_entity", {"label": "Widget"}),
        ("roger_ack", {"claimTokens": [token]}),
        ("roger_identity", {"alias": "renamed", "rank": 2}),
        *(("roger_identity", {"action": action, "queue": "work"}) for action in ("join", "leave")),
        *(("roger_room", {"action": action, "room": "dev"}) for action in ("list", "join", "members", "history")),
        ("roger_room", {"action": "set", "room": "dev", "topic": "new"}),
        ("roger_room", {"action": "react", "id": post, "emoji": "👍"}),
        ("roger_room", {"action": "leave", "room": "dev"}),
    ]
    bob.host.stop()  # or its receipts would change the rows meanwhile
    hints = annotations(client)
    promised = [name for name in TOOLS if hints[name]["readOnlyHint"] or hints[name]["idempotentHint"]]
    tried = {(name, arguments.get("action") or next(iter(TOOLS[name].actions))) for name, arguments in calls}
    assert tried == {(name, action) for name in promised for action in TOOLS[name].actions}

    for name, arguments in calls:
        states = [stored(fleet)]
        for _ in range(2):
            assert not client.begin(name, **arguments).result(60).is_error, arguments
            states.append(stored(fleet))
        assert states[2] == states[1], arguments
        assert states[1] == states[0] or not hints[name]["readOnlyHint"], arguments


@pytest.mark.extended
@pytest.mark.parametrize(
    ("driver", "expected"), [(Codex, {"roger_board", "roger_ack"}), (Claude, set())], ids=["codex", "claude"]
)
def test_a_tool_that_sends_or_destroys_never_runs_without_approval(driver, expected, fleet, tmp_path):
    host = fleet.host()
    calls = {
        "roger_board": {},
        "roger_ack": {"claimTokens": ["none"]},
        "roger_send": {"to": "@me", "body": "hello"},
        "roger_claim": {"keys": ["key"]},
    }
    with Model() as model, driver(tmp_path, model, env={"ROGER_WILCO_CONFIG": host.config}) as harness:
        subprocess.run([ROGER, "install", harness.name, "--no-approve"], env=harness.env, check=True, timeout=60)
        model.script = on("hello", *(Call(name, arguments) for name, arguments in calls.items()))
        harness.run("hello")  # headless, a call that would ask is refused
        results = dict(zip(calls, (request.results[-1] for request in model.requests[1:]), strict=True))
    ran = {name for name, text in results.items() if not ("approval" in text or "permission" in text)}
    assert ran == expected, results
