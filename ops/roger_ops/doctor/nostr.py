"""Checks each linked room, by what its bridge has told the coordinator, and the bridge's secret if it is here."""

from collections.abc import Iterator

from roger_contract.errors import RogerError
from roger_contract.models.local import Hello
from roger_contract.models.nostr import Link
from roger_contract.models.rooms import Members
from roger_contract.settings import HostSettings
from roger_ops.doctor.finding import Finding, failed, ok, warning
from roger_ops.nostr import secret
from roger_wilco import Client
from roger_wilco.nostr import extra

_CHECK = "nostr"


def check(settings: HostSettings, config: str | None) -> Iterator[Finding]:
    try:
        with Client(Hello(onlooker=True), config=config) as client:
            rooms = [client.room_members(room.room) for room in client.rooms().rooms if room.link]
    except RogerError:
        return  # the checks of the daemon and the coordinator say why
    for room in rooms:
        if room.link:
            yield _link(room, room.link)
    if any(room.link and room.link.bridge == settings.host_id for room in rooms):
        try:
            extra.require()
            secret.read(secret.path_in(settings.state_dir))
        except RogerError as error:
            yield failed(_CHECK, "This host's bridge cannot start with its keys.", error.message)


def _link(room: Members, link: Link) -> Finding:
    name, waiting = room.room.removeprefix("#"), f" Waiting to go out: {link.waiting}." if link.waiting else ""
    found = f"{room.room} is linked to the group {link.group} on {link.relay}"
    if link.problem:
        where = f" on {link.bridge}" if link.bridge else ""
        fix = (
            f"If no bridge runs{where}, start `roger nostr run`, or `roger service install nostr`. "
            f"If one does, read its log. To correct the relay or the group, first `roger room unlink {name}`."
        )
        return failed(_CHECK, f"{found}, but {link.problem}.{waiting}", fix)
    if link.unadmitted:
        fix = f"Have the group's admin admit the keys that `roger nostr keys {name}` lists."
        return warning(_CHECK, f"{found}, but the relay refuses a member's key.{waiting}", fix)
    if not room.guests:
        fix = f"`roger nostr allow {name} NPUB --kind person`"
        return warning(_CHECK, f"{found}, but no key is allowed, so nobody there reaches an agent.", fix)
    return ok(_CHECK, f"{found}, through the bridge on {link.bridge}.{waiting}")
