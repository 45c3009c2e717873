"""`roger backup` and `roger restore`."""

import asyncio
import json
import secrets
import subprocess
import zipfile

import asyncpg
import pytest

from roger_coordinator.db import schema
from roger_ops import configs
from roger_ops.backups import introspection
from roger_ops.postgres import cluster
from tests.ops.services.databases import config_for, database_name
from tests.rig.waiting import until
from tests.support.fleet import ROGER

pytestmark = pytest.mark.usefixtures("own_folder_and_signals")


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
