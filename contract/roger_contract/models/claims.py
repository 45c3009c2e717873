"""Claims on work and on files, and the checks of edits against them."""

from dataclasses import KW_ONLY, field
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from roger_contract import limits
from roger_contract.globs import Folding, Key
from roger_contract.models.entities import Entity
from roger_contract.models.fields import (
    ONE_OR_MORE,
    ClaimKey,
    ClaimKeys,
    Count,
    Flag,
    Many,
    MaybeOffline,
    MessageId,
    Note,
    Path,
    Span,
    WaitSeconds,
    Workspace,
)
from roger_contract.wire import invalid, request, response


@request
class Disk:
    """What a checkout's file system says about the keys of a request."""

    _: KW_ONLY
    files: Annotated[Many[ClaimKey], Field(max_length=limits.CLAIM_KEYS)] = field(default_factory=list)
    """The normal keys that name a file, which has nothing inside it."""
    folding: Folding | None = None
    """What it ignores in a name: `form` is the Unicode form, and `case` is that and the letter case."""

    def key(self, text: str) -> Key:
        return Key(text, text in self.files, self.folding)


@request
class ClaimRequest:
    keys: ClaimKeys
    """Any text, or path:GLOB for files in your workspace. Several are claimed together, or not at all."""
    _: KW_ONLY
    ttl: Span | None = None
    """Seconds until it expires. Without this, it lasts until 30 minutes after you were last live."""
    note: Note | None = None
    """What you are doing, for whoever runs into the claim."""
    wait: WaitSeconds = 0
    """Seconds to wait for a conflicting claim to end."""
    wait_id: MessageId | None = None
    """Any UUID. A wait that is asked again under the same one is ended by the same mail."""
    disk: Disk | None = None
    """The daemon fills this in."""


@request
class Release:
    keys: ClaimKeys | None = None
    """The keys, as they were claimed."""
    _: KW_ONLY
    all: Flag = False
    """Release all that you hold."""
    force: Flag = False
    """Break somebody else's claim. Its holder is told."""
    fence: Count | None = None
    """Release the claim only if it has this fence, and so has not changed hands."""
    spellings: Annotated[dict[ClaimKey, ClaimKeys], Field(max_length=limits.CLAIM_KEYS)] | None = None
    """For a key, the others that claiming it may have taken. The daemon fills this in."""

    def __post_init__(self) -> None:
        if self.all == bool(self.keys):
            raise invalid("Name the keys to release, or release all, but not both.", "keys")
        if self.all and (self.force or self.fence is not None):
            raise invalid("Only your own claims can be released all at once. Name the one to break.", "all")


@request
class PathCheck:
    paths: Annotated[list[Path], Field(max_length=10_000), ONE_OR_MORE]
    """Files, relative to the repository's root."""


@request
class PathClaimsQuery:
    workspace: Workspace | None = None
    """The default is the session's."""


@response
class Claim:
    key: str
    workspace: str | None = None
    """Set for a path claim. Any other key is one and the same in the whole namespace."""
    owner: str
    owner_alias: str
    host: str
    folder: str | None = None
    note: str | None = None
    fence: int
    """Greater for each later holder, so that a resource can turn an earlier one away."""
    claimed_at: datetime
    expires_at: datetime
    """With no `ttl`, this moves on for as long as the holder is live."""
    ttl: float | None = None
    is_file: bool | None = None
    """True if the key named a file on its claimant's disk."""
    folding: Folding | None = None
    """What that disk ignores in a name."""
    job: str | None = None
    """The job that it came with."""

    @property
    def glob(self) -> Key:
        return Key(self.key, bool(self.is_file), self.folding)


@response
class ClaimPlace:
    workspace: str
    key: str


@response
class Claimed:
    claims: list[Claim]
    renewed: list[str]
    """The keys that you held already."""
    entities: list[Entity]


@response
class Released:
    released: list[str]
    entities: list[Entity]


@response
class PathClaims:
    claims: list[Claim]


@response
class Conflict:
    path: str
    claim: Claim


@response
class Conflicts(MaybeOffline):
    conflicts: list[Conflict]


@request
class Edit:
    paths: Annotated[list[Path], Field(max_length=1000), ONE_OR_MORE]
    """The files that are about to change: absolute, or relative to the session's folder."""


@response
class EditVerdict(MaybeOffline):
    allowed: bool
    reason: str | None = None
    """What to tell the agent."""
    claim: Claim | None = None


ClaimEventKind = Literal["claimed", "passed", "released", "broken", "expired"]


@response
class ClaimEvent:
    event: ClaimEventKind
    """A claim is `passed` with a task, back from one, or to a successor. A renewal is no event."""
    at: datetime
    key: str
    workspace: str | None = None
    """For a path."""
    owner: str
    """The address of the session that got or lost it."""
    owner_alias: str
    """Its alias@workspace at the time."""
    by: str | None = None
    """The name of whoever passed it on, or broke it."""
