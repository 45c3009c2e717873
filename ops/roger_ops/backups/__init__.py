"""`roger backup` and `roger restore`: `archive` is the file, and `saving` and `loading` move the rows."""
