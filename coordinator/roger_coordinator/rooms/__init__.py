"""Rooms: who is in them, whom a post reaches, and their history."""
