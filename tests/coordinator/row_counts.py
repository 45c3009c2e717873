"""Counts the rows that Postgres has read."""

from tests.rig.waiting import until

_OTHERS = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
_READ = """
    SELECT relname, seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes i WHERE i.relid = t.relid)
    FROM pg_stat_user_tables t
"""


def rows_read(fleet):
    """The count for each table. It restarts the coordinator: a connection reports for certain only as it ends."""
    fleet.stop_coordinator()
    until(lambda: fleet.sql_directly(_OTHERS)[0][0] == 0, "the coordinator's connections to end")
    counts = {table: rows or 0 for table, rows in fleet.sql_directly(_READ)}
    fleet.start_coordinator()
    return counts
