"""`roger host`: admits hosts to the fleet, and replaces or withdraws their credentials."""

import os
from argparse import Namespace
from typing import Any

from roger_contract import durations, limits, trust
from roger_contract.errors import RogerError
from roger_contract.settings import CoordinatorSettings
from roger_coordinator.db.database import Database, Tx
from roger_coordinator.trust import authority, daemons, hosts, invitations, tls
from roger_ops import administration, enrolment
from roger_ops.administration import Action, Output
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Group, Parser


def build_parser() -> Group:
    return administration.build_parser("host", "Invite, add, rotate, revoke, confirm and list hosts.", _actions())


def main(argv: list[str]) -> int:
    return administration.run(build_parser(), _actions(), argv)


def _actions() -> dict[str, Action]:
    return {
        "invite": Action("Print a code for `roger join` on the new machine. It works once.", _invite, _invite_options),
        "add": Action("Make a host's config here. Its credential is stored only as a hash.", _add, _add_options),
        "rotate": Action("Replace a host's credential, while its daemon runs.", _rotate, _rotate_options),
        "revoke": Action("Withdraw a host's credential, and close its stream. Its mail keeps waiting.", _revoke),
        "confirm": administration.confirmation("host"),
        "list": Action("List the hosts, and the open invitations.", _list, named=False),
        "ca": Action("Print the certificate of the CA that hosts must trust.", _ca, named=False),
    }


def _invite_options(parser: Parser) -> None:
    text = "How long the code is good for. The default is an hour."
    parser.add_argument("--ttl", type=administration.seconds, default=float(limits.HOUR), metavar="SECONDS", help=text)
    administration.add_url(parser)


def _add_options(parser: Parser) -> None:
    parser.add_argument(
        "--write", metavar="HOST_JSON", type=os.path.expanduser, help="Write its config here. Its state goes beside it."
    )
    administration.add_url(parser)


def _rotate_options(parser: Parser) -> None:
    how = parser.add_mutually_exclusive_group()
    how.add_argument(
        "--write", metavar="HOST_JSON", type=os.path.expanduser, help="Put it in this config, and print no code."
    )
    how.add_argument("--print", action="store_true", help="Print it, for ROGER_WILCO_CREDENTIAL, and no code.")
    _invite_options(parser)


async def _invite(db: Database, settings: CoordinatorSettings, args: Namespace, *, rotation: bool = False) -> Output:
    url = enrolment.url_of(settings, args.url)

    async def invite(tx: Tx) -> dict[str, Any]:
        await (hosts.require_active if rotation else hosts.require_vacant)(tx, args.name)
        code = await enrolment.code(tx, settings, trust.INVITATION, args.name, url)
        expires_at = await invitations.issue(tx, args.name, code, args.ttl)
        return {"hostId": args.name, "code": code, "url": url, "expiresAt": expires_at.isoformat()}

    made = await db.transact(invite)
    advice = f"On {args.name}, within {durations.rough(args.ttl)}, run `roger join` with this code. It works once."
    return Output(made, [made["code"]], [advice, *administration.loopback_warning(url)])


async def _add(db: Database, settings: CoordinatorSettings, args: Namespace) -> Output:
    url = enrolment.url_of(settings, args.url)
    ca = await db.transact(lambda tx: enrolment.ca_for(tx, settings, url))
    values = await db.transact(lambda tx: enrolment.enrol(tx, args.name, url, args.write, ca))
    if not args.write:
        return Output(values, [], ["Save what `roger host ca` prints as ca.pem, beside this config."] if ca else [])
    written = {"hostId": args.name, "config": os.path.abspath(args.write)}
    return Output(written, [f"Added {args.name}. Start it with: roger hostd {args.write}"])


async def _rotate(db: Database, settings: CoordinatorSettings, args: Namespace) -> Output:
    if not (args.write or args.print):
        return await _invite(db, settings, args, rotation=True)
    if args.write:
        enrolment.config_of(args.name, args.write)
    credential = await db.transact(lambda tx: enrolment.second_credential(tx, args.name))
    if args.print:
        advice = "The old credential works until a daemon connects with this one."
        return Output({"hostId": args.name, "credential": credential}, [credential], [advice])
    # Between two commits, so that a crash at any point leaves the config with a credential that works.
    enrolment.store_credential(args.name, args.write, credential)
    await db.transact(lambda tx: hosts.confirm(tx, credential))
    written = {"hostId": args.name, "config": os.path.abspath(args.write)}
    return Output(written, [f"Rotated {args.name}. A running daemon takes up the new credential by itself."])


async def _revoke(db: Database, _: CoordinatorSettings, args: Namespace) -> Output:
    await db.transact(lambda tx: hosts.revoke(tx, args.name))
    return Output({"revoked": args.name}, [f"Revoked {args.name}."])


async def _ca(db: Database, settings: CoordinatorSettings, _: Namespace) -> Output:
    if not (ca := await db.transact(lambda tx: tls.ca(tx, settings))):
        raise RogerError("not_found", 'There is no CA to trust: tls is not "private", and no caFile is set.')
    return Output({"certificate": ca, "fingerprint": authority.fingerprint(ca)}, ca.splitlines())


async def _list(db: Database, _: CoordinatorSettings, __: Namespace) -> Output:
    clones = await db.transact(daemons.clones)
    listed = [
        {
            "hostId": row["name"],
            **{key: row[key] for key in ("live", "revoked", "unconfirmed", "rotating", "sessions")},
            "silentFor": row["silent"],
            "clones": [] if row["revoked"] else clones.get(row["name"], []),
        }
        for row in await db.transact(hosts.listed)
    ]
    invited = [{"hostId": name, "expiresIn": remaining} for name, remaining in await db.transact(invitations.listed)]
    rows: list[list[object]] = [[host["hostId"], _status(host), host["sessions"], _note(host)] for host in listed]
    rows += [[i["hostId"], "invited", None, f"for {durations.rough(i['expiresIn'])} more"] for i in invited]
    lines = terminal.table(["HOST", "STATUS", "SESSIONS", "NOTE"], rows) if rows else ["No hosts."]
    return Output({"hosts": listed, "invitations": invited}, lines)


def _status(host: dict[str, Any]) -> str:
    for key, status in ("unconfirmed", "unconfirmed"), ("revoked", "revoked"), ("clones", "cloned"), ("live", "live"):
        if host[key]:
            return status
    return "never seen" if host["silentFor"] is None else f"silent for {durations.rough(host['silentFor'])}"


def _note(host: dict[str, Any]) -> str | None:
    if host["unconfirmed"]:
        return "restored from a backup; confirm, rotate or revoke it"
    if host["clones"]:
        return f"daemons at {' and '.join(host['clones'])} share its credential; join the copy under its own name"
    return "its new credential is not in use yet" if host["rotating"] else None
