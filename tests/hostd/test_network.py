"""Proxies, name look-ups and trust, against real servers on loopback."""

import base64
import os
import socket
import ssl
import time

import pytest

from roger_hostd.link import client, http, proxies
from tests.hostd.servers import CREDENTIAL, HttpProxy, Listener, Server, SocksProxy, ask, link_to
from tests.support.certificates import self_signed
from tests.support.failures import refused

NAME = "coordinator.test"


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """Clears the environment, and stands in for the resolver. Returns the names that it was asked for."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)
    names, real = [], socket.getaddrinfo

    def resolve(name, *rest, **options):
        names.append(os.fsdecode(name))
        return real("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return names


@pytest.fixture
def tls(tmp_path):
    return self_signed(tmp_path)


@pytest.fixture
async def server(tls):
    async with Server().listening(tls) as listening:
        yield listening


@pytest.fixture
def call(server, tmp_path):
    """Makes two requests to the server by its name."""

    async def twice(host=NAME, ca_file=str(tmp_path / "ca.pem")):
        async with link_to(f"https://{host}:{server.port}/under", ca_file=ca_file) as link:
            await ask(link)
            await ask(link)

    return twice


@pytest.mark.parametrize(
    ("kind", "variable", "scheme", "login"),
    [
        (HttpProxy, "HTTPS_PROXY", "http://", base64.b64encode(b"me:a@b").decode()),
        (HttpProxy, "https_proxy", "", base64.b64encode(b"me:a@b").decode()),
        (SocksProxy, "ALL_PROXY", "socks5://", (b"me", b"a@b")),
        (SocksProxy, "HTTPS_PROXY", "socks5h://", (b"me", b"a@b")),
        (SocksProxy, "all_proxy", "socks://", (b"me", b"a@b")),
    ],
)
async def test_a_proxy_gets_its_password_and_the_name_and_sees_nothing_else(
    server, call, lookups, monkeypatch, kind, variable, scheme, login
):
    async with kind(server).listening() as proxy:
        monkeypatch.setenv(variable, f"{scheme}me:a%40b@127.0.0.1:{proxy.port}")
        await call()
    assert (proxy.targets, proxy.logins) == ([f"{NAME}:{server.port}"], [login])
    assert [head.partition(" HTTP")[0] for head in server.heads] == ["POST /under/v1/leave"] * 2
    assert "Proxy" not in server.heads[0] and CREDENTIAL in server.heads[0]
    assert CREDENTIAL.encode() not in proxy.relayed and NAME not in lookups


async def test_a_proxy_that_speaks_tls_is_trusted_by_the_system_and_not_by_the_pinned_ca(
    server, call, tmp_path, monkeypatch
):
    (tmp_path / "company").mkdir()
    async with HttpProxy(server).listening(self_signed(tmp_path / "company")) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        with refused("unavailable", f"through the proxy {proxy.url}", "not trusted"):
            await call()
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "company" / "ca.pem"))
        await call()
    assert proxy.targets == [f"{NAME}:{server.port}"]


@pytest.mark.parametrize(("host", "no_proxy"), [("127.0.0.1", ""), (NAME, "[::1], fd00::/8, .test")])
async def test_loopback_and_what_no_proxy_names_are_reached_directly(server, call, monkeypatch, host, no_proxy):
    async with SocksProxy(server).listening() as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.port}")
        monkeypatch.setenv("NO_PROXY", no_proxy)
        await call(host)
    assert (proxy.connections, len(server.heads)) == (0, 2)


@pytest.mark.parametrize(
    ("host", "no_proxy", "is_direct"),
    [
        ("localhost", "", True),
        ("[::1]", "", True),
        ("roger.corp.test", "*", True),
        ("roger.corp.test", "other.test, corp.test", True),
        ("roger.corp.test", "roger.corp.test:7073", True),
        ("roger.corp.test", "roger.corp.test:443, orp.test, 192.0.2.0/24", False),
        ("192.0.2.7", "corp.test, 192.0.2.0/24", True),
        ("192.0.2.7", "198.51.100.0/24, 2001:db8::/32", False),
        ("[2001:db8::1]", "2001:db8::1", True),
    ],
)
def test_what_no_proxy_covers(monkeypatch, host, no_proxy, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxies.for_url(f"https://{host}:7073") == (None if is_direct else "http://proxy.test:3128")


@pytest.mark.parametrize("url", ["socks4://me:hunter2@127.0.0.1:1", "http://me:hunter2@127.0.0.1:port"])
async def test_a_proxy_that_cannot_be_used_is_named_without_its_password(call, monkeypatch, url):
    monkeypatch.setenv("ALL_PROXY", url)
    with refused("bad_config", "ALL_PROXY", "NO_PROXY") as caught:
        await call()
    assert "hunter2" not in caught.value.message


async def test_a_socks_proxy_that_never_answers_is_given_up(call, monkeypatch):
    class Mute(Listener):
        async def serve(self, reader, _writer):
            await reader.read()

    monkeypatch.setattr(http, "_CONNECT_SECONDS", 0.1)
    monkeypatch.setattr(client, "_ANSWER_SECONDS", 0.1)
    async with Mute().listening() as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.port}")
        with refused("unavailable", "through the proxy", "no answer in time"):
            await call()


@pytest.mark.extended
async def test_a_look_up_that_waits_for_a_dead_name_server_succeeds(server, call, lookups, monkeypatch):
    def slowly(*arguments, resolve=socket.getaddrinfo, **options):
        time.sleep(5)  # as long as a resolver waits before it asks the next server
        return resolve(*arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", slowly)
    await call()
    assert (lookups, len(server.heads)) == ([NAME], 2)


async def test_without_a_pinned_ca_the_systems_store_decides(server, call, tmp_path, monkeypatch):
    with refused("unavailable", "not trusted", "caFile"):
        await call(ca_file=None)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    await call(ca_file=None)
    assert len(server.heads) == 2


async def test_the_distributions_bundle_is_found_by_a_python_that_was_built_elsewhere(
    server, call, tmp_path, monkeypatch
):
    """Its OpenSSL looks in a folder that does not exist. A test may not add a CA to the real bundle, so that moves."""
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: ssl.DefaultVerifyPaths(None, None, "", "", "", ""))
    monkeypatch.setattr("truststore._openssl._CA_FILE_CANDIDATES", [str(tmp_path / "ca.pem")])
    await call(ca_file=None)
    assert len(server.heads) == 2


async def test_a_pinned_ca_replaces_the_systems_store_and_the_name_must_fit(server, call, tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    self_signed(tmp_path / "other")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with refused("unavailable", "not trusted"):
        await call(ca_file=str(tmp_path / "other" / "ca.pem"))
    with refused("unavailable", "not valid for 'impostor.test'"):
        await call("impostor.test")
    assert server.heads == []
