"""Periodic work: heartbeats and housekeeping."""
