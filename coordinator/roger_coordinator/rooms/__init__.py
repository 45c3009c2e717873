"""Rooms: who is in them, whom a post reaches, the guards on posts, and their history."""
