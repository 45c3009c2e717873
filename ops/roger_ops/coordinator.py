"""`roger coordinator`: runs the coordinator, and its private Postgres if it has one."""

import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from roger_coordinator import server
from roger_coordinator.trust import tls
from roger_hostd.link import port_lock
from roger_ops import administration, configs, lifetime
from roger_wilco.commands.arguments import Parser

log = logging.getLogger(__name__)


def build_parser() -> Parser:
    parser = Parser("coordinator", "Run the coordinator. GET /health answers 200 when it is ready.")
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="Its JSON config. Every key has a default.")
    parser.add_argument("--listen", metavar="HOST:PORT", help="The default is 127.0.0.1:7073.")
    parser.add_argument("--namespace", metavar="NAME", help="The first half of every address. The default is fleet.")
    parser.add_argument("--state-dir", metavar="DIR", help="Where its private Postgres lives.")
    parser.add_argument("--database-url", metavar="URL", help="Use this Postgres, and no private one.")
    parser.add_argument("--json", action="store_true", help="Print an error as JSON.")
    return parser


def main(argv: list[str]) -> int:
    flags = vars(build_parser().parse_args(argv))
    settings = configs.coordinator(flags.pop("config"), **flags)
    tls.check(settings)

    @asynccontextmanager
    async def start() -> AsyncIterator[None]:
        async with administration.serving(settings, url, listener) as coordinator:
            log.info("serving the namespace %s on port %d", settings.namespace, coordinator.port)
            lock = os.path.join(settings.state_dir, port_lock.NAME)
            replaces_up = port_lock.port_of(lock) == coordinator.port  # whose host looks for the lock
            with port_lock.held(lock, coordinator.port) if replaces_up else nullcontext():
                yield

    with server.bind(settings.listen) as listener, lifetime.database_url(settings) as url:
        return lifetime.run(start)
