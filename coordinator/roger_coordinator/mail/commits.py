"""Cautions the sender of a task or a result whose commit is not pushed, if somebody on another host will need it."""

from roger_contract.models.link import Outgoing
from roger_contract.models.sending import Caution, Sent
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.mail.routing import RoutedSend

_PATCHES = (".patch", ".diff", ".bundle")
_MEMBERS_ELSEWHERE = """
    SELECT min(host) FROM queue_members JOIN inboxes USING (session) JOIN presence USING (session)
    WHERE queue = {queue} AND host <> $2 AND NOT exited
"""
_OF_QUEUE = _MEMBERS_ELSEWHERE.format(queue="$1")
_OF_DEPENDENTS = f"""
    SELECT min(CASE WHEN owner IS NULL THEN ({_MEMBERS_ELSEWHERE.format(queue="waiting.queue")})
                    ELSE (SELECT host FROM inboxes WHERE session = owner AND host <> $2) END)
    FROM (SELECT DISTINCT t.owner, t.queue FROM dependencies d JOIN tasks t ON t.id = d.task
          WHERE d.needs = $1 AND t.state = 'waiting') AS waiting
"""


class CommitCautions:
    """The cautions of one batch. A message with no unpushed commit costs no query, and nor does a direct task."""

    def __init__(self, inboxes: LockedInboxes) -> None:
        self._inboxes, self._tx = inboxes, inboxes.tx
        self._queues: dict[str, str | None] = {}  # for each, another host that has a member
        self._notified: set[tuple[str, str]] = set()

    async def add(self, route: RoutedSend, sent: Sent, owner: str | None) -> None:
        """Add to the answer for a result, or for a new task. A job has no owner yet."""
        if not (commit := _unpushed(route.item)) or not (who := await self._lacking(route, owner)):
            return
        text = f"Commit {commit[:8]} is not pushed, so {who} cannot fetch it. {_advice(route.item)}"
        if route.item.queued_for is not None:  # each becomes a notice, and one is enough
            if (route.item.session, text) in self._notified:
                return
            self._notified.add((route.item.session, text))
        sent.cautions = [*(sent.cautions or []), Caution(code="unpushed", message=text)]

    async def _lacking(self, route: RoutedSend, owner: str | None) -> str | None:
        """Describe somebody who will need the commit, and is not on its host."""
        here, db, is_result = self._tx.origin.host, self._tx.db, route.item.git is not None
        if queue := route.queue:
            if queue not in self._queues:
                self._queues[queue] = await db.fetchval(_OF_QUEUE, queue, here)
            return (host := self._queues[queue]) and f"a member of {queue} on the host {host}"
        recipient = route.recipients[0] if is_result and not route.room else owner
        if recipient and self._inboxes.has_reader(recipient) and (host := self._inboxes[recipient].host) != here:
            return f"its recipient, on the host {host},"
        if route.moves_a_task and route.original and route.item.reply and route.item.reply.move == "result":
            host = await db.fetchval(_OF_DEPENDENTS, route.original["id"], here)
            return host and f"a task that waits for it, and may run on the host {host},"
        return None


def _advice(item: Outgoing) -> str:
    """Say what to do. An agent that has attached its patch would otherwise send it a second time."""
    if any(file.name.lower().endswith(_PATCHES) for file in item.content.attachments or ()):
        return "If the attached patch holds it, that is enough."
    return "Push it, or attach a patch to a reply."


def _unpushed(item: Outgoing) -> str | None:
    if item.git:
        return item.git.commit if item.git.pushed is False else None
    return item.content.commit if item.unpushed else None
