"""A message as a search sees it: its text, and labels for what it can be filtered by."""

import json
from typing import NamedTuple

from roger_contract import ids
from roger_coordinator.db.database import Row


class Document(NamedTuple):
    subject: str  # only one that its sender gave: any other is cut from the body, maybe in the middle of a word
    body: str
    short_id: str
    labels: set[str]  # each has a space, so that it is no word

    @classmethod
    def of(cls, row: Row) -> "Document":
        """Read a row that has a message's `id`, `sender`, `tail` and `workspaces`."""
        fields = json.loads("{" + row["tail"])
        labels = {sent_by(row["sender"]), sent_by(fields["fromAddress"]), *map(in_workspace, row["workspaces"] or ())}
        return cls(fields.get("subject", ""), fields["body"], ids.short(row["id"]), labels)

    @property
    def text(self) -> str:
        return f"{self.subject}\n{self.body}"


def sent_by(session_or_name: str) -> str:
    return f"from {session_or_name}"


def in_workspace(workspace: str) -> str:
    return f"in {workspace}"
