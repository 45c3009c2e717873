"""A message and its deliveries, once they are decided on and before they are written."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from roger_contract import envelope
from roger_contract.states import Move, Priority, Signal
from roger_coordinator.db.database import Tx


@dataclass(kw_only=True)
class NewMessage:
    id: str
    sender: str
    sent_at: datetime
    subject: str
    priority: Priority
    type: str | None = None
    re: str | None = None
    thread: str | None = None
    move: Move | None = None
    room: str | None = None
    is_reaction: bool = False
    expires_at: datetime | None = None
    alert: bool = False
    fields: dict[str, Any] = field(default_factory=dict)  # the rest of its envelope

    def tail(self, tx: Tx) -> str:
        """Render the part of the envelope that is the same for every recipient."""
        return envelope.tail(
            {
                "from": tx.address(self.sender),
                "sentAt": envelope.timestamp(self.sent_at),
                "room": self.room and f"#{self.room}",
                "type": self.type,
                "re": self.re,
                "thread": self.thread,
                "move": self.move,
                "expiresAt": self.expires_at and envelope.timestamp(self.expires_at),
                **self.fields,
            }
        )


class NewDelivery(NamedTuple):
    """How a message goes to one recipient."""

    recipient: str
    priority: Priority
    signal: Signal | None = None
    held: str | None = None  # why a guard holds it, in the words that its sender is given
