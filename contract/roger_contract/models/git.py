"""What a daemon reads from git, and stamps on a result."""

from roger_contract.models.fields import Name
from roger_contract.wire import response


@response
class GitFacts:
    """The state of the checkout that a result was sent from. Its daemon writes this, and its sender cannot."""

    branch: Name | None = None
    """Absent with a detached HEAD."""
    commit: Name | None = None
    """Absent before the first commit."""
