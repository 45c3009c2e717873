"""What happened in a run. Each process writes a file of its own, and all go by the machine's monotonic clock."""

import json
import os
import time


class Recorder:
    def __init__(self, folder, **constants):
        path = os.path.join(folder, "history", f"{time.monotonic_ns()}-{os.getpid()}.jsonl")
        self._file, self._constants = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), constants

    def record(self, kind, **facts):
        event = {"at": time.monotonic(), "kind": kind, **self._constants, **facts}
        os.write(self._file, json.dumps(event).encode() + b"\n")

    def close(self):
        os.close(self._file)


def events(folder):
    """In order of time. A process that was killed may have left half a line, about something that it never did."""
    lines = (line for path in folder.glob("history/*") for line in path.read_bytes().split(b"\n")[:-1])
    return sorted(map(json.loads, lines), key=lambda event: event["at"])
