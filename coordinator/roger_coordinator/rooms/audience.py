"""Works out whom a post addresses, whom it reaches, and whom it wakes."""

from dataclasses import dataclass, field

from roger_contract import addresses, wire
from roger_contract.errors import RogerError
from roger_contract.guards import handouts, prose
from roger_contract.models.rooms import RoomSettings
from roger_contract.models.sending import Caution
from roger_contract.states import Priority, Signal
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory.callers import CallingSession
from roger_coordinator.inboxes.new_mail import NewDelivery

_CAUTIONS = 10


@dataclass
class RoomState:
    """A room's settings and members."""

    name: str
    settings: RoomSettings
    members: dict[str, Row]

    @classmethod
    async def load(cls, tx: Tx, name: str) -> "RoomState":
        settings = await tx.db.fetchval("SELECT settings FROM rooms WHERE name = $1", name)
        if settings is None:
            raise RogerError("not_found", f"There is no room #{name}. `roger room join {name}` makes it.")
        rows = await tx.db.fetch(
            "SELECT id, alias, workspace, standing FROM members JOIN sessions ON id = session WHERE room = $1", name
        )
        return cls(name, wire.load(RoomSettings, settings), {row["id"]: row for row in rows})

    def require_member(self, session: str) -> None:
        if session not in self.members:
            raise RogerError("forbidden", f"You are not in #{self.name}. Join it: `roger room join {self.name}`.")


@dataclass
class Audience:
    room: RoomState
    sender: CallingSession
    addressed: list[str] = field(default_factory=list)
    asked_together: list[str] = field(default_factory=list)  # those of them whom its words ask for the same work
    to_all: bool = False  # it is a command, and names nobody
    cautions: list[Caution] = field(default_factory=list)

    @classmethod
    def of(cls, room: RoomState, sender: CallingSession, body: str, author: str | None) -> "Audience":
        """Find whom a post addresses: those it mentions, and `author`, who wrote the post that it replies to."""
        audience, names = cls(room, sender), prose.mentions(body)
        by_alias: dict[str, list[Row]] = {}
        for member in room.members.values() if names else ():
            by_alias.setdefault(member["alias"], []).append(member)
        mentioned = {name: audience._mentioned(name, by_alias) for name in names}
        found = [author, *mentioned.values()]
        others = [name for name in dict.fromkeys(found) if name and name not in (sender.id, sender.current_id)]
        audience.addressed = [name for name in others if name in room.members]
        if audience.addressed != others:
            audience._caution("mention_unknown", f"The author of that post has left #{room.name}.")
        asked = set(map(mentioned.get, handouts.asked_together(body)))
        audience.asked_together = [name for name in audience.addressed if name in asked]
        audience.to_all = not audience.addressed and prose.is_command(body)
        for name in filter(audience.is_gated, audience.addressed):
            text = f"did not get it: allowBots is off in #{room.name}. Send to it directly."
            audience._caution("mention_gated", f"@{room.members[name]['alias']} {text}")
        return audience

    def _mentioned(self, written: str, by_alias: dict[str, list[Row]]) -> str | None:
        alias, _, workspace = addresses.fold(written).partition("@")
        me = addresses.person_session(self.sender.user)
        if (alias, workspace) == (addresses.ME, "") and me in self.room.members:
            return me
        named = [member for member in by_alias.get(alias, []) if workspace in ("", member["workspace"])]
        named = [member for member in named if member["workspace"] == self.sender.workspace] or named
        if len(named) == 1:
            return str(named[0]["id"])
        problem = (
            f"fits several members. Write @{alias}@WORKSPACE" if named else f"names no member of #{self.room.name}"
        )
        self._caution("mention_unknown", f"@{written} {problem}.")
        return None

    def _caution(self, code: str, message: str) -> None:
        if len(self.cautions) < _CAUTIONS:
            self.cautions.append(Caution(code=code, message=message))

    def owner_cautions(self, *, is_request: bool) -> list[Caution]:
        """Warn if several agents get the same work: all would do it, or none. Its type may say that it is a request."""
        asked = self.addressed if is_request else self.asked_together
        if len(agents := [name for name in asked if not addresses.outranks_agents(name)]) < 2:
            return []
        text = f"It asks {len(agents)} agents for the same work, and none owns it. Pick an owner, and send it a task."
        return [Caution(code="several_owners", message=text)]

    def is_gated(self, member: str) -> bool:
        """Whether `allowBots` keeps this post from a member."""
        if self.sender.outranks_agents or addresses.outranks_agents(member):
            return False
        allowed = self.room.settings.allow_bots
        return allowed == "off" or (allowed == "mentions" and not (self.to_all or member in self.addressed))

    def deliveries(self, priority: Priority) -> list[NewDelivery]:
        """List a post's deliveries. It wakes those whom it addresses. If there are none, a person's wakes agents."""
        found, from_person = [], self.sender.outranks_agents
        for name, member in self.room.members.items():
            is_active = member["standing"] == "active"
            addressed = name in self.addressed or (self.to_all and is_active)
            if name == self.sender.current_id or self.is_gated(name) or not (addressed or is_active):
                continue
            signal: Signal = "user_request" if addressed else "addresses_other" if self.addressed else "room_event"
            wakes = addressed or (signal == "room_event" and from_person and not addresses.is_person(name))
            found.append(NewDelivery(name, priority if wakes else "quiet", signal))
        return found
