"""The files that go with messages: their bytes, and which message names which."""
