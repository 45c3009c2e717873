"""A message's way from the coordinator's stream to a session, and the evidence that it arrived."""
