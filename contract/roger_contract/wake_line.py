"""The prompt that wakes a harness with hooks. The hook for it adds the mail."""

WAKE_LINE = "Roger-Wilco: you have mail."
