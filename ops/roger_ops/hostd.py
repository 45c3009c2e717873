"""`roger hostd`: runs this host's daemon."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from roger_hostd import daemon
from roger_ops import configs, lifetime
from roger_wilco.commands.arguments import Parser

log = logging.getLogger(__name__)


def build_parser() -> Parser:
    parser = Parser("hostd", "Run this host's daemon. It keeps its sessions' mail, and serves them over a Unix socket.")
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="Its JSON config, if not ROGER_WILCO_CONFIG.")
    parser.add_argument("--coordinator-url", metavar="URL", help="HTTPS, unless it is on this machine.")
    parser.add_argument("--ca-file", metavar="PEM", help="Trust this CA for the coordinator's certificate.")
    parser.add_argument("--state-dir", metavar="DIR", help="Where its inbox and socket live.")
    parser.add_argument("--json", action="store_true", help="Print an error as JSON.")
    return parser


def main(argv: list[str]) -> int:
    flags = vars(build_parser().parse_args(argv))
    read = partial(configs.host, flags.pop("config"), **flags)
    settings = read()

    @asynccontextmanager
    async def start() -> AsyncIterator[None]:
        async with daemon.kept_running(settings, read):
            log.info("serving the host %s from %s", settings.host_id, settings.state_dir)
            yield

    return lifetime.run(start)
