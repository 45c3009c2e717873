"""Backups of the coordinator's database: `archive` is the file, and `saving` and `loading` move the rows."""
