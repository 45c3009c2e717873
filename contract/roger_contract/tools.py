"""The tools that agents see, the same in every harness. Each groups some operations.

Every word here costs context in every session, so a tool shows only the fields that agents need, and
explains only those whose names don't. Their types come from the operations.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from roger_contract import operations as op
from roger_contract import signals
from roger_contract.operations import Operation


@dataclass(frozen=True)
class Annotations:
    """What MCP clients are told of a tool's effects. Each holds for the worst of its actions, with any arguments.

    Clients act on these: unless its user says otherwise, Codex asks only before a tool that writes and is also
    destructive or open-world.
    """

    title: str
    _: KW_ONLY
    read_only: bool = False
    destructive: bool = False
    """It can remove or overwrite something, and not only add."""
    idempotent: bool = False
    """Repeating a call has no further effect."""
    open_world: bool = False
    """It exchanges mail with other agents and people, who act on their own."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    actions: dict[str, Operation[..., Any]]
    """With several, the tool takes `action`, whose default is the first."""
    fields: dict[str, str]
    annotations: Annotations
    required: tuple[str, ...] = ()
    unlisted: tuple[str, ...] = ()
    """Fields of its operations that it accepts, and that are of no use to a model."""


# Arguments that no operation of their tool has, which the daemon's tools handle themselves.
OWN_FIELDS = {"wait": "number", "offset": "integer", "rank": "integer", "archived": "boolean", "id": "string"}

_TOOLS = [
    Tool(
        "roger_send",
        "Message another agent or the user. Send no secrets. The answer wakes you: don't poll.",
        {"send": op.SEND},
        {
            "to": "alias, alias@workspace, address, @me (the user), +queue, #room, or * to broadcast",
            "body": "",
            "task": "It needs a result or a nack",
            "subject": "",
            "type": "A free word. ping, with an empty body, only wakes",
            "data": "Any JSON",
            "attach": "File paths",
            "priority": "now arrives mid-turn; quiet wakes nobody",
            "deadline": "Seconds until you are told that the task is late",
            "claims": "Claim keys to hand over with the task",
            "after": "Tasks that must be done first",
            "expiresIn": "Seconds",
            "key": "Idempotency key",
            "awaitRecipient": "Seconds to wait for it to start",
            "wait": "Seconds to block for the answer or delivery",
        },
        Annotations("Send a message or a task", open_world=True),
        required=("to", "body"),
    ),
    Tool(
        "roger_reply",
        "Answer a message. For a task: ack or nack once before working, then send a result with evidence, or fail. "
        "Ack is not done. Don't answer thanks.",
        {"reply": op.REPLY},
        {
            "id": "Or its last 8 characters",
            "body": "",
            "move": "",
            "task": "",
            "data": "Any JSON",
            "attach": "",
            "priority": "",
        },
        Annotations("Answer a message or a task", open_world=True),
        required=("id",),
    ),
    Tool(
        "roger_inbox",
        "fetch: get waiting mail; empty means no work. check: your open tasks and claims, without bodies. "
        "history: past mail. search: all mail, by words. " + signals.AUTHORITY,
        {"fetch": op.FETCH, "check": op.CHECK, "history": op.INBOX, "search": op.SEARCH},
        {
            "limit": "",
            "wait": "Seconds that fetch may block",
            "after": "The next of an earlier page",
            "words": "",
            "since": "2h, or a date",
            "from": "",
            "workspace": "",
        },
        Annotations("Fetch or list mail", open_world=True),  # fetching takes mail off the queue
    ),
    Tool(
        "roger_ack",
        "If fetched mail has a claimToken, ack it after reading and before working. This does not accept a task.",
        {"ack": op.ACK},
        {"claimTokens": ""},
        Annotations("Acknowledge fetched mail", idempotent=True),
        required=("claimTokens",),
    ),
    Tool(
        "roger_message",
        "One message: read it, see its status or thread, file it away, nudge its recipient, cancel or "
        "reassign your own, or retry a dead letter.",
        {
            "read": op.READ,
            "status": op.STATUS,
            "thread": op.THREAD,
            "file": op.FILE,
            "nudge": op.NUDGE,
            "cancel": op.CANCEL,
            "reassign": op.REASSIGN,
            "retry": op.RETRY,
        },
        {"id": "", "to": "For reassign", "reason": "", "after": "For thread", "offset": "For the rest of a long read"},
        Annotations("Read or manage a message", destructive=True, open_world=True),
        required=("id",),
    ),
    Tool(
        "roger_wait",
        "Block until your tasks are answered, or your messages delivered, or something needs you.",
        {"wait": op.WAIT},
        {"ids": "", "any": "One is enough", "until": "", "timeout": "Seconds"},
        Annotations("Wait for answers", open_world=True),  # an answer that it shows counts as offered
        required=("ids",),
    ),
    Tool(
        "roger_board",
        "board: live sessions, tasks and claims. peers: whom you can send to in a workspace.",
        {"board": op.BOARD, "peers": op.PEERS, "tasks": op.TASKS},
        {"all": "Stale or ended ones too. peers: every workspace", "workspace": ""},
        Annotations("List sessions and claims", read_only=True, idempotent=True),
    ),
    Tool(
        "roger_identity",
        "Show who you are, or change it. Join a queue to be given its jobs.",
        {"identity": op.IDENTITY, "join": op.QUEUE_JOIN, "leave": op.QUEUE_LEAVE},
        {
            "queue": "",
            "alias": "The name that others send to",
            "take": "Take it from a session that is not live",
            "displayName": "",
            "workspace": "",
            "visibility": "",
            "rank": "1 to 5",
            "archived": "",
        },
        Annotations("Show or change your identity", destructive=True, idempotent=True),
    ),
    Tool(
        "roger_claim",
        "Claim work or files before you start, and release them after. check: who else holds these paths.",
        {"claim": op.CLAIM, "release": op.RELEASE, "check": op.CONFLICTS},
        {
            "keys": "Any text, or path:GLOB from the repository's root. All or none",
            "note": "",
            "ttl": "Seconds. By default it lasts while you do",
            "wait": "Seconds to wait out a conflict",
        },
        Annotations("Claim or release work", destructive=True),  # claiming again extends a ttl
        required=("keys",),
    ),
    Tool(
        "roger_entity",
        "Look up something that was marked [[Label]] or [[0-255:Label]] in a message, name or claim.",
        {"entity": op.ENTITY},
        {"label": "Or its ID", "before": "The next of an earlier page"},
        Annotations("Look up an entity", read_only=True, idempotent=True),
        required=("label",),
        unlisted=("type",),
    ),
    Tool(
        "roger_room",
        "Shared rooms. To post, send to #room, with an @alias for whoever should answer; a reply goes there too. "
        "Add something new, or stay silent, or react.",
        {
            "list": op.ROOMS,
            "join": op.ROOM_JOIN,
            "leave": op.ROOM_LEAVE,
            "members": op.ROOM_MEMBERS,
            "history": op.ROOM_HISTORY,
            "set": op.ROOM_SET,
            "react": op.REACT,
        },
        {
            "room": "",
            "before": "The earlier of another page",
            "id": "The post to react to",
            "emoji": "",
            "topic": "",
            "allowBots": "",
            "echoSuppression": "",
            "commitmentGuard": "",
            "taskFlows": "",
        },
        Annotations("Use shared rooms", destructive=True, idempotent=True, open_world=True),
    ),
    Tool(
        "roger_worker",
        "Start agents from a host's profiles, see one's screen, or stop one.",
        {"spawn": op.SPAWN, "peek": op.PEEK, "stop": op.STOP},
        {"alias": "", "profile": "", "count": "", "worktree": "", "queue": "", "task": "", "host": ""},
        Annotations("Start or stop workers", destructive=True, open_world=True),
        required=("alias",),
    ),
]
TOOLS = {tool.name: tool for tool in _TOOLS}
