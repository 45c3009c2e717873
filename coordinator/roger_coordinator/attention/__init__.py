"""What needs a person: the list, and the notifications of what is new on it."""
