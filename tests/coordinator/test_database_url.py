"""`databaseUrl` as providers print it: it connects, or the error names the parameter at fault."""

import socket

import pytest

from roger_coordinator.db import driver
from roger_ops import configs
from roger_ops.main import dispatch
from tests.coordinator.postgres_proxy import PostgresProxy
from tests.support.certificates import self_signed
from tests.support.failures import refused

AS_PRINTED = "channel_binding=prefer&connect_timeout=10&keepalives=1&keepalives_idle=30&gssencmode=disable"


async def ask(database_url, query="SELECT 1"):
    db = await driver.connect(database_url)
    try:
        return await db.fetchval(query)
    finally:
        await db.close()


@pytest.fixture
def server(postgres):
    return postgres.url("postgres")


@pytest.fixture
async def over_tls(server, tmp_path):
    async with PostgresProxy(server, self_signed(tmp_path)) as proxy:
        yield proxy.address


@pytest.mark.parametrize(
    "parameters",
    [
        AS_PRINTED,
        "channel_binding=disable&sslsni=1&sslcompression=0&sslcertmode=allow&load_balance_hosts=disable",
        "keepalives=0&connect_timeout=0&client_encoding=UTF8&tcp_user_timeout=5000&target_session_attrs=read-write",
    ],
)
async def test_a_url_connects_if_all_its_parameters_can_be_honoured(server, parameters):
    assert await ask(f"{server}&{parameters}") == 1


async def test_settings_still_reach_the_server(server):
    given = f"{server}&options=-c%20work_mem%3D5MB&fallback_application_name=fleet"
    assert await ask(given, "SELECT current_setting('work_mem') || current_setting('application_name')") == "5MBfleet"


@pytest.mark.parametrize(
    "parameter",
    [
        *("channel_binding=require", "gssencmode=require", "require_auth=scram-sha-256", "requirepeer=postgres"),
        *("sslcertmode=require", "sslcrldir=/secret", "sslsni=0", "hostaddr=127.0.0.1", "replication=database"),
        *("sslrootcert=/secret", "sslcert=/secret", "sslmode=secret", "ssl=secret", "target_session_attrs=secret"),
        *("connect_timeout=secret", "keepalives_idle=-1", "keepalives_count=128", "keepalives=" + "9" * 5000),
        *("pgbouncer=true", "work_mem=much", "max_connections=5"),  # the server refuses these
        *("sslrootcert=system&sslmode=require", "sslmode=verify-full", "ssl=true&sslmode=disable"),
    ],
    ids=lambda parameter: parameter[:40],
)
async def test_what_cannot_be_honoured_is_named(server, parameter):
    with refused("bad_config", "databaseUrl", parameter.partition("=")[0]) as caught:
        await ask(f"{server}&{parameter}")
    assert "secret" not in caught.value.message


async def test_the_system_s_cas_are_trusted_and_no_others(over_tls, tmp_path, monkeypatch):
    (other := tmp_path / "other").mkdir()
    self_signed(other)
    monkeypatch.setenv("SSL_CERT_FILE", str(other / "ca.pem"))
    with refused("bad_config", "not trusted", "sslrootcert"):
        await ask(f"{over_tls}?sslrootcert=system")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert await ask(f"{over_tls}?sslrootcert=system") == 1
    with refused("bad_config", "not trusted", "mismatch"):
        await ask(f"{over_tls.replace('127.0.0.1', 'localhost')}?sslrootcert=system")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    with refused("bad_config", "sslrootcert", "SSL_CERT_FILE"):
        await ask(f"{over_tls}?sslrootcert=system")


@pytest.mark.parametrize("demand", ["ssl=true", "requiressl=1", "sslrootcert=system"])
async def test_a_demand_for_tls_never_falls_back_to_plain_text(server, demand, tmp_path, monkeypatch):
    self_signed(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    async with PostgresProxy(server) as plain:
        assert await ask(plain.address) == 1
        with refused("unavailable", "rejected SSL"):
            await ask(f"{plain.address}?{demand}")


async def test_keepalives_are_set_on_the_socket(over_tls):
    db = await driver.connect(f"{over_tls}?sslmode=require&keepalives_interval=7&keepalives_count=3")
    option = db._transport.get_extra_info("socket").getsockopt
    assert option(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
    assert [option(socket.IPPROTO_TCP, name) for name in (socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT)] == [7, 3]
    await db.close()


async def test_connect_timeout_ends_the_wait_for_a_silent_server(monkeypatch):
    monkeypatch.setattr(driver, "TIMEOUT_SECONDS", 3600)
    with socket.create_server(("127.0.0.1", 0)) as silent, refused("unavailable", "no answer in time"):
        await ask(f"postgresql://roger@127.0.0.1:{silent.getsockname()[1]}/roger?connect_timeout=1")


def test_the_operator_s_commands_read_it_alike(database_url, tmp_path):
    def run(parameters, *command):
        configs.write(
            config := str(tmp_path / "c.json"), {"stateDir": ".", "databaseUrl": f"{database_url}&{parameters}"}
        )
        return dispatch([*command, "--config", config])

    assert run(AS_PRINTED, "host", "list") == run(AS_PRINTED, "backup", str(tmp_path / "backup.zip")) == 0
    with refused("bad_config", "channel_binding", "sslmode=verify-full"):
        run("channel_binding=require", "backup", str(tmp_path / "other.zip"))
