"""A message after it was sent: reading it, its status, waiting for it, and following it up."""
