"""Cautions the sender of a task or a result whose commit cannot have reached its recipient's host."""

from roger_contract.models.link import Outgoing
from roger_contract.models.messages import Caution
from roger_coordinator.inboxes.locked import LockedInboxes


def cautions(inboxes: LockedInboxes, item: Outgoing, recipient: str) -> list[Caution]:
    """Return the caution for a task's owner or a result's recipient, if there is one. It costs no query."""
    if not (commit := _unpushed(item)) or not inboxes.is_open(recipient):
        return []
    if (host := inboxes[recipient].host) == inboxes.tx.origin.host:
        return []
    return [_caution(commit, f"its recipient, on the host {host},", inboxes.tx.address(recipient))]


def _unpushed(item: Outgoing) -> str | None:
    if item.git:
        return item.git.commit if item.git.pushed is False else None
    return item.content.commit if item.unpushed else None


def _caution(commit: str, who: str, to: str | None) -> Caution:
    text = f"Commit {commit[:8]} is not pushed, so {who} cannot fetch it. Push it, or attach a patch to a reply."
    return Caution(code="unpushed", message=text, to=to)
