"""Finds envelopes in transcripts: one small reader for each format, and scanners for files and databases."""
