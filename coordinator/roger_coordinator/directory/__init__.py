"""Looks up who is calling, whom a name means, and what is known of a session or an entity."""
