"""Entities, and the places that mention them."""

from dataclasses import KW_ONLY
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from roger_contract.models.fields import Count, Note, PageSize
from roger_contract.wire import request, response

MentionKind = Literal["name", "message", "claim", "release"]


@request
class EntityQuery:
    label: Note
    """The entity's label, with or without brackets, or its ID."""
    _: KW_ONLY
    type: Annotated[int, Field(strict=True, ge=0, le=255)] | None = None
    """The type, as in [[7:Label]]. The label alone finds the entity, whatever its type."""
    before: Count | None = None
    """Continue from the `next` of an earlier page."""
    limit: PageSize = 50
    """The most mentions to return, newest first."""


@response
class Entity:
    id: str
    label: str
    type: int


@response
class Mention:
    kind: MentionKind
    address: str
    at: datetime
    text: str
    """The display name, the claim's key or the message's subject, as it was written."""
    message_id: str | None = None


@response
class EntityPage(Entity):
    mentions: list[Mention]
    next: int | None = None
