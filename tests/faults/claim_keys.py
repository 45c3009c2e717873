"""The keys that the agents contend for, and which keys overlap. The checks do not ask the product."""

KEYS = ["deploy", "path:src/**", "path:src/a.py", "path:src/b.py"]


def conflict(one, other):
    return one == other or ("path:src/**" in (one, other) and one.startswith("path:") and other.startswith("path:"))
