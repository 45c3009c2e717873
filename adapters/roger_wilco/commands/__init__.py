"""The session commands. They run at every tool call, so they import only a little of the standard library."""
