"""Adds deliveries to inboxes and settles them, under lock. Whatever writes mail builds on this."""
