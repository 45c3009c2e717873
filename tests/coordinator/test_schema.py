import asyncio
import re
import secrets

import pytest

from roger_coordinator.db import schema
from roger_ops.postgres import schema_file
from tests.support.failures import refused

COMMENT = re.compile("-- .*")


@pytest.fixture
def empty(postgres):
    name = f"empty_{secrets.token_hex(4)}"
    postgres.execute(f"CREATE DATABASE {name}")
    return name


def migrate(url, namespace="fleet"):
    asyncio.run(schema.migrate(url, namespace))


def test_replicas_that_start_at_once_migrate_once(postgres, empty):
    async def race():
        return await asyncio.gather(*(schema.migrate(postgres.url(empty), "fleet") for _ in range(4)))

    assert asyncio.run(race()) == [None] * 4


def test_a_later_migration_is_applied_whole_or_not_at_all(postgres, empty, monkeypatch):
    migrate(postgres.url(empty))
    known = schema.migrations()
    monkeypatch.setattr(schema, "migrations", lambda: [*known, "CREATE TABLE extra (); SELECT 1 / 0"])
    with pytest.raises(Exception, match="division by zero"):
        migrate(postgres.url(empty))
    monkeypatch.setattr(schema, "migrations", lambda: [*known, "CREATE TABLE extra ()"])
    migrate(postgres.url(empty))

    monkeypatch.undo()
    with refused("bad_config", "newer Roger-Wilco"):
        migrate(postgres.url(empty))


def test_the_schema_file_is_what_the_migrations_add_up_to(postgres, empty, database_url):
    """Both are read back from one server, because each version of Postgres spells views in its own way."""
    text, advice = schema_file.PATH.read_text(), "Run `make generate`."
    postgres.execute(f"SET check_function_bodies = off; {text}", empty)
    migrated, loaded = (asyncio.run(schema_file.describe(url)) for url in (database_url, postgres.url(empty)))
    assert "CREATE TABLE deliveries" in migrated
    assert COMMENT.sub("", loaded).split() == COMMENT.sub("", migrated).split(), advice
    assert COMMENT.findall(text) == COMMENT.findall(migrated), advice


def test_a_database_keeps_its_namespace(database_url):
    with refused("bad_config", "'fleet'"):
        migrate(database_url, "other")


def test_a_missing_or_unfit_database_is_named(postgres, tmp_path):
    postgres.execute("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    with refused("bad_config", "UTF8"):
        migrate(postgres.url("latin"))
    with refused("bad_config", "nowhere", "databaseUrl"):
        migrate(postgres.url("nowhere"))
    with refused("unavailable", "Postgres"):
        migrate(f"postgresql:///x?host={tmp_path}")
    for url in ("mysql://user:secret@127.0.0.1/x", "postgresql://user:secret@127.0.0.1:port/x"):
        with refused("bad_config", "databaseUrl") as caught:
            migrate(url)
        assert "secret" not in caught.value.message
