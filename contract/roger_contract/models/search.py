"""Finding messages by their words."""

from dataclasses import KW_ONLY
from datetime import datetime
from typing import Annotated

from pydantic import Field

from roger_contract.models.fields import Count, Moment, PageSize, Recipient, Workspace
from roger_contract.wire import request, response


@request
class Search:
    words: Annotated[str, Field(min_length=1, max_length=500)]
    """Words, paths, identifiers or IDs. A message needs them all, in its subject or its body."""
    _: KW_ONLY
    since: Moment | None = None
    """Only since this time: 10m, 2h, 3d, yesterday, monday, 14:30, 2026-03-01, '2026-03-01 14:30'."""
    sender: Recipient | None = None
    """Only from this session, or from one that had its name before."""
    workspace: Workspace | None = None
    """Only from or to this workspace."""
    after: Count | None = None
    """Continue from the `next` of an earlier page."""
    limit: PageSize = 20
    """The most messages to return, newest first."""


@response
class Hit:
    id: str
    thread: str
    """The ID of its thread's first message, which may be its own."""
    sender: str
    """The sender's address."""
    from_address: str
    """The sender's alias@workspace, when it was sent."""
    to: str
    """An address, a room, or whom a broadcast was for."""
    to_name: str | None = None
    """For an address: its alias@workspace, when it was sent."""
    sent_at: datetime
    subject: str
    excerpt: str
    """One line of the body, from around the match."""


@response
class Hits:
    messages: list[Hit]
    next: int | None = None
    """Pass this as `after` for older matches."""
