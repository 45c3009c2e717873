"""A message's way from a session to the coordinator, through the outbox if it must wait."""
