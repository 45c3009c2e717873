"""Postgres: connections, transactions, notifications and the schema."""
