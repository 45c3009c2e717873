"""SQL that writes a session as OpenCode does, with only the columns and fields that matter."""

import itertools
import json

SCHEMA = (
    "CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, data TEXT);\n"
    "CREATE TABLE part (message_id TEXT, data TEXT);\n"
)


class Rows:
    def __init__(self, session):
        self.session, self.last_prompt, self._numbers = session, None, itertools.count(1)

    def prompt(self, text, **fields):
        sql, self.last_prompt = self._message({"role": "user"}, {"type": "text", "text": text, **fields})
        return sql

    def answer(self, *parts, begun=True, **fields):
        start = [{"type": "step-start"}] if begun else []
        return self._message({"role": "assistant", "parentID": self.last_prompt, **fields}, *start, *parts)[0]

    def _message(self, data, *parts):
        number = next(self._numbers)
        name = f"msg_{self.session}_{number}"
        rows = [f"INSERT INTO message VALUES ('{name}', '{self.session}', {number}, {_quoted(data)});\n"]
        rows += [f"INSERT INTO part VALUES ('{name}', {_quoted(part)});\n" for part in parts]
        return "".join(rows), name


def tool(status="completed", **state):
    return {"type": "tool", "state": {"status": status, **state}}


def _quoted(value):
    return "'" + json.dumps(value, separators=(",", ":")).replace("'", "''") + "'"
