"""Every operation, declared once. HTTP routes, socket methods, commands and clients follow from this list."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, ParamSpec, TypeVar, cast

from roger_contract.models import (
    attachments,
    attention,
    claims,
    doorbell,
    entities,
    health,
    leases,
    link,
    local,
    messages,
    nostr,
    queues,
    rooms,
    sending,
    sessions,
    tracking,
    workers,
)
from roger_contract.models.fields import Done, Nothing
from roger_contract.models.search import Hits, Search

P = ParamSpec("P")
R = TypeVar("R")

# shared: the coordinator answers, over HTTP or through a host's socket.
# local: the host's daemon answers. link: only a daemon asks.
Scope = Literal["shared", "local", "link"]


@dataclass(frozen=True, eq=False)
class Operation(Generic[P, R]):
    name: str
    build: Callable[P, object]
    """The request's model, as a callable, so that a client's methods get its signature."""
    response: type[R]
    help: str
    scope: Scope

    @cached_property
    def request(self) -> type[Any]:
        return cast("type[Any]", self.build)

    @cached_property
    def path(self) -> str:
        return f"/v1/{self.name}"


OPERATIONS: dict[str, Operation[..., Any]] = {}


def _declare(
    name: str, request: Callable[P, object], response: type[R], help: str, scope: Scope = "shared"
) -> Operation[P, R]:
    operation = Operation(name, request, response, help, scope)
    OPERATIONS[name] = operation
    return operation


# fmt: off
HELLO = _declare("hello", local.Hello, local.Address,
    "Say who this connection acts for. The session is registered on first use.", "local")
ADDRESS = _declare("address", Nothing, local.Address, "Show your address, alias and workspace.", "local")
HEALTH = _declare("health", Nothing, health.Health, "Show how the daemon is doing. It needs no hello.", "local")
WHOAMI = _declare("whoami", Nothing, sessions.Identity, "Show your address, alias and former aliases.")
IDENTITY = _declare("identity", sessions.IdentityChange, sessions.Identity,
    "Choose your alias, display name, workspace or visibility.")
RANK = _declare("rank", sessions.Rank, sessions.Session, "Set a session's rank on the board.")
ARCHIVE = _declare("archive", sessions.Archive, sessions.Session,
    "Take a session off lists and broadcasts. Direct mail still waits for it.")
BOARD = _declare("board", sessions.BoardQuery, sessions.Board, "Show live sessions, tasks and claims.")
BOARD_LINK = _declare("board_link", Nothing, sessions.BoardLink,
    "Make a single-use link that signs a browser in to the web board, as this person.")
PEERS = _declare("peers", sessions.PeerQuery, sessions.Peers, "List whom you can send to.")
FIND = _declare("find", sessions.Find, sessions.Session, "Look up one session, or wait for it to start.")

SEND = _declare("send", sending.Send, sending.Sent, "Send a message, a task or a broadcast.")
REPLY = _declare("reply", sending.Reply, sending.Sent, "Answer a message, or move a task on.")
CANCEL = _declare("cancel", tracking.Cancel, tracking.Status,
    "Cancel a task, or withdraw a message that is not delivered yet.")
STATUS = _declare("status", messages.About, tracking.Status, "Show what has become of a message.")
WAIT = _declare("wait", tracking.Wait, tracking.Waited, "Block until messages are delivered or answered.")
NUDGE = _declare("nudge", messages.About, tracking.Status,
    "Ring again for an open task or an undelivered message. It creates no message.")
PING = _declare("ping", sending.Ping, sending.Sent, "Wake a session, with no body.")

TASKS = _declare("tasks", queues.TaskQuery, queues.Tasks, "Show who is doing what, and what waits for what.")
REASSIGN = _declare("reassign", queues.Reassign, tracking.Status,
    "Give a task to another session, or to a queue. Its sender or a person may.")
QUEUES = _declare("queues", Nothing, queues.Queues, "List the queues, with their members and jobs.")
QUEUE_JOIN = _declare("queue_join", queues.InQueue, queues.Queue, "Take jobs from a queue whenever you are free.")
QUEUE_LEAVE = _declare("queue_leave", queues.InQueue, queues.Queue, "Leave a queue, and give back its job.")

CHECK = _declare("check", Nothing, tracking.Agenda,
    "List what needs you and what you are waiting for, without bodies.")
READ = _declare("read", messages.About, messages.Message, "Show one message exactly.")
ATTACHMENT = _declare("attachment", attachments.AttachmentQuery, attachments.Attachment,
    "Get a file that came with a message.", "local")
FILE = _declare("file", messages.About, tracking.Status, "Put away a message that is not an open task.")
FILE_ALL = _declare("file_all", Nothing, tracking.Filed, "Put away all your waiting mail, but for open tasks.")
MARK_READ = _declare("mark_read", attention.MarkRead, tracking.Filed, "Mark a person's mail as read, tasks too.")
DISMISS = _declare("dismiss", attention.Dismiss, attention.Dismissed,
    "Take entries off the list of what needs you, as a person.")
INBOX = _declare("inbox", messages.InboxQuery, messages.Messages, "Page through your inbox.")
THREAD = _declare("thread", messages.ThreadQuery, messages.Messages, "Show the whole thread of a message.")
LOG = _declare("log", messages.LogQuery, messages.Messages, "Show the namespace's traffic.")
SEARCH = _declare("search", Search, Hits, "Find messages by their words, newest first.")
RETRY = _declare("retry", messages.About, tracking.Status, "Put a dead letter back in its inbox.")

RECEIVE = _declare("receive", local.Receive, local.Mail,
    "Get waiting mail. It comes again until your transcript holds it.", "local")
VERIFY = _declare("verify", Nothing, local.Pending,
    "Look for evidence in the transcript now, and count what still waits.", "local")
LISTEN = _declare("listen", local.Listen, local.Pending,
    "Become the session's one runtime, which is notified of each commit.", "local")
FETCH = _declare("fetch", leases.Fetch, leases.Leases,
    "Lease waiting mail, for a session that has no transcript.", "local")
ACK = _declare("ack", leases.Ack, leases.Acked, "Acknowledge leased mail, before acting on it.", "local")
ACTIVITY = _declare("activity", local.ActivityChange, Done, "Tell the board what you are doing.", "local")
LEAVE = _declare("leave", Nothing, Done,
    "Say that the session has closed. An ephemeral one ends, and any other may resume.", "local")
TOOL = _declare("tool", local.ToolCall, local.ToolResult, "Carry out an agent's call of a roger_* tool.", "local")
DOORBELL = _declare("doorbell", doorbell.Doorbell, doorbell.DoorbellState,
    "Have mail ring in your terminal pane.", "local")

CLAIM = _declare("claim", claims.ClaimRequest, claims.Claimed, "Claim work or files, or renew your claim.")
RELEASE = _declare("release", claims.Release, claims.Released, "Give up claims.")
CONFLICTS = _declare("conflicts", claims.PathCheck, claims.Conflicts,
    "Find which of these files are under somebody else's claim.")
EDIT = _declare("edit", claims.Edit, claims.EditVerdict,
    "Ask whether an edit may go ahead, by the host's own copy of the claims.", "local")
ENTITY = _declare("entity", entities.EntityQuery, entities.EntityPage,
    "Show an entity's metadata, and where it is mentioned.")

ROOMS = _declare("rooms", Nothing, rooms.Rooms, "List the rooms.")
ROOM_CREATE = _declare("room_create", rooms.RoomChange, rooms.Room, "Make a room, and join it.")
ROOM_JOIN = _declare("room_join", rooms.InRoom, rooms.Room, "Join a room, which is made if it is missing.")
ROOM_LEAVE = _declare("room_leave", rooms.InRoom, rooms.Room, "Leave a room.")
ROOM_SET = _declare("room_set", rooms.RoomChange, rooms.Room, "Change a room's topic or settings.")
ROOM_MEMBERS = _declare("room_members", rooms.InRoom, rooms.Members, "Show a room's members, topic and settings.")
ROOM_HISTORY = _declare("room_history", rooms.HistoryQuery, rooms.History, "Page through a room's posts.")
REACT = _declare("react", rooms.React, rooms.Reactions, "Put an emoji on a post. It wakes nobody.")
GUARD_RELEASE = _declare("guard_release", rooms.GuardRelease, rooms.Lifted,
    "Lift the guards on a session or a room, and let what they hold go on.")
GUARD_CAP = _declare("guard_cap", rooms.WakeCap, sessions.Session,
    "Cap how often agents may wake a session in an hour.")

ROOM_LINK = _declare("room_link", nostr.NewLink, rooms.Room,
    "Tie a room to a group on a Nostr relay, which can then read its posts.")
ROOM_UNLINK = _declare("room_unlink", rooms.InRoom, rooms.Room, "Untie a room from its group on Nostr.")
NOSTR_ALLOW = _declare("nostr_allow", nostr.NewGuest, nostr.Guests, "Let a Nostr key reach the agents of a room.")
NOSTR_DENY = _declare("nostr_deny", nostr.GuestKey, nostr.Guests, "Stop a Nostr key from reaching them.")
NOSTR_LINKS = _declare("nostr_links", nostr.LinksQuery, nostr.BridgedRooms,
    "For a bridge: take up the links that have none, and list the rooms that it carries.")
NOSTR_REPORT = _declare("nostr_report", nostr.BridgeReport, nostr.ReadingPlace,
    "For a bridge: say how a link is doing, and learn where to go on reading.")
NOSTR_NEXT = _declare("nostr_next", nostr.NextQuery, nostr.NextPost, "For a bridge: get what is to go out next.")
NOSTR_SENT = _declare("nostr_sent", nostr.Publication, Done,
    "For a bridge: store a post's event, or the relay's answer to it.")
NOSTR_RECEIVE = _declare("nostr_receive", nostr.IncomingEvent, nostr.Arrival,
    "For a bridge: hand in an event whose signature it has checked.")

SPAWN = _declare("spawn", workers.Spawn, workers.Workers, "Start workers in tmux, and wait until they are ready.")
PEEK = _declare("peek", workers.AboutWorker, workers.Worker, "Show a worker's screen, as text.")
STOP = _declare("stop", workers.AboutWorker, workers.Worker,
    "End a worker, and return its job. Work that is not merged is kept.")

ABOUT = _declare("about", Nothing, link.Introduction, "Show the coordinator's version and time.", "link")
REGISTER = _declare("register", link.Registration, sessions.Identity,
    "Register a session on this host, or bring it here.", "link")
ROLL_CALL = _declare("roll_call", link.RollCall, link.RollCalled,
    "Have the host of an alias's holder say at once whether that still runs.", "link")
WORKSPACE = _declare("workspace", link.Project, link.Placed,
    "Find the workspace of a repository, or give it one.", "link")
HEARTBEAT = _declare("heartbeat", link.Heartbeat, link.HeartbeatAnswer,
    "Vouch for all of this host's sessions at once.", "link")
PATH_CLAIMS = _declare("path_claims", claims.PathClaimsQuery, claims.PathClaims,
    "List other sessions' path claims in a workspace, for a host to match against files.", "link")
SENDS = _declare("sends", link.Batch, link.Verdicts,
    "Accept a batch of sends and replies in one transaction, with a verdict for each.", "link")
MISSING_UPLOADS = _declare("missing_uploads", attachments.UploadCheck, attachments.MissingUploads,
    "Find which of these files this host has yet to upload.", "link")
REPORT = _declare("report", link.Report, Done, "Record receipts, evidence and dead letters.", "link")
NOTIFICATIONS = _declare("notifications", attention.TakeNotifications, attention.Notifications,
    "Take what is new on a person's list, to show it on this host.", "link")
NOTIFIED = _declare("notified", attention.Notified, Done, "Record what was shown, or why it was not.", "link")
WORKER_REQUESTS = _declare("worker_requests", Nothing, workers.WorkerRequests,
    "Take the requests to spawn, peek or stop that wait for this host. Each is given out once.", "link")
WORKER_ANSWER = _declare("worker_answer", workers.WorkerAnswer, Done, "Answer one of those requests.", "link")
WORKER_TASK = _declare("worker_task", workers.FirstTask, Done,
    "Send a new worker its first task, from whoever spawned it.", "link")
WORKER_STOPPED = _declare("worker_stopped", workers.StoppedWorker, Done,
    "Take a stopped worker out of its queues, and free its claims.", "link")
# fmt: on

# These change nothing, so an onlooker may ask for them: a caller that is not registered for it, or moved, or made live.
FOR_ONLOOKERS: set[Operation[..., Any]] = {
    *(BOARD, PEERS, FIND, TASKS, QUEUES, STATUS, THREAD, LOG, SEARCH, ENTITY, CONFLICTS, PATH_CLAIMS),
    *(ROOMS, ROOM_MEMBERS, ROOM_HISTORY, CHECK, INBOX, READ, ATTACHMENT, PEEK),
}
