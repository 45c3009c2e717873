"""`roger backup` and `roger restore`."""

import asyncio
import json
import secrets
import signal
import subprocess
import zipfile
from urllib.parse import urlsplit

import asyncpg
import httpx
import pytest

from roger_coordinator.db import schema
from roger_ops import configs, revocations
from roger_ops.backups import introspection
from roger_ops.local_fleet import LocalFleet
from roger_ops.postgres import cluster
from tests.rig.waiting import until
from tests.support.failures import refused
from tests.support.fleet import ROGER


@pytest.fixture(autouse=True)
def _own_signals(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, before)


@pytest.fixture
def empty(postgres):
    """The URL of an empty database whose owner is no superuser, as on a managed server."""
    name = f"managed_{secrets.token_hex(6)}"
    postgres.execute(f"CREATE ROLE {name} LOGIN")
    postgres.execute(f"CREATE DATABASE {name} OWNER {name}")
    yield postgres.url(name).replace("//roger@", f"//{name}@")
    postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")


def config_for(url, name="source.json"):
    configs.write(name, {"databaseUrl": url})
    return "--config", name


def database_name(url):
    return urlsplit(url).path.removeprefix("/")


def is_known(url, secret):
    """Whether the coordinator at this URL knows the secret. A token is known, though this route forbids it."""
    answer = httpx.post(f"{url}/v1/about", json={}, headers={"Authorization": f"Bearer {secret}"}, trust_env=False)
    return answer.status_code != 401


def contents(url):
    async def read():
        db = await asyncpg.connect(url)
        queries = [f"SELECT t::text FROM {name} t" for name in await introspection.tables(db)] + [
            "SELECT (sequencename, last_value)::text FROM pg_sequences",
            "SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f'",
        ]
        found = {query: sorted(row[0] for row in await db.fetch(query)) for query in queries}
        await db.close()
        return {query: rows for query, rows in found.items() if rows}

    return asyncio.run(read())


def rewritten(source, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile("changed.zip", "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        manifest = json.loads(members["manifest.json"])
        change(manifest, members)
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            new.writestr(name, content)
    return "changed.zip"


@pytest.mark.usefixtures("private_postgres")
def test_every_row_survives_the_private_postgres_and_a_move_to_another(
    ask, postgres, empty, fleet, alice, bob, tmp_path
):
    alice.send("bob", 'tabs\t, "quotes", \\N, \n\\.\n and 🛰', task=True, data={"b": 1.0, "a": [None]})
    alice.claim(["src/**"])
    bob.take()
    alice.cancel(alice.send("bob", "never mind").id)
    fleet.stop_coordinator()
    saved = ask("backup", *config_for(fleet.database_url))
    assert (saved["hosts"], saved["sessions"], (tmp_path / saved["file"]).stat().st_mode & 0o777) == (2, 2, 0o600)

    configs.write("private.json", {"stateDir": "private"})
    private = ("--config", "private.json")
    assert ask("backup", *private)["code"] == "not_found"
    assert ask("restore", saved["file"], *private)["previous"] is None
    assert ask("host", "confirm", "--all", *private) == {"confirmed": ["a", "b"]}
    assert "--replace" in ask("restore", saved["file"], *private)["message"]
    previous = ask("restore", saved["file"], *private, "--replace")["previous"]
    with cluster.running("private"):
        assert "Stop it first" in ask("restore", previous, *private, "--replace")["message"]
        ask("backup", "live.zip", *private)
    ask("restore", "live.zip", *private, "--database-url", empty)
    original = database_name(fleet.database_url)
    postgres.execute("UPDATE coordinator SET run = 'restored'", original)  # the one mark that a restore leaves
    assert contents(empty) == contents(fleet.database_url)

    fleet.database_url = empty
    fleet.start_coordinator()
    sent = alice.send("bob", "on the new server")
    until(lambda: sent.id in [mail["id"] for mail in bob.take()], "the new mail")
    alice.sees(sent.id, "delivered")


def test_bad_input_is_refused_and_changes_nothing(ask, fleet, alice, empty, tmp_path):
    alice.send("alice", "hello")
    source, target = config_for(fleet.database_url), config_for(empty, "target.json")
    ask("backup", "good.zip", *source)
    good = (tmp_path / "good.zip").read_bytes()
    assert ask("backup", "good.zip", *source)["code"] == "already_exists"
    assert "Cannot write" in ask("backup", "good.zip/inside.zip", *source)["message"]
    assert ask("backup", "none.zip", *target)["code"] == "not_found"
    assert ask("restore", "none.zip", *target)["code"] == "not_found"
    assert ask("restore", "good.zip", *source)["code"] == "already_exists"
    assert ask("restore", "good.zip", *source, "--replace")["code"] == "validation_failed"
    assert ask("restore", "good.zip", "--database-url", "")["code"] == "validation_failed"

    row = good.index(b"tables/messages") + 50
    for content in (b"", b"PGDMP", good[:-30], good[:row] + bytes([good[row] ^ 1]) + good[row + 1 :]):
        (tmp_path / "bad.zip").write_bytes(content)
        assert "damaged" in ask("restore", "bad.zip", *target)["message"]
    for words, change in {
        "newer": lambda manifest, _: manifest.update(migrations=999),
        "namespace": lambda manifest, _: manifest.update(namespace="other"),
        "lacks the table": lambda manifest, _: manifest["tables"].pop("sends"),
        "lacks rows": lambda _, members: members.update({"tables/sends": b""}),
        "Postgres refused": lambda _, members: members.update({"tables/sends": b"swordfish\n"}),
    }.items():
        message = ask("restore", rewritten("good.zip", change), *target)["message"]
        assert (words in message, "swordfish" in message) == (True, False), message
    assert contents(empty) == {}
    assert ((tmp_path / "good.zip").read_bytes(), list(tmp_path.glob(".roger-*"))) == (good, [])


def test_a_backup_that_does_not_fit_leaves_no_file_and_does_not_blame_postgres(fleet, alice, tmp_path):
    for _ in range(3):
        alice.send("alice", secrets.token_hex(30_000))
    limited = ["sh", "-c", 'ulimit -f 8; exec "$@"', "sh", ROGER, "backup", "small/x.zip"]
    done = subprocess.run([*limited, *config_for(fleet.database_url)], capture_output=True, text=True, timeout=30)
    assert (done.returncode, list((tmp_path / "small").iterdir())) == (1, [])
    assert done.stderr.startswith("roger: Cannot write") and done.stderr.count("\n") == 1


def test_an_older_backup_is_migrated_at_start_and_not_before(ask, postgres, empty, database_url, monkeypatch):
    name, first = database_name(database_url), schema.migrations()[:1]
    postgres.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public", name)
    with monkeypatch.context() as older:
        older.setattr(schema, "migrations", lambda: first)
        asyncio.run(schema.migrate(database_url, "fleet"))
    postgres.execute("INSERT INTO hosts (name) VALUES ('old'); CREATE TABLE visitors (name text)", name)
    ask("backup", "old.zip", *config_for(database_url))
    restored = ask("restore", "old.zip", "--database-url", empty)
    assert (restored["schema"], restored["skipped"]) == (1, ["visitors"])
    assert [host["hostId"] for host in ask("host", "list", *config_for(empty))["hosts"]] == ["old"]
    assert ask("backup", "new.zip", *config_for(empty))["schema"] == len(schema.migrations())


def test_what_a_live_fleet_does_after_a_restore_to_an_older_state(ask, empty, fleet, alice, bob):
    dora, claim = fleet.agent("dora", host="d"), ["deploy"]
    before = alice.send("bob", "before")
    alice.sees(before.id, "received")
    ask("backup", "old.zip", *config_for(fleet.database_url))
    bob.take()
    dora.host.stop()
    on_its_way, on_the_host = alice.send("dora", "on its way"), alice.send("bob", "on the host")
    bob.expect()
    carol, newcomer = fleet.agent("carol", host="b"), fleet.host("newcomer")
    alice.claim(claim)
    newcomer.stop()

    fleet.stop_coordinator()
    queued = alice.send("bob", "queued meanwhile")
    ask("restore", "old.zip", "--database-url", empty)
    ask("host", "confirm", "--all", *config_for(empty))
    fleet.database_url = empty
    fleet.start_coordinator()

    dora.host.start()
    assert [mail["id"] for mail in dora.take()] == [on_its_way.id]
    alice.sees(queued.id, "received")
    assert [mail["id"] for mail in bob.take(2)] == [on_the_host.id, queued.id]
    for sent in (before, on_its_way, on_the_host, queued):
        alice.sees(sent.id, "delivered")
    carol.host.beat()
    assert alice.send("carol", "you are back").state == "accepted"
    assert carol.take()[0]["body"] == "you are back"
    # What only the coordinator knew is gone.
    assert "forgotten your latest claim" in alice.receive().text
    bob.claim(claim)
    newcomer.start()
    assert newcomer.parts.link.problem.code == "unauthorized"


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
