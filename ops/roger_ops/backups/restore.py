"""`roger restore`: loads a backup into the private Postgres, or into an empty database."""

import asyncio
import os

from roger_contract.errors import RogerError
from roger_contract.settings import CoordinatorSettings
from roger_coordinator.db import schema
from roger_ops import configs, lifetime
from roger_ops.backups import archive, credentials, loading, saving
from roger_ops.postgres import cluster
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Parser

_EXAMPLES = (
    "restore backup.zip --replace",
    "restore backup.zip --database-url postgresql://roger@db.example.com/roger",
)


def build_parser() -> Parser:
    parser = Parser("restore", "Load a backup, all or nothing. Stop the coordinator first.", _EXAMPLES)
    parser.add_argument("file", metavar="FILE", help="From `roger backup`.")
    parser.add_argument("--config", help="The coordinator's config.")
    parser.add_argument("--database-url", metavar="URL", help="Load it into this empty database, and not the config's.")
    parser.add_argument("--replace", action="store_true", help="Replace the private database, after saving it aside.")
    parser.add_argument("--json", action="store_true", help="Print JSON, errors too.")
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    if args.database_url == "":  # an unset shell variable must not mean the private database
        raise RogerError("validation_failed", "--database-url is empty. Give a URL, or leave it out.")
    settings = configs.coordinator(args.config, database_url=args.database_url)
    if args.replace and settings.database_url:
        raise RogerError("validation_failed", "--replace is for the private Postgres. Restore into a new database.")

    with archive.opened(os.path.expanduser(args.file)) as backup:
        manifest, previous = backup.manifest, None
        _check(manifest, settings)
        if settings.database_url:
            current = _credentials_in(configs.coordinator(args.config)) if args.database_url else None
            skipped, unconfirmed = asyncio.run(loading.load(settings.database_url, backup, current))
        else:
            with cluster.alone(settings.state_dir) as postgres:
                previous = asyncio.run(_save_aside(postgres.url, settings.state_dir, replace=args.replace))
                current = asyncio.run(credentials.read_current(postgres.url)) if previous else None
                skipped, unconfirmed = asyncio.run(loading.load(postgres.url, backup, current, replace=bool(previous)))

    if args.json:
        terminal.say_json(
            {**manifest.summary(), "previous": previous, "skipped": skipped, "unconfirmed": vars(unconfirmed)}
        )
        return 0
    lines = [f"Restored {manifest}."]
    if previous:
        lines.append(f"What it replaced is saved in {previous}")
    if skipped:
        lines.append(f"These tables are not Roger-Wilco's, and were left out: {', '.join(skipped)}.")
    lines.append("Set databaseUrl, then start the coordinator." if args.database_url else "Start the coordinator.")
    lines.append("Daemons send their later mail again. What came by token, straight over HTTP or from the web is lost.")
    terminal.say(*map(terminal.safe, [*lines, *_credential_advice(unconfirmed)]))
    return 0


def _credentials_in(settings: CoordinatorSettings) -> credentials.Current | None:
    """Read the credentials of the database that the config still names, if that is there."""
    if not (settings.database_url or cluster.exists(settings.state_dir)):
        return None
    try:
        with lifetime.database_url(settings, for_command=True) as url:
            return asyncio.run(credentials.read_current(url))
    except RogerError:  # its damage may be the reason for the restore
        return None


def _credential_advice(unconfirmed: credentials.Unconfirmed) -> list[str]:
    waiting = {"host": unconfirmed.hosts, "token": unconfirmed.tokens}
    if not any(waiting.values()):
        return ["Hosts and tokens are as they were before this restore: none that was revoked works again."]
    return [
        "Nothing here shows which credentials were revoked or rotated since the backup, so they are all refused.",
        "Revoke or rotate those again. Then confirm the rest:",
        *(f"  roger {noun} confirm --all    # {', '.join(names)}" for noun, names in waiting.items() if names),
    ]


def _check(manifest: archive.Manifest, settings: CoordinatorSettings) -> None:
    if manifest.migrations > len(schema.migrations()):
        advice = f"Restore it with version {manifest.version[:20]} or later. Nothing was changed."
        raise RogerError("bad_config", f"The backup is from a newer Roger-Wilco. {advice}")
    if manifest.namespace != settings.namespace:
        raise RogerError(
            "bad_config",
            f"The backup is of the namespace {manifest.namespace[:70]!r}, and the config is for "
            f"{settings.namespace!r}. Nothing was changed. Set namespace, or pass another --config.",
        )


async def _save_aside(url: str, state_dir: str, *, replace: bool) -> str | None:
    if await loading.is_empty(url):
        return None
    if not replace:
        advice = "Add --replace, which first saves it aside."
        raise RogerError("already_exists", f"There is a database in {state_dir}, and it was left alone. {advice}")
    path = os.path.join(state_dir, f"before-restore-{saving.stamp()}.zip")
    await saving.save(url, path)
    return path
