"""Finds envelopes in transcripts: one small reader for each format, and one scanner for them all."""
