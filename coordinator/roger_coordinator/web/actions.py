"""Lists all that a signed-in browser may ask for. It holds no host credential, and reaches no other operation."""

from typing import Any

from roger_contract import operations as op
from roger_contract.operations import Operation
from roger_coordinator.api.handlers import HANDLERS
from roger_coordinator.db.blocking import Handler
from roger_coordinator.web import conversation, traffic

_ALLOWED: list[Operation[..., Any]] = [
    op.SEND,
    op.REPLY,
    op.CANCEL,
    op.REASSIGN,
    op.NUDGE,
    op.MARK_READ,
    op.DISMISS,
    op.FILE_ALL,
    op.PING,
    op.RANK,
    op.RETRY,
    op.RELEASE,
    op.ROOM_JOIN,
    op.ROOM_LEAVE,
    op.GUARD_RELEASE,
    op.ENTITY,
]

# For each name: the request's model, and its handler.
ACTIONS: dict[str, tuple[type[Any], Handler[Any]]] = {
    **{operation.name: (operation.request, HANDLERS[operation]) for operation in _ALLOWED},
    "earlier": (traffic.Earlier, traffic.earlier),
    "search": (op.SEARCH.request, traffic.found),
    "backlog": (traffic.Inbox, traffic.inbox),
    "posts": (traffic.Posts, traffic.posts),
    "conversation": (conversation.Opened, conversation.read),
}
