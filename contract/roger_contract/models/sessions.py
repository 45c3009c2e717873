"""Sessions, their identities, and the board that shows them."""

import math
from dataclasses import KW_ONLY, field, replace
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from roger_contract.models.claims import Claim
from roger_contract.models.entities import Entity
from roger_contract.models.fields import (
    Alias,
    ClaimKey,
    Flag,
    MaybeOffline,
    MemberKind,
    Name,
    PageSize,
    Recipient,
    SessionId,
    Visibility,
    WaitSeconds,
    Workspace,
)
from roger_contract.models.queues import ListedTask, Queue
from roger_contract.states import Evidence
from roger_contract.wire import request, response

Standing = Literal["active", "archived", "ended", "awaited"]  # awaited: a restore forgot it, and mail waits
Presence = Literal["working", "idle", "waiting", "live", "gone", "unreachable"]


@request
class IdentityChange:
    _: KW_ONLY
    alias: Alias | None = None
    """The name that others send to. Your former one stays reserved."""
    take: Flag = False
    """Succeed a session that is no longer live: take its alias, mail, tasks, claims and rooms."""
    display_name: Name | None = None
    """Free text for the board. It never routes."""
    workspace: Workspace | None = None
    """Move to this workspace."""
    visibility: Visibility | None = None
    """A label for others to read. It hides nothing."""


@request
class Rank:
    rank: Annotated[int, Field(strict=True, ge=1, le=5)]
    """From 1, which is shown as fleet, to 5. It grants no authority."""
    who: Recipient | None = None
    """Whose rank to set. The default is your own."""


@request
class Archive:
    who: Recipient | None = None
    """The session. The default is your own."""
    _: KW_ONLY
    undo: Flag = False
    """Bring it back."""


@request
class Find:
    who: Recipient
    """An alias or an address."""
    _: KW_ONLY
    wait: WaitSeconds = 0
    """Seconds to wait for it to appear."""


@request
class BoardCursor:
    """The last session and the last claim of a board's pages so far."""

    _: KW_ONLY
    session: SessionId | None = None
    workspace: Workspace | None = None
    key: ClaimKey | None = None


@request
class BoardQuery:
    _: KW_ONLY
    all: Flag = False
    """Add the stale and archived sessions that are still retained."""
    workspace: Workspace | None = None
    """Only this workspace's sessions, with their claims and guards."""
    since: Name | None = None
    """The `version` of a board that you have."""
    wait: WaitSeconds = 0
    """Seconds to wait for it to change from that."""
    limit: PageSize | None = None
    """Give a page, of at most so many sessions and so many claims. Without this, the board is whole."""
    after: BoardCursor | None = None
    """The `next` of the page before. Only the first page has guards, tasks and queues."""


@request
class PeerQuery:
    _: KW_ONLY
    all: Flag = False
    """Everyone in the namespace."""
    workspace: Workspace | None = None
    """Another workspace than your own."""


@response
class Session:
    address: str
    alias: str | None = None
    """Absent once it has ended, and while it is awaited."""
    workspace: str
    display_name: str | None = None
    kind: MemberKind
    harness: str | None = None
    evidence: Evidence
    host: str
    folder: str | None = None
    branch: str | None = None
    rank: int | None = None
    visibility: Visibility
    standing: Standing
    live: bool
    presence: Presence
    """`waiting` is for a person. `live` means that its harness says no more. `unreachable` is its host."""
    last_seen_at: datetime
    undelivered: int
    wakes: int
    """In the last hour. Mail that waits together counts once."""
    wake_cap: int | None = None


@response
class Takeover:
    address: str
    """The session that had the alias."""
    waiting: int
    """How many messages were waiting for it."""
    succeeded: bool = False
    """Its mail, tasks, claims and rooms came with the alias, as they do between agents. If not, they stay with it."""
    formers: list[str] | None = None
    """In answer to `register`: the IDs of the role's earlier holders, the latest first."""


@response
class Identity(Session):
    former_aliases: list[str]
    entities: list[Entity]
    took: Takeover | None = None


@response
class Guard:
    guard: Literal["pair", "loop", "wakes", "echo", "error", "commitment"]
    sessions: list[str]
    room: str | None = None
    held: int
    refused: int | None = None
    until: datetime | None = None
    """Absent for a slow loop, which lasts until a person, task progress or an operator ends it."""


@response
class Board(MaybeOffline):
    sessions: list[Session]
    claims: list[Claim]
    guards: list[Guard]
    tasks: list[ListedTask] = field(default_factory=list)
    """The first of those that have not ended."""
    more_tasks: bool | None = None
    queues: list[Queue] = field(default_factory=list)
    version: str = ""
    """Changes with all but the times that move on by themselves. Of pages, the first has it, if `since` was given."""
    next: BoardCursor | None = None
    """Set if another page may follow."""

    def in_order(self) -> "Board":
        """Return it with its sessions as they are shown: the live first, and then by rank, workspace and alias."""

        def place(session: Session) -> tuple[bool, float, str, bool, str]:
            return not session.live, session.rank or math.inf, session.workspace, not session.alias, session.alias or ""

        return replace(self, sessions=sorted(self.sessions, key=place))

    def of_workspace(self, workspace: str | None) -> "Board":
        """Return one workspace's part of the board, or all of it."""
        if not workspace:
            return self
        sessions = [session for session in self.sessions if session.workspace == workspace]
        claims = [c for c in self.claims if (c.workspace or c.owner_alias.partition("@")[2]) == workspace]
        guards = [guard for guard in self.guards if any(name.endswith(f"@{workspace}") for name in guard.sessions)]
        queues = [queue for queue in self.queues if queue.queue.endswith(f"@{workspace}")]
        tasks = [task for task in self.tasks if task.is_in(workspace)]
        return replace(self, sessions=sessions, claims=claims, guards=guards, tasks=tasks, queues=queues)


@response
class BoardLink:
    url: str
    """It works once. The coordinator gives it from the path on, and a daemon puts its coordinatorUrl in front."""
    expires_at: datetime


@response
class Peers:
    sessions: list[Session]
