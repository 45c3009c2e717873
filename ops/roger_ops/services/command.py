"""`roger service`: installs, removes or prints a service."""

import os

from roger_contract.errors import RogerError
from roger_ops.services import installation, plan
from roger_ops.services.installation import Init
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Group, Parser

_ACTIONS = {
    "install": "Write the service, enable it and start it. Run again, it rewrites and restarts it.",
    "uninstall": "Stop the service and remove it. Its config and data stay.",
    "print": "Show what install would write, and change nothing.",
}


def build_parser() -> Group:
    description = "Run the coordinator, the daemon or the Nostr bridge as a service."
    return Group("service", description, {action: _action_parser(action) for action in _ACTIONS})


def _action_parser(action: str) -> Parser:
    parser = Parser(f"service {action}", _ACTIONS[action])
    parser.add_argument("role", nargs="?", choices=plan.ROLES, help="The default is what the configs here are for.")
    parser.add_argument("--config", help="The role's config. For up, the coordinator.json in its folder.")
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--system", action="store_true", help="From boot, as the config's owner. The default for root.")
    scope.add_argument("--user", action="store_true", help="As you, with no sudo. The default for others.")
    parser.add_argument("--name", help="Tells apart several of one role: roger-ROLE-NAME.")
    parser.add_argument("--init", choices=("systemd", "launchd"), help="The default is this system's.")
    parser.add_argument("--json", action="store_true", help="Print JSON, errors too.")
    return parser


def main(argv: list[str]) -> int:
    action, args = build_parser().parse_action(argv)
    system = args.system or (os.geteuid() == 0 and not args.user)
    if system and action != "print" and os.geteuid() != 0:
        raise RogerError("forbidden", "Only root may change a system service. Use sudo, or leave out --system.")
    init = installation.init_system(args.init, system=system)

    if action == "uninstall":
        name = _installed(init, args.role or (args.config and plan.role_of(args.config)), args.name)
        result = {"service": name, "path": installation.uninstall(init, name)}
        lines = [f"Stopped and removed {name}. Its config and data are still there."]
    else:
        planned = plan.make(args.role or plan.role_of(args.config), args.config, system=system, instance=args.name)
        if action == "install":
            result, lines = _install(init, planned)
        else:
            path, text = installation.path_of(init, planned.name), init.text(planned)
            result, lines = {"service": planned.name, "path": path, "text": text}, text.splitlines()
    if args.json:
        terminal.say_json(result)
    else:
        terminal.say(*lines)
    return 0


def install(role: str, config_path: str) -> tuple[dict[str, str], list[str]]:
    """Install a service for `up --service` or `join --service`. Returns what to print, as JSON and for people."""
    system = os.geteuid() == 0
    return _install(installation.init_system(None, system=system), plan.make(role, config_path, system=system))


def _install(init: Init, planned: plan.Plan) -> tuple[dict[str, str], list[str]]:
    path = installation.install(init, planned)
    lines = [f"Installed and started {planned.name}, as {planned.account.pw_name}: {path}", *init.hints(planned)]
    return {"service": planned.name, "path": path}, lines


def _installed(init: Init, role: str | None, instance: str | None) -> str:
    names = [plan.name_of(each, instance) for each in ([role] if role else plan.ROLES)]
    found = [name for name in names if os.path.exists(installation.path_of(init, name))]
    if not found:
        folder = os.path.dirname(installation.path_of(init, names[0]))
        raise RogerError("not_found", f"There is no such service in {folder}. Check --system, --user and --name.")
    if len(found) > 1:
        raise RogerError("validation_failed", f"{' and '.join(found)} are installed. Name the role to remove.")
    return found[0]
