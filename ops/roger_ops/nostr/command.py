"""The actions of `roger nostr`. They import the bridge only once its extra is known to be installed."""

import os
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


class ChangeKey(Command):
    """Allows or denies a key, as the person unless another caller is named."""

    def perform(self, params: dict[str, Any]) -> int:
        extra.require()
        from roger_wilco.nostr import events

        if params["key"].removeprefix("nostr:").startswith(("nsec", "ncryptsec")):
            raise RogerError("validation_failed", "That is a secret key: keep it to yourself, and give its npub.")
        if not (key := events.key_in(params["key"])):
            raise RogerError("validation_failed", "That is no public key. Give an npub, or 64 hex digits.")
        if not (self.channel.hello.get("session") or self.channel.hello.get("script")):
            self.channel.hello |= {"person": True, "pane": None}
        status = super().perform(params | {"key": key})
        await_next_second()
        return status


class Keys(Command):
    """Lists the key of each of a room's members, for a group's admin to admit."""

    def perform(self, params: dict[str, Any]) -> int:
        extra.require()
        from roger_wilco.nostr import events

        room, path = self.channel.call("room_members", params), _secret_path(self.args.config)
        keys = [(guest["name"], f"guest {guest['kind']}", guest["key"]) for guest in room.get("guests", ())]
        if os.path.lexists(path):
            own = secret.read(path)
            keys.append((addresses.COORDINATOR, "bridge", events.Signer(own, addresses.COORDINATOR).key))
            for member in room["members"]:
                name = f"{member.get('alias')}@{member['workspace']}"
                if role := addresses.role(member["kind"], addresses.session_of(member["address"]), name):
                    keys.append((name, member["kind"], events.Signer(own, role).key))
        rows = [{"name": name, "kind": kind, "npub": events.npub(key), "key": key} for name, kind, key in keys]
        if self.args.json:
            terminal.say_json({"keys": rows})
        else:
            terminal.say(*terminal.table(["NAME", "KIND", "KEY"], [[r["name"], r["kind"], r["npub"]] for r in rows]))
            terminal.say(
                *[] if os.path.lexists(path) else ["The agents' keys are on the host where the bridge has run."]
            )
        return 0


def _secret_path(config: str | None) -> str:
    return secret.path_in(os.path.dirname(channel.socket_path(config)))


_ACTIONS = CommandGroup(
    "Carry linked rooms to their Nostr groups, and say whose keys may reach agents.",
    {
        "run": Run("nostr_links", help="Run the bridge for every linked room, in the foreground."),
        "allow": ChangeKey("nostr_allow", "nostr allow release npub1… --kind person --name dana"),
        "deny": ChangeKey("nostr_deny"),
        "keys": Keys("room_members", help="List the public keys of a room's members and guests."),
    },
)


def build_parser() -> Parser:
    return _ACTIONS.build_parser("nostr")


def main(argv: list[str]) -> int:
    return _ACTIONS.run("nostr", argv)
