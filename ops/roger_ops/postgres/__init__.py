"""The coordinator's private Postgres. Start reading at `cluster`."""
