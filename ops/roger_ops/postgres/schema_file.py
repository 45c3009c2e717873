"""Writes `schema.sql`: what the coordinator's migrations add up to, read back from a real Postgres's catalogue."""

import asyncio
import tempfile
import textwrap
from pathlib import Path

from roger_coordinator.db import driver, schema
from roger_coordinator.db.database import Row
from roger_ops.postgres import cluster

PATH = Path(schema.__file__).with_name("schema.sql")

_HEADER = """\
-- The coordinator's whole schema, for reading. `make generate` writes it from migrations/, which is what runs.
-- Locks are taken in this order, each kind sorted: dispatch, claim scopes, inboxes, tasks, entities."""

# Each is in the order of creation, so that it comes after what it refers to.
_FUNCTIONS = """
    SELECT proname AS name, pg_get_function_arguments(p.oid) AS arguments, pg_get_function_result(p.oid) AS result,
           lanname AS language, provolatile::text AS volatility, prosrc AS body, obj_description(p.oid) AS comment
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang WHERE pronamespace = 'public'::regnamespace ORDER BY p.oid
"""
_RELATIONS = """
    SELECT c.oid, relname AS name, relkind = 'c' AS is_type, reloptions AS options,
           coalesce(obj_description(c.oid), obj_description(reltype)) AS comment,
           CASE relkind WHEN 'v' THEN pg_get_viewdef(c.oid, 100) END AS query,
           ARRAY(SELECT pg_get_constraintdef(oid, true) FROM pg_constraint
                 WHERE conrelid = c.oid AND contype <> 'n' ORDER BY contype <> 'p', 1) AS constraints,
           ARRAY(SELECT pg_get_indexdef(indexrelid, 0, true) FROM pg_index
                 WHERE indrelid = c.oid AND indexrelid NOT IN (SELECT conindid FROM pg_constraint)
                 ORDER BY indexrelid) AS indexes
    FROM pg_class c WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'v', 'c')
    ORDER BY strpos('rvc', relkind::text), c.oid
"""
_COLUMNS = """
    SELECT quote_ident(attname) AS name, col_description(attrelid, attnum) AS comment, concat(
        replace(format_type(atttypid, atttypmod), 'timestamp with time zone', 'timestamptz'),
        ' COLLATE ' || nullif(nullif(attcollation, 0)::regcollation::text, '"default"'),
        CASE WHEN attnotnull THEN ' NOT NULL' END,
        CASE WHEN attidentity <> '' THEN ' GENERATED ALWAYS AS IDENTITY'
             WHEN attgenerated <> '' THEN ' GENERATED ALWAYS AS (' || pg_get_expr(adbin, adrelid, true) || ') STORED'
             ELSE ' DEFAULT ' || pg_get_expr(adbin, adrelid, true) END) AS definition
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_VOLATILITY = {"i": "IMMUTABLE", "s": "STABLE", "v": "VOLATILE"}


def write() -> None:
    with tempfile.TemporaryDirectory(prefix="roger-schema-") as folder, cluster.running(folder) as postgres:
        asyncio.run(schema.migrate(postgres.url, "fleet"))
        PATH.write_text(asyncio.run(describe(postgres.url)), encoding="utf-8")


async def describe(url: str) -> str:
    """Return a database's functions, tables, views and types as SQL."""
    db = await driver.connect(url)
    try:
        parts = [(row["comment"], _function(row)) for row in await db.fetch(_FUNCTIONS)]
        for row in await db.fetch(_RELATIONS):
            sql = _view(row) if row["query"] else _table_or_type(row, await db.fetch(_COLUMNS, row["oid"]))
            parts.append((row["comment"], sql))
    finally:
        await db.close()
    return "\n\n".join([_HEADER, *(f"-- {comment}\n{sql}" if comment else sql for comment, sql in parts)]) + "\n"


def _function(row: Row) -> str:
    body = textwrap.indent(textwrap.dedent(row["body"]).strip(), "    ")
    head = f"CREATE FUNCTION {row['name']}({row['arguments']}) RETURNS {row['result']}"
    return f"{head} LANGUAGE {row['language']} {_VOLATILITY[row['volatility']]} AS $$\n{body}\n$$;"


def _table_or_type(row: Row, columns: list[Row]) -> str:
    width = max(len(column["name"]) for column in columns)
    items = [(f"{column['name']:{width}} {column['definition']}", column["comment"]) for column in columns]
    items += [(constraint, None) for constraint in row["constraints"]]
    lines = [
        f"    {item}{',' if number < len(items) else ''}{f'  -- {comment}' if comment else ''}"
        for number, (item, comment) in enumerate(items, 1)
    ]
    options = f" WITH ({', '.join(row['options'])})" if row["options"] else ""
    indexes = [f"{index.replace(' USING btree', '')};" for index in row["indexes"]]
    head = f"CREATE TYPE {row['name']} AS (" if row["is_type"] else f"CREATE TABLE {row['name']} ("
    return "\n".join([head, *lines, f"){options};", *indexes])


def _view(row: Row) -> str:
    return f"CREATE VIEW {row['name']} AS\n{row['query']}"
