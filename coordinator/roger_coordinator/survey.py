"""What a batch is about to need from Postgres, fetched ahead in one round trip, where there would be six.

It only fills what would otherwise load on demand, so whatever it leaves out is merely slower. It locks inboxes,
which must not come before claims or in two steps, so it looks ahead for direct sends alone.
"""

from dataclasses import dataclass, field

from roger_contract import addresses
from roger_contract.addresses import ME, Address, Alias
from roger_contract.models.link import Outgoing, Position
from roger_coordinator import journals
from roger_coordinator.database import Fields, Tx, columns
from roger_coordinator.forecast import Profile
from roger_coordinator.guards.holds import Holds
from roger_coordinator.inboxes import Inbox, Mailbag
from roger_coordinator.sessions.directory import Directory

_Way = tuple[str, str | None, str | None, str | None]  # a sender; and a workspace and an alias, or a session


@dataclass
class Survey:
    directory: Directory
    holds: Holds
    senders: dict[str, Fields] = field(default_factory=dict)
    position: Position | None = None
    is_all_new: bool = False  # none of the IDs and keys has been decided before


async def take(tx: Tx, items: list[Outgoing], after: Position | None = None) -> Survey:
    survey = Survey(Directory(tx), Holds(bag := Mailbag(tx)))
    ways = {_way(item) for item in items}
    if not items or None in ways:
        survey.position = after and journals.checked(await tx.db.fetchval("SELECT advance($1)", tx.origin.host), after)
        return survey
    keys = [(item.session, key) for item in items if (key := item.content.key)]
    advanced, now, found, inboxes, lows, highs, guards, has_repeats, profiles = await tx.db.fetchval(
        "SELECT survey($1, $2, $3, $4, $5, $6, $7, $8)",
        after and tx.origin.host,
        *columns(list(filter(None, ways)), 4),
        [item.content.id for item in items],
        *columns(keys, 2),
    )
    survey.position, survey.is_all_new = after and journals.checked(advanced, after), not has_repeats
    for sender, holder, heir in found:
        survey.senders[sender["id"]] = sender
        survey.directory.learn([holder] if holder else [], [heir] if heir else [])
    bag.set_time(now)
    for row in inboxes or []:
        bag.keep(Inbox(**row))
    tx.seen.profiles |= {session: Profile(*rest) for session, *rest in profiles or []}
    survey.holds.memory.learn(zip(lows, highs, strict=True), guards or [])
    return survey


def _way(item: Outgoing) -> _Way | None:
    if item.send and not (item.send.claims or item.stub):
        target = addresses.parse(item.send.to)
        if isinstance(target, Address):
            return item.session, None, None, target.session
        if isinstance(target, Alias) and target.name != ME:
            return item.session, target.workspace or item.workspace, target.name, None
    return None
