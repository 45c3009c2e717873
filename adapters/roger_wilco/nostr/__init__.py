"""The bridge between linked rooms and their NIP-29 groups. It needs the `nostr` extra."""
