"""Rooms on Nostr: links, guests, and the posts that cross. A bridge speaks to the relay."""
