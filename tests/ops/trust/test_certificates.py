import json
import socket
import ssl
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from cryptography import x509

from roger_coordinator.api import port
from roger_coordinator.trust import authority, tls
from tests.ops.trust.admin import Configured
from tests.support.cases import on_one_fleet
from tests.support.failures import refused
from tests.support.proxy import Proxy


def presented(number, ca, name="localhost"):
    context = ssl.create_default_context(cadata=ca)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with socket.create_connection(("127.0.0.1", number)) as raw, context.wrap_socket(raw, server_hostname=name) as end:
        return x509.load_der_x509_certificate(end.getpeercert(binary_form=True))


@pytest.fixture
def company(tmp_path, monkeypatch):
    """An operator's CA, and a certificate from it."""
    monkeypatch.chdir(tmp_path)
    ca = authority.create("company", datetime.now(UTC))
    pair = authority.issue(ca, ["localhost", "127.0.0.1"], datetime.now(UTC))
    (tmp_path / "company.pem").write_text(ca.certificate + ca.private_key)
    (tmp_path / "cert.pem").write_text(pair.certificate)
    (tmp_path / "key.pem").write_text(pair.private_key)
    return ca


def test_the_private_certificate_is_renewed_under_open_streams(fleet, secure, alice):
    certificate, ca = fleet.coordinator.certificate, secure("host", "ca")["certificate"]
    certificate.clock = lambda: datetime.now(UTC) - timedelta(days=11)
    old = presented(fleet.coordinator.port, ca)
    far = secure.join("far").agent("far")
    assert presented(fleet.coordinator.port, ca) == old
    tickets = fleet.sql("SELECT ticket FROM daemons ORDER BY number")

    certificate.clock = lambda: datetime.now(UTC)
    assert presented(fleet.coordinator.port, ca).not_valid_after_utc > old.not_valid_after_utc + timedelta(days=10)
    alice.send("far", "still connected")
    far.take()
    assert fleet.sql("SELECT ticket FROM daemons ORDER BY number") == tickets


def test_every_replica_and_every_restart_has_the_same_ca(fleet, secure):
    ca = secure("host", "ca")["certificate"]
    secure.reconfigure(tls="private", publicUrl="https://roger.test")
    for number in (fleet.coordinator.port, secure.replica()):
        assert presented(number, ca, "roger.test")
    assert "not for other.test" in secure.refusal("host", "invite", "x", "--url", "https://other.test")


def test_a_config_that_is_written_here_gets_the_ca(fleet, secure, tmp_path):
    secure("host", "add", "x", "--write", tmp_path / "x.json")
    assert Configured(fleet, "x", tmp_path / "x.json").parts.link.online
    assert "roger host ca" in secure.run("host", "add", "y")[2]


def test_the_operators_certificate_is_served_and_read_again(fleet, admin, company, tmp_path):
    admin.reconfigure(certFile="cert.pem", keyFile="key.pem", caFile="company.pem", publicUrl=admin.https_url)
    assert admin.join("far").parts.link.online
    assert httpx.get(f"{fleet.url}/v1/ca.pem", trust_env=False).text == company.certificate  # and not its key

    first = presented(fleet.coordinator.port, company.certificate)
    renewed = authority.issue(company, ["localhost"], datetime.now(UTC))
    (tmp_path / "cert.pem").write_text(renewed.certificate)
    assert presented(fleet.coordinator.port, company.certificate) == first
    (tmp_path / "key.pem").write_text(renewed.private_key)
    assert presented(fleet.coordinator.port, company.certificate) != first


def test_a_code_that_names_no_ca_needs_one_that_is_trusted(admin, company, monkeypatch):
    monkeypatch.setattr("roger_ops.remote._PAUSES", ())
    admin.reconfigure(certFile="cert.pem", keyFile="key.pem", publicUrl=admin.https_url)
    code = admin.invite("x")
    assert "not trusted" in admin.refusal("join", code)
    assert admin("join", code, "--ca-file", "company.pem")["hostId"] == "x"


@on_one_fleet(
    ("values", "words"),
    [
        ({"listen": "0.0.0.0:7073"}, 'tls to "proxy"'),
        ({"listen": "[::]:7073"}, "Plain HTTP"),
        ({"certFile": "cert.pem"}, "go together"),
        ({"tls": "private", "certFile": "cert.pem", "keyFile": "key.pem"}, "Remove one"),
    ],
)
def test_an_unsafe_or_unclear_config_is_refused_before_anything_listens(admin, tmp_path, values, words):
    (tmp_path / "bad.json").write_text(json.dumps(values))
    assert words in admin.refusal("coordinator", tmp_path / "bad.json")


def test_files_that_will_not_do_are_named(company):
    with refused("bad_config", "missing.pem", "No such file"):
        tls.Supplied("missing.pem", "key.pem")
    with refused("bad_config", "its key"):
        tls.Supplied("cert.pem", "company.pem")


def test_plain_http_is_for_loopback_alone_and_a_bad_opening_delays_nobody(fleet, secure, monkeypatch):
    address = ("127.0.0.1", fleet.coordinator.port)
    with socket.create_connection(address), socket.create_connection(address) as garbled:
        garbled.sendall(b"\x16 is not followed by a handshake")
        assert httpx.get(f"{fleet.url}/health", trust_env=False).status_code == 200
    monkeypatch.setattr(port, "is_loopback", lambda _: False)
    answer = httpx.get(f"{fleet.url}/health", trust_env=False)
    assert (answer.status_code, "https://" in answer.json()["error"]["message"]) == (403, True)


def test_behind_a_proxy_a_code_pins_the_proxys_ca(fleet, admin, company):
    proxy = Proxy(fleet, tls.Supplied("cert.pem", "key.pem").context())
    admin.reconfigure(tls="proxy", caFile="company.pem", publicUrl=proxy.url)
    assert admin.join("far").parts.link.online
    tls.check(replace(fleet.settings, listen="0.0.0.0:7073"))  # which without a proxy would raise
