"""What counts as a word, and the index that says which messages have it."""
