"""A restore or a failover never brings back a credential that was withdrawn."""

import json

import httpx
import pytest

from roger_ops import revocations
from roger_ops.local_fleet import LocalFleet
from tests.ops.services.databases import config_for, database_name
from tests.rig.waiting import until
from tests.support.failures import refused

pytestmark = pytest.mark.usefixtures("own_folder_and_signals")


def is_known(url, secret):
    """Whether the coordinator at this URL knows the secret. A token is known, though this route forbids it."""
    answer = httpx.post(f"{url}/v1/about", json={}, headers={"Authorization": f"Bearer {secret}"}, trust_env=False)
    return answer.status_code != 401


@pytest.fixture
def working_credentials(ask, fleet):
    """Makes old.zip, then revokes, rotates and adds credentials. Returns a function that lists those that work."""
    source, secrets_by_name = config_for(fleet.database_url), {}

    def add(noun, name):
        made = ask(noun, "add", name, *source)
        secrets_by_name[name] = made.get("token") or made["credential"]

    def working():
        return {name for name, secret in secrets_by_name.items() if is_known(fleet.url, secret)}

    add("host", "desk"), add("host", "stolen"), add("token", "ci"), add("token", "leaked"), add("token", "cron")
    ask("backup", "old.zip", *source)
    ask("host", "revoke", "stolen", *source), ask("token", "revoke", "leaked", *source)
    secrets_by_name["new cron"] = ask("token", "rotate", "cron", "--grace", "0", *source)["token"]
    add("host", "newcomer")
    fleet.stop_coordinator()
    return working


def test_a_restore_takes_the_credentials_of_the_database_that_it_replaces(ask, empty, fleet, working_credentials):
    restored = ask("restore", "old.zip", *config_for(fleet.database_url), "--database-url", empty)
    assert restored["unconfirmed"] == {"hosts": [], "tokens": []}
    fleet.database_url = empty
    fleet.start_coordinator()
    assert working_credentials() == {"desk", "ci", "new cron", "newcomer"}
    assert "credential" in ask("host", "rotate", "newcomer", "--print", *config_for(empty))


def test_where_nothing_can_tell_each_credential_waits_for_the_operator(ask, empty, fleet, working_credentials):
    target = config_for(empty)
    waiting = ask("restore", "old.zip", *target)["unconfirmed"]
    assert waiting == {"hosts": ["desk", "stolen"], "tokens": ["ci", "cron", "leaked"]}
    fleet.database_url = empty
    fleet.start_coordinator()
    assert working_credentials() == set()
    hosts = ask("host", "list", *target)["hosts"]
    assert [(host["unconfirmed"], host["revoked"]) for host in hosts] == [(True, False)] * 2

    assert ask("host", "confirm", "desk", *target) == {"confirmed": ["desk"]}
    ask("token", "revoke", "leaked", *target), ask("token", "rotate", "cron", *target)
    assert ask("token", "confirm", "leaked", *target)["code"] == "not_found"
    assert ask("token", "confirm", "--all", *target) == {"confirmed": ["ci"]}
    assert working_credentials() == {"desk", "ci"}


@pytest.mark.parametrize("change", ["ticked_at = ticked_at - interval '1 day'", "fleet = 'another'"])
def test_a_database_that_is_older_or_another_fleets_vouches_for_nothing(ask, empty, fleet, alice, change):
    source = config_for(fleet.database_url)
    ask("backup", "old.zip", *source)
    fleet.sql(f"UPDATE coordinator SET {change}")
    assert ask("restore", "old.zip", *source, "--database-url", empty)["unconfirmed"]["hosts"] == ["a"]


@pytest.mark.parametrize(("ran_on", "unconfirmed"), [(30, []), (-30, ["a"])])
def test_uptime_decides_if_the_backups_clock_was_ahead(ask, postgres, empty, fleet, alice, ran_on, unconfirmed):
    source, name = config_for(fleet.database_url), database_name(fleet.database_url)
    fleet.stop_coordinator()
    postgres.execute("UPDATE coordinator SET ticked_at = clock() + interval '1 hour'", name)
    ask("backup", "old.zip", *source)
    postgres.execute(f"UPDATE coordinator SET ticked_at = clock(), uptime = uptime + {ran_on}", name)
    assert ask("restore", "old.zip", *source, "--database-url", empty)["unconfirmed"]["hosts"] == unconfirmed


def test_a_copy_that_postgres_made_revives_nothing_that_was_withdrawn_here(ask, postgres, database_url, tmp_path):
    name = database_name(database_url)
    with LocalFleet(tmp_path, databaseUrl=database_url) as local:
        config = ("--config", str(local.config("coordinator")))
        made = {token: ask("token", "add", token, *config)["token"] for token in ("kept", "revoked", "rotated")}
        ask("host", "invite", "guest", *config)
        postgres.execute("CREATE TABLE c AS TABLE credentials; CREATE TABLE i AS TABLE invitations", name)
        ask("token", "revoke", "revoked", *config), ask("host", "revoke", "guest", *config)
        ask("token", "rotate", "rotated", "--grace", "0", *config)
        put_back = "INSERT INTO credentials OVERRIDING SYSTEM VALUE TABLE c; INSERT INTO invitations TABLE i"
        postgres.execute(f"DELETE FROM credentials; DELETE FROM revocations; {put_back}; DROP TABLE c, i", name)

        local.start("coordinator")
        url = f"http://127.0.0.1:{local.port}"
        assert [token for token, secret in made.items() if is_known(url, secret)] == ["kept"]
        assert ask("host", "list", *config)["invitations"] == []


def test_a_failover_that_loses_a_revocation_made_on_another_machine_revives_nothing(
    ask, postgres, database_url, tmp_path
):
    name, elsewhere = database_name(database_url), config_for(database_url)
    (folder := tmp_path / "coordinator").mkdir()
    with LocalFleet(folder, databaseUrl=database_url) as local:
        local.start("coordinator")
        made = {token: ask("token", "add", token, *elsewhere)["token"] for token in ("kept", "revoked")}

        url = f"http://127.0.0.1:{local.port}"
        postgres.execute("CREATE TABLE c AS TABLE credentials", name)
        ask("token", "revoke", "revoked", *elsewhere)
        until((folder / revocations.FILE).exists, "the coordinator to copy the revocation")
        put_back = "DELETE FROM credentials; INSERT INTO credentials OVERRIDING SYSTEM VALUE TABLE c; DROP TABLE c"
        postgres.execute(f"DELETE FROM revocations; {put_back}", name)
        assert is_known(url, made["revoked"])
        postgres.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
        until(lambda: not is_known(url, made["revoked"]), "the token to be revoked again")
        assert is_known(url, made["kept"])


@pytest.mark.extended
def test_replacing_the_private_database_leaves_a_revoked_host_out_and_the_others_in(processes):
    config = ("--config", processes.config("coordinator"))
    processes.roger("backup", "old.zip", *config)
    processes.roger("host", "revoke", "b", *config)
    (processes.folder / revocations.FILE).unlink()  # so that only the database can tell
    processes.stop("coordinator")
    assert "none that was revoked works again" in processes.roger("restore", "old.zip", "--replace", *config)
    processes.start("coordinator")
    listed = json.loads(processes.roger("host", "list", "--json", *config))["hosts"]
    assert [(host["hostId"], host["revoked"], host["unconfirmed"]) for host in listed] == [
        ("a", False, False),
        ("b", True, False),
    ]
    processes.roger("peers", "--config", processes.config("a"))
    with refused("unavailable", "revoked"):
        processes.roger("peers", "--config", processes.config("b"))
