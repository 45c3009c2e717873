"""The guards' rules, as pure functions of events and time. The coordinator keeps their state."""
