"""Daemons and HTTP clients against a coordinator of another release."""

import json
import re

import pytest

from roger_contract import versions
from roger_contract.errors import RogerError
from roger_contract.models.link import DAEMON_HEADER, NEW_DAEMON
from roger_contract.versions import PROTOCOL
from roger_wilco.channel import Channel
from tests.rig.waiting import until
from tests.support.failures import refused
from tests.versions.release import NEXT, ROOT, health, upgrade_coordinator, upgrade_daemon

TOO_OLD = "The {0} is too old for the {1}: it speaks protocol {2}, and the {1} speaks {3}"
OLD_COORDINATOR = TOO_OLD.format("coordinator", "daemon", PROTOCOL, NEXT)
OLD_DAEMON = TOO_OLD.format("daemon", "coordinator", PROTOCOL, NEXT)
LACKING = f"The coordinator is too old for it: it speaks protocol {PROTOCOL}, and the daemon {NEXT}. Upgrade the coord"


def doctor(host, **variables):
    checks = host.json("doctor", PATH="", **variables)["checks"]
    return {check["check"]: f"{check['found']} {check['fix']}" for check in checks if check["outcome"] == "failed"}


def test_sends_wait_for_a_coordinator_that_is_too_old(fleet, host, bob, breaking):
    def roger(*arguments):
        return host.json(*arguments, **breaking.variables)

    upgrade_daemon(host, breaking)
    first, second = (roger("send", "bob@app", body) for body in ("one", "two"))
    for sent in (first, second):
        assert sent["state"] == "queued"
        assert OLD_COORDINATOR in sent["cautions"][0]["message"]
    assert OLD_COORDINATOR in roger("status", first["id"])["why"]
    assert OLD_COORDINATOR in roger("board")["error"]["message"]
    assert health(host).problem.code == "version_mismatch"
    failed = doctor(host, **breaking.variables)
    assert failed.keys() == {"version", "stream"}
    assert "Upgrade Roger-Wilco on the coordinator's machine" in failed["version"]

    upgrade_coordinator(fleet, breaking)
    until(lambda: health(host).queued == 0, "the outbox to drain")
    assert [message["body"] for message in roger("log")["messages"]] == ["one", "two"]


def test_a_daemon_that_is_too_old_keeps_its_mail_and_its_sends_until_it_is_upgraded(fleet, alice, bob, breaking):
    bob.send("alice", "before")
    alice.expect()
    upgrade_coordinator(fleet, breaking)
    until(lambda: alice.health().problem.code == "version_mismatch", "the daemon to hear of it")
    sent = alice.send("bob", "meanwhile")
    newcomer = alice.host.agent("newcomer").send("bob", "unregistered")
    assert (sent.state, newcomer.state) == ("queued", "queued")
    assert OLD_DAEMON in sent.cautions[0].message
    assert OLD_DAEMON in alice.status(sent.id).why
    assert [message.body for message in alice.mailbox()] == ["before"]
    assert "Upgrade Roger-Wilco on this host" in doctor(alice.host)["version"]

    upgrade_daemon(alice.host, breaking)
    until(lambda: health(alice.host).queued == 0, "the outbox to drain")
    log = alice.host.json("log", **breaking.variables)["messages"]
    assert [message["body"] for message in log] == ["before", "meanwhile", "unregistered"]


@pytest.mark.extended
def test_a_newer_daemon_works_and_says_what_its_coordinator_lacks(host, alice, bob, compatible):
    upgrade_daemon(host, compatible)
    alice.send("bob", "plain")
    bob.sees(bob.send("alice", "back").id, "received")
    error = host.json("send", "bob@app", "new", "--sealed", **compatible.variables)["error"]
    assert (error["code"], error["details"]["upgrade"]) == ("validation_failed", "coordinator")
    assert "sealed: no such field" in error["message"]
    assert LACKING in error["message"]
    assert [message.body for message in bob.mailbox()] == ["plain"]

    line = Channel({"session": alice.id}, str(host.config))
    with line, refused("unknown_operation", "/v1/census", LACKING):
        line.call("census")
    for method, params in (
        ("cnesus", {}),
        ("send", {"to": "bob", "body": "x", "saeled": True}),
        ("find", {"who": "x"}),
    ):
        with line, pytest.raises(RogerError) as mistake:
            line.call(method, params)
        assert "upgrade" not in json.dumps(mistake.value.to_wire()).lower()
    assert "They work together" in doctor(host, **compatible.variables)["version"]


@pytest.mark.extended
def test_a_queued_send_that_the_coordinator_cannot_read_waits_and_holds_up_only_its_sender(
    fleet, host, bob, compatible
):
    def send(script, body, *options):
        return host.json("send", "bob@app", body, "--as", script, *options, **compatible.variables)["id"]

    upgrade_daemon(host, compatible)
    fleet.stop_coordinator()
    stuck, _, _ = send("x", "new", "--sealed"), send("x", "behind"), send("y", "beside")
    withdrawn, _ = send("z", "regretted", "--priority", "soon"), send("z", "freed")
    fleet.start_coordinator()
    until(lambda: health(host).queued == 4, "the others to go")
    assert [message.body for message in bob.mailbox()] == ["beside"]
    until(lambda: health(host).online, "the stream")
    until(lambda: LACKING in host.json("status", stuck)["why"], "its status to say why it is queued")

    assert host.json("cancel", withdrawn, "--as", "z")["state"] == "cancelled"
    until(lambda: health(host).queued == 2, "the send behind the cancelled one to go")
    upgrade_coordinator(fleet, compatible)
    assert [envelope["body"] for envelope in bob.expect(4)] == ["beside", "freed", "new", "behind"]


@pytest.mark.extended
def test_an_older_host_passes_over_what_a_newer_coordinator_adds(fleet, alice, bob, compatible):
    upgrade_coordinator(fleet, compatible)
    until(lambda: alice.health().online and bob.health().online, "the daemons to reconnect")
    bob.listen()
    sent = alice.host.http(alice.id).post("/send", json={"to": "bob", "body": "x", "priority": "soon"}).json()
    assert sent["postage"] == 1
    assert bob.notification(30).priority == "normal"
    assert bob.receive(moment="idle").offers[0].priority == bob.read(sent["id"]).priority == "soon"
    assert "soon" in bob.host.roger("log").stdout

    pin = f"INSERT INTO directives (host, kind, session, message_id) VALUES ('b', 'pin', '{bob.id}', '{sent['id']}')"
    fleet.sql_directly(pin)
    bob.host.stop()
    bob.host.start()
    until(lambda: not fleet.sql_directly("SELECT FROM directives"), "the directive to be reported")
    assert [envelope["id"] for envelope in bob.take()] == [sent["id"]], "it was not taken for a recall"
    alice.sees(sent["id"], "delivered")


def test_a_daemon_of_the_first_protocol_is_told_to_upgrade(host):
    headers = {versions.HEADER: "1", versions.OLDEST_HEADER: "1", DAEMON_HEADER: NEW_DAEMON}
    http = host.http()
    for answer in (http.post("/sends", json={"items": []}, headers=headers), http.get("/stream", headers=headers)):
        error = RogerError.from_wire(answer.json())
        assert (error.code, error.upgrade, error.transient) == ("version_mismatch", "daemon", True)
        assert "it speaks protocol 1" in error.message


def test_the_version_headers_of_an_http_request_are_checked(host, alice):
    http = host.http(alice.id)

    def error(path, body=None, **said):
        headers = {versions.HEADER: said.get("speaks"), versions.OLDEST_HEADER: said.get("oldest")}
        return http.post(path, json=body or {}, headers={k: v for k, v in headers.items() if v}).json().get("error")

    assert [error("/board"), error("/board", speaks="1"), error("/board", speaks="9", oldest="1")] == [None] * 3
    for path in ("/board", "/census", "/join", "/token/send", "/confirm", "/stream"):
        assert error(path, speaks="9", oldest="9")["details"] == {
            "upgrade": "coordinator",
            "client": 9,
            "coordinator": PROTOCOL,
        }
    for path, body in (("/census", {}), ("/board", {"sorted": True}), ("/log", {"state": "lost"})):
        assert "Unless that is a mistake, the coordinator is too old" in error(path, body, speaks="9")["message"]
        assert "too old" not in error(path, body)["message"] + error(path, body, speaks="1")["message"]
    for nonsense in ("0", "-1", "1.0", "one", "1, 2", "9" * 5000):
        assert error("/board", speaks=nonsense)["details"] == {"field": versions.HEADER}
    assert http.get(f"{host.fleet.url}/health", headers={versions.OLDEST_HEADER: "9"}).status_code == 200


def test_an_http_client_that_is_too_old_is_told_and_one_that_names_no_protocol_is_served(fleet, host, breaking):
    upgrade_coordinator(fleet, breaking)
    answer = host.http().post("/board", headers=versions.HEADERS)
    assert (answer.status_code, answer.json()["error"]["details"]["upgrade"]) == (400, "client")
    assert host.http().post("/about").json()["protocol"] == NEXT


def test_the_document_names_the_protocol():
    assert re.findall(r"\*\*protocol (\d+)\*\*", (ROOT / "docs/contract.md").read_text()) == [str(PROTOCOL)]
