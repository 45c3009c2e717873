import pytest

from tests.support.certificates import self_signed
from tests.support.failures import refused
from tests.support.proxy import Proxy


@pytest.fixture
def https_url(fleet, tmp_path):
    """A proxy that ends TLS in front of the coordinator."""
    return Proxy(fleet, self_signed(tmp_path)).url


def test_a_private_ca_is_trusted_only_through_its_file(fleet, https_url, alice):
    with refused("unavailable", "caFile"):
        fleet.host("wary", coordinatorUrl=https_url).agent().board()
    secure = fleet.host("secure", coordinatorUrl=https_url, caFile="ca.pem").agent("secure")
    sent = alice.send("secure", "over TLS")
    assert [m["id"] for m in secure.take()] == [sent.id]
    for name in ("missing.pem", "key.pem"):
        with refused("bad_config", name):
            fleet.host(name, coordinatorUrl=https_url, caFile=name)


def use_proxy(fleet, monkeypatch):
    proxy = Proxy(fleet)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name.upper(), raising=False)
        monkeypatch.setenv(name, "" if name == "no_proxy" else proxy.url.replace("//", "//me:hunter2@"))
    return proxy


def test_proxy_variables_never_capture_loopback(fleet, monkeypatch):
    proxy = use_proxy(fleet, monkeypatch)
    assert fleet.agent("x").address().online
    assert proxy.paths == []


def test_any_other_coordinator_is_reached_through_the_proxy_whose_password_is_never_shown(fleet, monkeypatch):
    proxy = use_proxy(fleet, monkeypatch)  # which opens no tunnel, so the name is never looked up
    problem = fleet.host("far", coordinatorUrl="https://roger.invalid").parts.link.problem
    assert proxy.paths[0] == "roger.invalid:443"
    assert ("a proxy refused" in problem.message, "hunter2" in problem.message) == (True, False)


def test_a_credential_for_another_host_is_reported(fleet):
    problem = fleet.host("a", hostId="b").parts.link.problem
    assert (problem.code, "hostId is b" in problem.message) == ("bad_config", True)
