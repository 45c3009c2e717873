"""`roger token`: makes, replaces and withdraws send-only credentials."""

from argparse import Namespace

from roger_contract import durations, limits, trust
from roger_contract.settings import CoordinatorSettings
from roger_coordinator.db.database import Database, Tx
from roger_coordinator.trust import hosts
from roger_ops import administration, enrolment
from roger_ops.administration import Action, Output
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Group, Parser


def build_parser() -> Group:
    return administration.build_parser(
        "token", "Add, rotate, revoke, confirm and list send-only credentials.", _actions()
    )


def main(argv: list[str]) -> int:
    return administration.run(build_parser(), _actions(), argv)


def _actions() -> dict[str, Action]:
    return {
        "add": Action("Print a token with which `roger send` needs no daemon.", _add, administration.add_url),
        "rotate": Action("Print a new token. The old one works for a while yet.", _rotate, _rotate_options),
        "revoke": Action("Withdraw a token, at once.", _revoke),
        "confirm": administration.confirmation("token"),
        "list": Action("List the tokens.", _list, named=False),
    }


def _rotate_options(parser: Parser) -> None:
    text = "How long the old one still works. The default is a day."
    parser.add_argument("--grace", type=administration.seconds, default=float(limits.DAY), metavar="SECONDS", help=text)
    administration.add_url(parser)


async def _add(db: Database, settings: CoordinatorSettings, args: Namespace, grace: float | None = None) -> Output:
    url = enrolment.url_of(settings, args.url)

    async def add(tx: Tx) -> str:
        if grace is None:
            await hosts.require_vacant(tx, args.name, token=True)
        else:
            await hosts.require_active(tx, args.name, token=True)
            await hosts.lapse(tx, args.name, grace)
        token = await enrolment.code(tx, settings, trust.TOKEN, args.name, url)
        await hosts.grant(tx, args.name, token, token=True)
        return token

    token = await db.transact(add)
    advice = ["Set ROGER_WILCO_TOKEN to this where `roger send` runs. It is not shown again."]
    if grace is not None:
        advice.append(f"The old one stops working in {durations.rough(grace)}.")
    return Output(
        {"name": args.name, "token": token, "url": url}, [token], advice + administration.loopback_warning(url)
    )


async def _rotate(db: Database, settings: CoordinatorSettings, args: Namespace) -> Output:
    return await _add(db, settings, args, args.grace)


async def _revoke(db: Database, _: CoordinatorSettings, args: Namespace) -> Output:
    await db.transact(lambda tx: hosts.revoke(tx, args.name, token=True))
    return Output({"revoked": args.name}, [f"Revoked {args.name}."])


async def _list(db: Database, _: CoordinatorSettings, __: Namespace) -> Output:
    listed = [
        {**{key: row[key] for key in ("name", "revoked", "unconfirmed", "rotating")}, "unusedFor": row["silent"]}
        for row in await db.transact(lambda tx: hosts.listed(tx, tokens=True))
    ]
    rows: list[list[object]] = [
        [
            token["name"],
            next((status for status in ("revoked", "unconfirmed", "rotating") if token[status]), "active"),
            "never" if token["unusedFor"] is None else f"{durations.rough(token['unusedFor'])} ago",
        ]
        for token in listed
    ]
    return Output(
        {"tokens": listed}, terminal.table(["TOKEN", "STATUS", "LAST USED"], rows) if rows else ["No tokens."]
    )
