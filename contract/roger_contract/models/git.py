"""What a daemon reads from git, and stamps on a result."""

from typing import Annotated

from pydantic import Field

from roger_contract import limits
from roger_contract.models.fields import Count, Flag, Many, Name, Note
from roger_contract.wire import response

FileNames = Annotated[Many[Name], Field(max_length=limits.LISTED_FILES)]


@response
class GitFacts:
    """The checkout that a result came from, as its daemon found it. What git did not say in time is absent."""

    branch: Name | None = None
    """Absent with a detached HEAD."""
    commit: Name | None = None
    """Absent before the first commit."""
    pushed: Flag | None = None
    """Whether a remote-tracking branch holds the commit."""
    dirty: Flag | None = None
    """Whether anything is uncommitted, new files included."""
    changed: Count | None = None
    """How many files have changed since the task was delivered, committed or not."""
    files: FileNames | None = None
    """The first few of them, apart from those that are outside the task's claims."""
    changed_outside: Count | None = None
    """How many of them are outside the task's path claims, if it has any."""
    outside_claims: FileNames | None = None
    """The first few of those."""
    brought_in: Count | None = None
    """How many more files differ only through a merge, a rebase, a reset or a checkout."""
    shared: Flag | None = None
    """True if other agents work in the checkout too."""
    note: Note | None = None
    """Says in words that the checkout is shared, or what is unknown and why."""
