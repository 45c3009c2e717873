"""`roger backup`: saves the coordinator's database to a file."""

import asyncio
import os
import signal
import sys

from roger_contract.errors import RogerError
from roger_ops import configs, lifetime
from roger_ops.backups import saving
from roger_ops.postgres import cluster
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Parser


def build_parser() -> Parser:
    parser = Parser("backup", "Save the coordinator's database to a file, whether or not the coordinator is running.")
    parser.add_argument("file", nargs="?", metavar="FILE", help="A new file, or a folder. The default is this folder.")
    parser.add_argument("--config", help="The coordinator's config.")
    parser.add_argument("--json", action="store_true", help="Print JSON, errors too.")
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    settings = configs.coordinator(args.config)
    path = os.path.expanduser(args.file or ".")
    if os.path.isdir(path) or path.endswith(os.sep):
        path = os.path.join(path, f"roger-{settings.namespace}-{saving.stamp()}.zip")
    path = os.path.abspath(path)
    if os.path.lexists(path):
        raise RogerError("already_exists", f"{path} exists, and was left alone. Choose another name, or give a folder.")
    if not (settings.database_url or cluster.exists(settings.state_dir)):
        advice = "Name the coordinator's config with --config, and run as its user."
        raise RogerError("not_found", f"Found no database in {settings.state_dir}. {advice}")

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that no partial file is left behind
    with lifetime.database_url(settings, for_command=True) as url:
        manifest = asyncio.run(saving.save(url, path))
    if args.json:
        terminal.say_json({"file": path, **manifest.summary()})
    else:
        terminal.say(terminal.safe(f"Saved {manifest} to {path}"))
    return 0
