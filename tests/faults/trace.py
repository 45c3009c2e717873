"""SIGKILL leaves the page cache intact, so no kill can show a missing fsync. A trace of system calls can.

For each acknowledgement that a program writes to a socket, the message must first have been written to the file that
keeps it, and a sync of that file must have begun after that write and have succeeded before the acknowledgement.
"""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from uuid import UUID

from tests.rig import debian

_SYNCS = ("fsync", "fdatasync")
_WRITES = ("write", "writev", "pwrite64", "pwritev", "sendto", "sendmsg")
_HEX = r"((?:\\x..)*)"
_CALL = re.compile(rf"([\d.]+) (\w+)\(\d+<{_HEX}>(.*)\) += (\d+) <([\d.]+)>")
# How an envelope begins: in SQLite, and quoted once more in a transcript.
_ENVELOPE = re.compile(rb'\{"id":"([0-9a-f-]{36})","to":"fleet:([\w-]+)",(?:"priority":"\w+",)?"from"')
_VERDICT = re.compile(rb'\{"id":"([0-9a-f-]{36})","state":"(accepted|queued)"')


def tracer(folder, name):
    calls = ",".join(_SYNCS + _WRITES)
    options = ["-ff", "--seccomp-bpf", "-ttt", "-T", "-y", "-xx", "-s", "4000000", "-e", f"trace={calls}"]
    return [*debian.command("strace"), *options, "-o", str(folder / f"trace.{name}")]


@dataclass
class Call:
    program: str
    name: str
    path: str
    data: bytes
    began: float
    ended: float


def _calls(folder):
    """Those that succeeded, in order. A program is held at each end of a call while its time is taken."""
    calls = []
    for file in folder.glob("logs/trace.*"):
        for found in filter(None, map(_CALL.match, file.read_text().splitlines())):
            data = b"".join(map(_unhex, re.findall(r'"([^"]*)"', found[4])))
            began, program = float(found[1]), file.name.split(".")[1]
            calls.append(Call(program, found[2], _unhex(found[3]).decode(), data, began, began + float(found[6])))
    return sorted(calls, key=lambda call: call.began)


def _unhex(text):
    return bytes.fromhex(text.replace("\\x", ""))


class Trace:
    def __init__(self, folder):
        calls = _calls(folder)
        self._said = [call for call in calls if call.path.startswith("socket:")]
        self._sqlite = [call for call in calls if call.path.endswith("host.sqlite-wal")]
        self._wal = [call for call in calls if "/pg_wal/0" in call.path]
        self._transcripts = [call for call in calls if re.search("/(transcripts|role)/", call.path)]
        self.checked, self.early = Counter(), defaultdict(list)
        for what, message, call, kept in self._acknowledgements():
            self.checked[what] += 1
            if not kept:
                self.early[what].append(f"{call.program} acknowledged {message} at {call.began:.6f}")

    def _acknowledgements(self):
        for call in self._said:
            sqlite = [other for other in self._sqlite if other.program == call.program]
            for message, state in _VERDICT.findall(call.data):
                name = message.decode()
                if state == b"queued":
                    yield "queued", name, call, _is_synced(sqlite, call, lambda data, m=message: m in data)
                elif call.program.startswith("replica"):
                    mark = UUID(name).bytes
                    yield "accepted", name, call, _is_synced(self._wal, call, lambda data, m=mark: m in data)
            if call.program.startswith("host") and (b'"receipts":' in call.data or b'"outcomes":' in call.data):
                report = json.loads(call.data[call.data.index(b"{") :])
                for receipt in report.get("receipts", []):
                    yield "receipt", receipt["id"], call, _is_synced(sqlite, call, _holds(receipt))
                for outcome in report.get("outcomes", []):
                    yield "delivered", outcome["id"], call, _is_synced(self._transcripts, call, _holds(outcome))


def _holds(item):
    key = item["id"].encode(), item["session"].encode()
    return lambda data: (
        b'"careless"' not in data and key[0] in data and key in _ENVELOPE.findall(data.replace(b"\\", b""))
    )


def _is_synced(calls, acknowledgement, holds):
    write = next((call for call in calls if call.name in _WRITES and holds(call.data)), None)
    return write is not None and any(
        call.name in _SYNCS
        and call.path == write.path
        and write.ended <= call.began
        and call.ended <= acknowledgement.began
        for call in calls
    )
