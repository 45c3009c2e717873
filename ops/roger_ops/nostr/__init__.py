"""`roger nostr`: the bridge as a process, its secret, and the keys that are allowed."""
