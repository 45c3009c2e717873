from dataclasses import KW_ONLY
from datetime import datetime
from typing import Annotated

from pydantic import Field

from roger_contract.models.entities import Entity
from roger_contract.models.fields import ONE_OR_MORE, ClaimKeys, Flag, MessageId, Note, Path, Span, WaitSeconds
from roger_contract.wire import request, response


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


@request
class Release:
    keys: ClaimKeys
    """The keys, as they were claimed."""
    _: KW_ONLY
    force: Flag = False
    """Break somebody else's claim. Its holder is told."""


@request
class PathCheck:
    paths: Annotated[list[Path], Field(max_length=10_000), ONE_OR_MORE]
    """Files, relative to the repository's root."""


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
class Conflict:
    path: str
    claim: Claim


@response
class Conflicts:
    conflicts: list[Conflict]


@request
class Edit:
    paths: Annotated[list[Path], Field(max_length=1000), ONE_OR_MORE]
    """The files that are about to change: absolute, or relative to the session's folder."""


@response
class EditVerdict:
    allowed: bool
    reason: str | None = None
    """What to tell the agent."""
    claim: Claim | None = None
