"""The coordinator: the fleet's shared truth, kept in Postgres and served over HTTP."""
