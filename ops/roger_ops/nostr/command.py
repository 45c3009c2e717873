"""The actions of `roger nostr`. They import the bridge only once its extra is known to be installed."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from roger_contract import addresses
from roger_contract.errors import RogerError
from roger_ops import lifetime
from roger_ops.nostr import secret
from roger_wilco import channel
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Parser
from roger_wilco.commands.command import Command, CommandGroup
from roger_wilco.commands.rooms import await_next_second
from roger_wilco.nostr import extra


class Run(Command):
    def build_parser(self, name: str) -> Parser:
        parser = Parser(name, self.summary)
        parser.add_argument("--config", metavar="HOST_JSON", help="The host's config, if not ROGER_WILCO_CONFIG.")
        parser.add_argument("--json", action="store_true", help="Print an error as JSON.")
        return parser

    def run(self, name: str, argv: list[str]) -> int:
        config = self.build_parser(name).parse_args(argv).config
        extra.require()
        from roger_wilco.nostr import bridge

        with secret.owned(_secret_path(config)) as own:
            return lifetime.run(partial(bridge.running, own, config))


class Allow(Command):
    """Allows a key, as the person unless another caller is named."""

    def perform(self, params: dict[str, Any]) -> int:
        extra.require()
        if params["key"].removeprefix("nostr:").startswith(("nsec", "ncryptsec")):
            raise RogerError("validation_failed", "That is a secret key: keep it to yourself, and give its npub.")
        if not (self.channel.hello.get("session") or self.channel.hello.get("script")):
            self.channel.hello |= {"person": True, "pane": None}
        status = super().perform(params | {"key": self.find_key(params["room"], params["key"])})
        await_next_second()
        return status

    def find_key(self, room: str, given: str) -> str:
        from roger_wilco.nostr import events

        if not (key := events.key_in(given)):
            raise RogerError("validation_failed", "That is no public key. Give an npub, or 64 hex digits.")
        return key

    def show(self, operation: str, result: dict[str, Any]) -> None:
        from roger_wilco.nostr import events

        if self.args.json:
            terminal.say_json(result)
        elif rows := [[guest["name"], guest["kind"], events.npub(guest["key"])] for guest in result["guests"]]:
            terminal.say(*terminal.table(["GUEST", "ALLOWED AS", "KEY"], rows))
        else:
            terminal.say(terminal.safe(f"No key is allowed in {result['room']}."))


class Deny(Allow):
    """Denies a key, which may also be given by its guest's name."""

    def find_key(self, room: str, given: str) -> str:
        from roger_wilco.nostr import events

        name = addresses.fold(given).removeprefix("@").removesuffix(f"@{addresses.GUEST_WORKSPACE}")
        guests = self.channel.call("room_members", {"room": room}).get("guests", ())
        if key := events.key_in(given) or next((guest["key"] for guest in guests if guest["name"] == name), None):
            return key
        advice = "`roger nostr keys` lists the room's guests."
        raise RogerError("not_found", f"That is neither a guest's name nor a public key. {advice}")


class Keys(Command):
    """Lists the key of each of a room's members, for a group's admin to admit."""

    def perform(self, params: dict[str, Any]) -> int:
        extra.require()
        from roger_wilco.nostr import events

        room, path = self.channel.call("room_members", params), _secret_path(self.args.config)
        keys = [(guest["name"], f"guest {guest['kind']}", guest["key"]) for guest in room.get("guests", ())]
        if has_secret := os.path.lexists(path):
            own = secret.read(path)
            keys += [(name, kind, events.Signer(own, role).key) for name, kind, role in _roles(room["members"])]
        rows = [{"name": name, "kind": kind, "npub": events.npub(key), "key": key} for name, kind, key in keys]
        if self.args.json:
            terminal.say_json({"keys": rows})
            return 0
        terminal.say(*terminal.table(["NAME", "KIND", "KEY"], [[r["name"], r["kind"], r["npub"]] for r in rows]))
        if not has_secret:
            terminal.say("The agents' keys are on the host where the bridge has run.")
        return 0


def _roles(members: list[dict[str, Any]]) -> Iterator[tuple[str, str, str]]:
    """List the name, kind and role of the bridge itself, and of each member that it signs for."""
    yield addresses.COORDINATOR, "bridge", addresses.COORDINATOR
    for member in members:
        if alias := member.get("alias"):
            name = f"{alias}@{member['workspace']}"
            if role := addresses.role(member["kind"], addresses.session_of(member["address"]), name):
                yield name, member["kind"], role


def _secret_path(config: str | None) -> str:
    return secret.path_in(os.path.dirname(channel.socket_path(config)))


_ACTIONS = CommandGroup(
    "Carry linked rooms to their Nostr groups, and say whose keys may reach agents.",
    {
        "run": Run("nostr_links", help="Run the bridge for every linked room, in the foreground."),
        "allow": Allow("nostr_allow", "nostr allow release npub1… --kind person --name dana"),
        "deny": Deny("nostr_deny", "nostr deny release dana"),
        "keys": Keys("room_members", help="List the public keys of a room's members and guests."),
    },
)


def build_parser() -> Parser:
    return _ACTIONS.build_parser("nostr")


def main(argv: list[str]) -> int:
    return _ACTIONS.run("nostr", argv)
