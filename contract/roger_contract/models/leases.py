"""Mail for a session that has no transcript: leased by a fetch, and settled by an ack."""

from dataclasses import KW_ONLY
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from roger_contract.models.fields import ONE_OR_MORE, Key, PageSize, WaitSeconds
from roger_contract.wire import request, response

Rejection = Literal["claim_expired", "already_acknowledged", "message_settled", "foreign_token", "unknown_token"]


@request
class Fetch:
    _: KW_ONLY
    limit: PageSize = 10
    """The most messages to lease."""
    wait: WaitSeconds = 0
    """Seconds to wait if there is no mail."""


@response
class Lease:
    id: str
    envelope: str
    age: float
    guidance: str | None = None
    claim_token: str
    claim_expires_at: datetime


@response
class Leases:
    messages: list[Lease]
    notes: list[str]
    more: bool


@request
class Ack:
    claim_tokens: Annotated[list[Key], Field(min_length=1, max_length=1000), ONE_OR_MORE]
    """The tokens that `fetch` gave."""


@response
class Rejected:
    claim_token: str
    reason: Rejection
    message: str


@response
class Acked:
    acked: list[str]
    rejected: list[Rejected]
