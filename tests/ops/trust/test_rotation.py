import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from roger_coordinator.db import topics
from roger_ops import configs
from tests.rig.waiting import until
from tests.support.failures import refused


def works(host):
    """Whether the host's first credential still works."""
    return host.http().post("board").status_code == 200


@pytest.mark.policy(sends_per_minute=10**6, undelivered=10**6)
@pytest.mark.parametrize("by_code", [True, False])
def test_no_send_fails_or_queues_during_a_rotation(admin, alice, bob, by_code):
    done, sent, script = threading.Event(), [], alice.host.client(script="load")

    def traffic():
        while not done.is_set():
            sent.append(script.send(bob.at, str(len(sent))))

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(traffic)
        try:
            for host in (alice.host, bob.host):
                if by_code:
                    admin("join", admin("host", "rotate", host.name)["code"], "--config", host.config)
                else:
                    admin("host", "rotate", host.name, "--write", host.config)
            before = len(sent)
            until(lambda: len(sent) > before + 2 or sending.done(), "more sends")
        finally:
            done.set()
        sending.result()
    assert {one.state for one in sent} == {"accepted"}
    until(lambda: script.status(sent[-1].id).state == "received", "the last to arrive")
    assert bob.verify().count == len(sent)
    assert (works(alice.host), works(bob.host), admin.listed("a")["rotating"]) == (False, False, False)


def test_a_printed_credential_displaces_the_old_one_when_a_daemon_uses_it(admin, alice, monkeypatch):
    host, credential = alice.host, admin("host", "rotate", "a", "--print")["credential"]
    host.stop()
    host.start()
    assert (works(host), admin.listed("a")["rotating"]) == (True, True)
    monkeypatch.setenv("ROGER_WILCO_CREDENTIAL", credential)
    host.stop()
    host.start()
    assert (host.parts.link.online, works(host)) == (True, False)


def test_a_rotation_that_cannot_be_done_changes_nothing(admin, alice, bob):
    assert "left alone" in admin.refusal("host", "rotate", "a", "--write", bob.host.config)
    assert admin.refusal("host", "rotate", "nobody").startswith("not_found")
    assert (works(alice.host), admin.listed("a")["rotating"]) == (True, False)


def test_revoking_closes_the_stream_on_another_replica_and_the_mail_waits(fleet, admin, alice):
    host = admin.join("far", "--url", url := f"http://127.0.0.1:{admin.replica()}")
    far, link = host.agent("far"), host.parts.link
    admin("host", "revoke", "far")
    until(lambda: link.problem and link.problem.code == "unauthorized", "the daemon to be refused")
    sent = alice.send("far", "kept")
    assert alice.status(sent.id).state == "accepted"

    admin("join", admin.invite("far", "--url", url), "--config", host.config)
    assert [message["id"] for message in far.take()] == [sent.id]
    host.stop()


def test_a_daemon_does_not_take_up_another_hosts_credential(admin, alice, bob):
    configs.write(str(alice.host.config), configs.read(str(bob.host.config)))
    admin("host", "revoke", "a")
    link = alice.host.parts.link
    until(lambda: link.problem and link.problem.code == "unauthorized", "the daemon to be refused")


def test_a_request_that_blocks_outlasts_a_rotation_but_not_a_revocation(fleet, admin, alice, bob):
    bob.claim("deploy")
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(alice.claim, "deploy", wait=60)
        fleet.await_blocked(topics.CLAIMS)
        admin("host", "rotate", "a", "--write", alice.host.config)
        assert not waiting.done()
        admin("host", "revoke", "a")
        with refused("unauthorized", "revoked"):
            waiting.result()
