import json
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest

from roger_contract import limits
from roger_contract.operations import OPERATIONS
from roger_coordinator.trust import hosts
from tests.rig.waiting import until
from tests.support.cases import on_one_fleet
from tests.support.failures import refused

SERVED = [operation for operation in OPERATIONS.values() if operation.scope != "local"]


def nested(depth):
    return b"[" * depth + b"]" * depth


def test_every_route_but_health_needs_a_credential(fleet):
    fleet.host("a")
    with httpx.Client(base_url=fleet.url) as http:
        assert http.get("/health").status_code == 200
        for headers in ({}, {"Authorization": "Bearer rw_wrong"}, {"Authorization": b"Bearer \xff"}):
            answers = [http.post(operation.path, content=b"{", headers=headers) for operation in SERVED]
            answers += [http.get(path, headers=headers) for path in ("/v1/stream", "/v1/openapi.json")]
            assert {(a.status_code, a.json()["error"]["code"]) for a in answers} == {(401, "unauthorized")}


def test_credentials_are_stored_only_as_hashes(fleet):
    credential = fleet.host("a").credential
    [(stored,)] = fleet.sql("SELECT encode(digest, 'escape') || c::text FROM credentials c")
    assert credential[3:] not in stored


def test_a_host_acts_only_for_its_own_sessions(fleet, alice, bob):
    sent = alice.send("bob", "x")
    alice.sees(sent.id, "received")
    as_bob = fleet.host("a").http(bob.id)
    for name, request in {
        "send": {"to": "alice", "body": "x"},
        "claim": {"keys": ["k"]},
        "identity": {"alias": "mallory"},
        "inbox": {},
        "file": {"id": sent.id},
    }.items():
        assert as_bob.post(name, json=request).json()["error"]["code"] == "forbidden"
    forged = {"session": bob.id, "id": sent.id, "seq": 1, "state": "delivered", "evidence": "transcript"}
    as_bob.post("report", json={"outcomes": [forged, forged | {"state": "dead"}]}).raise_for_status()
    assert as_bob.post("heartbeat", json={"live": [{"session": bob.id}], "ended": [bob.id]}).json()["unknown"] == [
        bob.id
    ]
    as_bob.post("register", json={"session": "thief", "workspace": "app", "succeeds": bob.id}).raise_for_status()
    assert alice.status(sent.id).state == "received"
    assert (alice.find("bob").address, alice.find("bob").live) == (bob.at, True)


def test_revoking_closes_the_stream_and_the_daemon_says_why(fleet, bob):
    fleet.transact(lambda tx: hosts.revoke(tx, "b"))
    link = fleet.host("b").parts.link
    until(lambda: link.problem and link.problem.code == "unauthorized", "the daemon to be refused")
    with refused("unauthorized", "roger host add"):
        bob.send("bob", "this is not queued as if the network were down")


@on_one_fleet(
    ("content", "code", "words"),
    [
        (b'{"to": "alice"', "validation_failed", "not JSON"),
        (b"[]", "validation_failed", "object"),
        (b'{"to":"alice","body":"\xe9"}', "validation_failed", "UTF-8"),
        ('{"to":"alice","body":"x"}'.encode("utf-16"), "validation_failed", "UTF-8"),
        (b'{"to":"alice","body":"\\u0000"}', "validation_failed", "body: text cannot hold a NUL"),
        (b'{"to":"alice","body":"\\ud800"}', "validation_failed", "body: not valid UTF-8"),
        (b'{"to":"alice","body":"x","\\ud800":1}', "validation_failed", "not valid UTF-8"),
        (b'{"to":"alice","body":"x","data":{"k\\u0000":1}}', "validation_failed", "data"),
        (b'{"to":"alice","body":"x","data":[NaN]}', "validation_failed", "NaN"),
        (b'{"to":"alice","body":"x","expiresIn":1e999}', "validation_failed", "expiresIn"),
        (b'{"to":"alice","body":"x","expiresIn":' + b"9" * 400 + b"}", "validation_failed", "expiresIn"),
        (b'{"to":"alice","body":"x","data":' + b"9" * 5000 + b"}", "validation_failed", "not JSON"),
        (b'{"to":"alice","body":"x","data":' + nested(33) + b"}", "validation_failed", "nested too deeply"),
        (nested(200_000), "validation_failed", "nested too deeply"),
        (b'{"to":"alice","body":7}', "validation_failed", "body"),
        (b'{"to":"alice","bdy":"x"}', "validation_failed", "Did you mean body?"),
        (b'{"to":"a b","body":"x"}', "validation_failed", "names nobody"),
        (b'{"to":"alice","body":"x","task":"yes"}', "validation_failed", "task"),
        (b'{"to":"alice","body":"' + b"x" * 65537 + b'"}', "oversized_content", "body: 65537 bytes"),
        (b'{"to":"alice","body":"x","data":"' + b"x" * 65537 + b'"}', "oversized_content", "data"),
        (b'{"to":"alice","body":"x","subject":"' + b"x" * 81 + b'"}', "oversized_content", "subject"),
        (b'{"to":"alice","body":"x","type":"' + b"x" * 17 + b'"}', "oversized_content", "type"),
        (b" " * (limits.REQUEST_BYTES + 1), "oversized_content", "request is over"),
    ],
)
def test_bad_input_gets_a_clear_error_and_stores_nothing(fleet, alice, content, code, words):
    answer = fleet.host("a").http(alice.id).post("send", content=content)
    assert answer.status_code in (413, 422)
    assert answer.json()["error"]["code"] == code
    assert words in answer.json()["error"]["message"]
    assert fleet.sql("SELECT FROM messages") == []


def test_null_means_absent_and_the_deepest_data_gets_through(fleet, alice):
    data = json.loads(nested(32))
    request = {"to": "alice", "body": "x", "type": None, "task": None, "awaitRecipient": None, "data": data}
    assert fleet.host("a").http(alice.id).post("send", json=request).status_code == 200
    assert alice.send("alice", "x", data=data).state == "accepted"
    assert [m["data"] for m in alice.take(2)] == [data, data]


def test_other_mistakes_have_the_same_shape(fleet, alice):
    http = fleet.host("a").http()
    for answer, code in (
        (http.post("nonsense"), "unknown_operation"),
        (http.get("send"), "unknown_operation"),
        (http.post("check"), "validation_failed"),
        (http.post("check", headers={"Roger-Session": "a b"}), "validation_failed"),
        (http.post("check", headers={"Roger-Session": alice.id, "Roger-Workspace": "%00"}), "validation_failed"),
        (http.post("check", headers={"Roger-Session": "stranger"}), "unknown_session"),
    ):
        assert answer.json()["error"]["code"] == code
    assert [s["alias"] for s in http.post("board").json()["sessions"]] == ["alice"]  # an operator needs no session


@pytest.mark.parametrize("path", ["/v1/sends", "/v1/join", "/v1/token/send"])
def test_a_stranger_is_refused_before_any_of_the_body_has_come(fleet, path):
    with closing(HTTPConnection("127.0.0.1", fleet.coordinator.port, timeout=30)) as stranger:
        stranger.request("POST", path, headers={"Content-Length": "100"})
        assert stranger.getresponse().status == 401
