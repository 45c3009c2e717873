"""`roger mcp`, through the SDK's client."""

import asyncio
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from roger_contract import ids, limits
from roger_contract.models.local import Transcript
from roger_contract.tools import TOOLS
from roger_hostd.api.methods import waiting
from tests.adapters.mcp.client import McpClient
from tests.rig.waiting import until
from tests.support.fleet import ROGER


@pytest.fixture
def serve(fleet):
    def start(*arguments, **variables):
        env = fleet.host("a").environment(ROGER_WILCO_WORKSPACE="app", **variables)
        return fleet.closing(McpClient([ROGER, "mcp", *arguments], env=env))

    return start


def blocked(fleet):
    return sum(session.requests for session in fleet.host("a").parts.roster.sessions.loaded())


def test_with_no_config_it_lists_its_tools_and_a_call_says_what_to_do():
    client = McpClient([ROGER, "mcp"], env=dict(os.environ))
    try:
        listed = client.portal.call(client.sdk.list_tools)
        failure = client.begin("roger_board").result()
    finally:
        client.close()
    assert [tool.name for tool in listed.tools] == list(TOOLS)
    assert failure.is_error
    assert failure.structured_content is None
    assert "roger up" in failure.content[0].text


def test_given_no_session_it_makes_one_that_ends_with_it(serve, bob):
    inherited = dict.fromkeys(["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "PI_SESSION_ID"], bob.id)
    first = serve("--alias", "reviewer", **inherited)
    session = bob.find("reviewer", wait=30)
    assert (session.kind, session.evidence, session.live) == ("agent", "token", True)
    assert first.json("roger_identity")["address"] == session.address != bob.at
    first.close()
    until(lambda: len(bob.board().sessions) == 1, "the session to end")
    assert serve("--alias", "reviewer").json("roger_identity")["alias"] == "reviewer"


@pytest.mark.extended
def test_the_variable_names_its_session_only_if_the_client_set_it_for_the_server(serve, fleet):
    assert serve(ROGER_WILCO_SESSION="chosen").json("roger_identity")["address"] == "fleet:chosen"
    env = fleet.host("a").environment(ROGER_WILCO_SESSION="outer")
    wrapped = fleet.closing(McpClient(["/bin/sh", "-c", '"$0" mcp; exit', ROGER], env=env))
    assert wrapped.json("roger_identity")["address"] == "fleet:outer"
    inner = fleet.closing(McpClient(["/bin/sh", "-c", 'cat | "$0" mcp', ROGER], env=env))  # the shell is its client
    assert inner.json("roger_identity")["address"] != "fleet:outer"


def test_a_fetch_waits_and_leases_and_an_ack_gives_each_rejection_its_reason(serve, fleet, bob):
    client, other = serve("--alias", "reader"), fleet.agent("other", transcript=None)
    bob.find("reader", wait=30)
    waiting = client.begin("roger_inbox", wait=60, limit=1)
    until(lambda: blocked(fleet), "the fetch to block")
    sent = [bob.send("reader", body).id for body in ("lapses", "acked", "cancelled")]
    [lapsing] = json.loads(waiting.result(60).content[0].text)["messages"]
    assert (lapsing["body"], bool(lapsing["claimExpiresAt"])) == ("lapses", True)
    bob.sees(sent[2], "received")
    acked, cancelled = (message["claimToken"] for message in client.json("roger_inbox")["messages"])
    assert client.json("roger_ack", claimTokens=[acked])["acked"] == [acked]
    assert bob.sees(sent[1], "delivered").evidence == "token"

    def reason(token):
        return client.json("roger_ack", claimTokens=[token])["rejected"][0]["reason"]

    bob.cancel(sent[2])
    bob.send("other", "not yours")
    foreign = other.fetch(wait=30).messages[0].claim_token
    fleet.advance(limits.LEASE_SECONDS + 1)
    until(lambda: reason(cancelled) == "message_settled", "the recall")
    reasons = [reason(token) for token in (lapsing["claimToken"], acked, foreign, "nothing")]
    assert reasons == ["claim_expired", "already_acknowledged", "foreign_token", "unknown_token"]
    assert [message["body"] for message in client.json("roger_inbox")["messages"]] == ["lapses"]


def test_a_call_that_blocks_holds_up_no_other_and_stops_when_cancelled(serve, fleet, bob):
    client = serve("--alias", "reader")
    bob.claim(["the-key"])
    calls = [client.begin("roger_claim", keys=["the-key"], wait=600), client.begin("roger_inbox", wait=600)]
    until(lambda: blocked(fleet) == 2, "both to block")
    assert client.json("roger_board")["claims"]
    for call in calls:
        call.cancel()
    until(lambda: not blocked(fleet), "both to stop")
    bob.sees(bob.send("reader", "still there").id, "received")
    assert client.json("roger_inbox")["messages"][0]["body"] == "still there"


def test_a_call_that_asks_to_block_for_longer_than_the_client_allows_returns_in_time(serve, bob):
    client = serve("--alias", "lead", "--timeout", "4")
    bob.claim(["the-key"])
    text = client.text("roger_send", to="bob", body="work", task=True, wait=600)
    assert bob.expect()[0]["id"][-8:] in text
    assert "Nothing has failed" in text
    assert "call again" in client.json("roger_claim", keys=["the-key"], wait=600)["error"]["message"]


def test_a_wait_outlasts_a_restart_of_the_daemon(serve, fleet, bob):
    with ThreadPoolExecutor() as pool:
        calling = pool.submit(serve().text, "roger_send", to="bob", body="work", task=True, wait=600)
        [task] = bob.take()
        fleet.host("a").stop()
        fleet.host("a").start()
        bob.reply(task["id"], "done", move="result")
    assert '"succeeded":true' in calling.result()
    assert len(bob.mailbox()) == 1


def test_a_send_that_the_daemon_leaves_unanswered_returns_in_time_with_its_id(serve, fleet, bob, monkeypatch):
    async def never(*_):
        await asyncio.Future()

    monkeypatch.setattr(waiting, "outcome", never)
    error = serve("--timeout", "4").json("roger_send", to="bob", body="work", task=True, wait=1)["error"]
    assert f"may have been sent as {bob.expect()[0]['id']}" in error["message"]


@pytest.mark.extended
def test_it_exits_at_the_end_of_its_input_even_in_a_blocking_call(fleet):
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "old", "version": "1"}}
    requests = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "roger_inbox", "arguments": {"wait": 600}}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([ROGER, "mcp"], env=fleet.host("a").environment(), text=True, bufsize=1, **pipes) as server:
        try:
            server.stdin.writelines(json.dumps({"jsonrpc": "2.0"} | request) + "\n" for request in requests)
            until(lambda: blocked(fleet), "the fetch to block")
            assert server.communicate(timeout=45)[1] == ""
        finally:
            server.kill()
    assert server.returncode == 0


@pytest.mark.parametrize(
    "arguments", [["--alias", "no spaces"], ["--harness", "codex", "--session", "mine"], ["--timeout", "0"]]
)
@pytest.mark.extended
def test_bad_options_are_refused_at_once(fleet, arguments):
    done = fleet.host("a").roger("mcp", *arguments)
    assert (bool(done.returncode), done.stdout, bool(done.stderr)) == (True, "", True)


def test_for_claude_code_it_acts_for_whichever_session_its_parent_named_last(serve, fleet):
    client = serve("--harness", "claude", CLAUDE_CODE_SESSION_ID="stale")
    assert "roger doctor" in client.json("roger_board")["error"]["message"]
    first = fleet.agent("worker")
    assert client.json("roger_identity")["address"] == first.at
    heir = fleet.agent(cleared=True)
    assert client.json("roger_identity")["address"] == heir.at


def test_for_codex_it_acts_for_each_calls_thread_and_keeps_mail_from_subagents(serve, fleet, bob, tmp_path):
    client, thread = serve("--harness", "codex", CODEX_HOME=str(tmp_path)), ids.mint()
    own, child = {"threadId": thread, "sessionId": thread}, {"threadId": ids.mint(), "sessionId": thread}
    assert client.json("roger_identity", own)["address"] == client.json("roger_identity", child)["address"]
    assert client.json("roger_identity", {"threadId": "other"})["address"] == "fleet:other"
    profile = fleet.host("a").parts.roster.sessions[thread].profile
    assert profile.transcript == Transcript("codex", str(tmp_path / "sessions"))
    bob.sees(bob.send(f"fleet:{thread}", "for the parent").id, "received")
    assert "subagent" in client.json("roger_inbox", child)["error"]["message"]
    assert "for the parent" in client.text("roger_inbox", own)
    assert client.json("roger_board")["error"]["code"] == "validation_failed"
