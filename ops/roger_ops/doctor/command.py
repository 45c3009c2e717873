"""Runs the checks in order, and prints each as it ends."""

import asyncio
import os
from collections.abc import Iterator

from roger_contract import config
from roger_contract.errors import RogerError
from roger_ops import configs
from roger_ops.doctor import coordinator, harnesses, machine, nostr, profiles
from roger_ops.doctor.finding import Finding, failed, ok
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Parser


def build_parser() -> Parser:
    parser = Parser("doctor", "Check this machine's setup, and say how to mend it. It changes no setting.")
    parser.add_argument("--config", metavar="HOST_JSON", help="The host's config, if not ROGER_WILCO_CONFIG.")
    parser.add_argument("--json", action="store_true", help="Print JSON, errors too.")
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    findings = []
    for finding in _check_all(args.config):
        findings.append(finding)
        if not args.json:
            label = "FAILED" if finding.outcome == "failed" else finding.outcome
            terminal.say(terminal.safe(f"{label:<8}{finding.check:<12}{finding.found}"))
            terminal.say(*([terminal.safe(f"{'':<20}Fix: {finding.fix}")] if finding.fix else []))
    healthy = all(finding.outcome != "failed" for finding in findings)
    if args.json:
        checks = [{key: value for key, value in finding._asdict().items() if value} for finding in findings]
        terminal.say_json({"ok": healthy, "checks": checks})
    return int(not healthy)


def _check_all(named: str | None) -> Iterator[Finding]:
    path = os.path.expanduser(named) if named else config.host_config_path(os.environ)
    try:
        settings = configs.host(named)
    except RogerError as error:
        yield failed("config", error.message, "Mend that first. The other checks of this host need its config.")
    else:
        yield ok("config", f"{path}, for the host {settings.host_id}")
        yield machine.permissions(path, settings)
        daemon, health = machine.daemon(settings)
        yield daemon
        yield from asyncio.run(coordinator.check(settings, health))
        yield machine.stream(health)
        yield machine.backlog(health)
        yield from profiles.check(settings, health)
        if health and health.online:
            yield from nostr.check(settings, named)
    yield from harnesses.check(named)
