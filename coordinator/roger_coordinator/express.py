"""Plain direct sends between sessions that this replica has lately seen: decided from its forecast, in one statement.

That statement takes the usual locks, and writes only if all that the decision rested on is still so. Whatever is
unusual, refused, held or not as foreseen is left untouched for `sending`, and the outcome is the same either way.
"""

from datetime import datetime
from functools import partial
from typing import cast

from pydantic_core import to_json

from roger_contract import addresses, entities, envelope, states
from roger_contract.addresses import ME, Address, Alias
from roger_contract.fingerprints import fingerprint
from roger_contract.models.link import Batch, Outgoing, Position, Verdict, Verdicts
from roger_contract.models.messages import Send, Sent
from roger_coordinator.database import Database, Origin, Tx
from roger_coordinator.forecast import Forecast, Profile
from roger_coordinator.guards.holds import Holds
from roger_coordinator.guards.memory import Subject, subject
from roger_coordinator.inboxes import Copy, Letter, Mailbag
from roger_coordinator.journals import Stub

_WAYS = 32  # of one batch. Postgres looks for guards between any two of its sessions
_EXPRESS = "SELECT express($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)"


async def sends(database: Database, origin: Origin, batch: Batch) -> Verdicts | None:
    """None if no mail was written."""
    if not (batch.after and origin.unchecked and batch.items and all(map(_is_plain, batch.items))):
        return None
    return await database.try_once(partial(_attempt, database, batch.items, batch.after), origin)


async def _attempt(database: Database, items: list[Outgoing], after: Position, tx: Tx) -> Verdicts | None:
    """Nothing here waits before the statement, so the forecast cannot change under it."""
    forecast, holds, accepted = tx.forecast, Holds(bag := Mailbag(tx)), []
    if not (now := forecast.now()):
        return None
    foreseen, bag.seconds = _Foreseen(forecast, holds), now
    routed = []
    for item in items:  # all of them first, so that little is wasted if one is a stranger
        if not (item.send and (recipient := foreseen.recipient(item.session, item.workspace, item.send.to))):
            return None
        routed.append((item.session, item.send, recipient))
    for sender, send, recipient in routed:
        letter = _letter(sender, forecast.profiles[sender], send, bag.now)
        if not await _admit(holds, letter, send, copy := Copy(recipient, letter.priority)):
            return None
        accepted.append((letter.id, copy))
    caller = (tx.signature, tx.origin.unchecked, tx.origin.host, after.number)
    number = await database.commit_in_one(tx, _EXPRESS, (*caller, *foreseen.terms(), holds.memory.rows(), *bag.rows()))
    if not number:
        forecast.doubt_the_time()  # which may be what was wrong
        return None
    return Verdicts(verdicts=_verdicts(bag, accepted), position=Position(after.fleet, number))


def _is_plain(item: Outgoing) -> bool:
    if not ((send := item.send) and send.id) or item.queued_for is not None or item.stub or item.cancelled:
        return False
    if send.task or send.deadline or send.claims or send.expires_in or send.type in states.TASK_TYPES:
        return False
    may_mention = "[[" in send.body or send.subject or send.data
    if may_mention and any(entities.references([send.subject, send.body, send.data])):
        return False
    return bool(send.body) and not send.body.isspace()


class _Foreseen:
    """Fills the bag and the guards' memory from the forecast, and notes the same for Postgres to compare.

    What is taken leaves the forecast, because it is about to be changed. Only a commit puts it back.
    """

    def __init__(self, forecast: Forecast, holds: Holds) -> None:
        self._forecast, self._bag, self._states = forecast, holds.bag, holds.memory.states
        self._ways: dict[tuple[str, str | None, str], str] = {}
        self._sessions: list[bytes] = []
        self._guards: dict[str, object] = {}

    def recipient(self, sender: str, workspace: str | None, to: str) -> str | None:
        if not (found := self._ways.get((sender, workspace, to))):
            found = self._look_up(sender, workspace, to) if len(self._ways) < _WAYS else None
            if not (found and self._take(sender) and self._take(found) and self._take_guards(subject(sender, found))):
                return None
            if self._bag.inboxes[sender].host != self._bag.tx.origin.host:
                return None
            self._ways[sender, workspace, to] = found
        return found

    def terms(self) -> tuple[object, ...]:
        sessions, guards = b"{%b}" % b",".join(self._sessions), to_json(self._guards)
        return self._bag.seconds, sessions.decode(), ",".join(map(" ".join, self._states)), guards.decode()

    def _look_up(self, session: str, workspace: str | None, to: str) -> str | None:
        profiles, target = self._forecast.profiles, addresses.parse(to)
        if not (sender := profiles.get(session)) or sender.kind == "person":
            return None
        if type(target) is Address:
            return target.session if target.namespace == self._bag.tx.namespace else None
        if type(target) is not Alias or target.name == ME:
            return None
        holder = self._forecast.holders.get(name := (target.workspace or workspace or sender.workspace, target.name))
        return holder if holder and profiles[holder][1:] == name else None

    def _take(self, session: str) -> bool:
        if session not in self._bag.inboxes:
            if not (inbox := self._forecast.inboxes.get(session)):
                return False
            self._bag.keep(inbox)
            facts = to_json((*self._forecast.profiles[session], *vars(inbox).values()))
            self._sessions.append(b'"%b":%b' % (session.encode(), facts))
        return self._take_guards((session, ""))

    def _take_guards(self, about: Subject) -> bool:
        if about not in self._states:
            if (states := self._forecast.guards.pop(about, None)) is None:
                return False
            self._states[about] = states
            for at, state in states.items():
                self._guards[" ".join(at)] = vars(state)
        return True


def _letter(sender: str, profile: Profile, send: Send, now: datetime) -> Letter:
    return Letter(
        id=cast(str, send.id),
        sender=sender,
        sent_at=now,
        subject=send.subject or envelope.subject_of(send.body),
        priority=send.priority or "normal",
        type=send.type,
        fields={
            "fromAddress": f"{profile.alias}@{profile.workspace}",
            "fromKind": profile.kind,
            "task": None,
            "subject": send.subject,
            "body": send.body,
            "data": send.data,
        },
    )


async def _admit(holds: Holds, letter: Letter, send: Send, copy: Copy) -> bool:
    """Whether it passes the limits and the guards, as in `Admission`."""
    if (bag := holds.bag).refusal(letter.sender, copy.recipient, copy.priority):
        return False
    bag.charge(letter.sender, copy.recipient)
    if (await holds.screen(letter, copy, is_task=False)).held:
        return False
    bag.add(letter, [copy])
    bag.decided.append((letter.id, letter.sender, send.key, fingerprint(send), letter.id, None, None, None))
    return True


def _verdicts(bag: Mailbag, accepted: list[tuple[str, Copy]]) -> list[Verdict]:
    stubs = {
        copy: Stub(bag.now, None, None, None, None, None, ((copy, bag.inboxes[copy.recipient].host),)).text()
        for copy in {copy for _, copy in accepted}
    }
    return [
        Verdict(sent=Sent(id=message_id, state="accepted", to=bag.tx.address(copy.recipient)), stub=stubs[copy])
        for message_id, copy in accepted
    ]
