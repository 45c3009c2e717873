"""`roger join`: exchanges an invitation for a host's config, and checks that it works."""

import asyncio
import os
import shlex
import sys
import tempfile
from typing import Any

from roger_contract import config, trust
from roger_contract.errors import RogerError
from roger_contract.models.fields import Nothing
from roger_contract.settings import HostSettings
from roger_contract.trust import Code, Join, Joined
from roger_hostd.link.client import open_link
from roger_ops import configs, remote
from roger_ops.services import command as services
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Parser

_LONGEST_CODE = 8192  # bytes: a URL, a name, a fingerprint and a secret


def build_parser() -> Parser:
    parser = Parser("join", "Make this machine a host of a fleet: write its config, and check the link.")
    parser.add_argument("code", metavar="CODE", help="From `roger host invite`. With -, read from standard input.")
    parser.add_argument("--config", metavar="HOST_JSON", help="Write the config here. Its state goes beside it.")
    parser.add_argument("--ca-file", metavar="PEM", help="Trust this CA, if the code names none.")
    parser.add_argument("--service", action="store_true", help="Then run the daemon under systemd or launchd.")
    parser.add_argument("--json", action="store_true", help="Print JSON, errors too.")
    return parser


def main(argv: list[str]) -> int:
    with trust.secrets_hidden():
        args = build_parser().parse_args(argv)
        code = trust.read_code(trust.INVITATION, _read_code() if args.code == "-" else args.code)
        path = os.path.abspath(os.path.expanduser(args.config or config.host_config_path(os.environ)))
        is_rotation = os.path.exists(path) and os.path.getsize(path) > 0
        values = _existing_config(code, path) if is_rotation else _new_config(code, path)
        if args.ca_file:
            values["caFile"] = os.path.abspath(os.path.expanduser(args.ca_file))
        joined = asyncio.run(_join(code, path, values))
    installed, service_lines = _install_service(path) if args.service else ({}, [])
    if args.json:
        result = {"hostId": joined.host_id, "namespace": joined.namespace, "url": code.url, "config": path}
        terminal.say_json(result | installed)
    elif is_rotation:
        terminal.say(f"{joined.host_id} has a new credential in {path}. A running daemon takes it up by itself.")
        terminal.say(*service_lines)
    else:
        terminal.say(*service_lines, *_welcome(joined, code.url, path, is_running=args.service))
    return 0


def _read_code() -> str:
    """Read all of standard input, since a mail may have wrapped the code. At a terminal, Enter ends it."""
    raw = sys.stdin.buffer.readline() if sys.stdin.isatty() else sys.stdin.buffer.read(_LONGEST_CODE)
    return raw.decode("utf-8-sig", errors="replace")


def _install_service(path: str) -> tuple[dict[str, str], list[str]]:
    try:
        return services.install("hostd", path)
    except RogerError as error:
        message = f"Joined, and wrote {path}, so only `roger service install` is left to do. {error.message}"
        raise RogerError(error.code, message) from None


def _new_config(code: Code, path: str) -> dict[str, Any]:
    folder = configs.default_state_dir() if path == config.host_config_path({}) else os.path.dirname(path)
    state_dir = os.path.join(folder, f"{code.name}.joined.state")  # `roger up` may use the same name for its own
    return {"coordinatorUrl": code.url, "hostId": code.name, "stateDir": state_dir}


def _existing_config(code: Code, path: str) -> dict[str, Any]:
    values = configs.read(path)
    if (values.get("hostId"), str(values.get("coordinatorUrl")).rstrip("/")) != (code.name, code.url):
        raise RogerError(
            "bad_config",
            f"{path} is not the config of {code.name} at {code.url}, and was left alone. "
            "Move it away, or pass --config with another file. The code is still good.",
        )
    return values


async def _join(code: Code, path: str, values: dict[str, Any]) -> Joined:
    _require_writable(os.path.dirname(os.path.realpath(path)))
    request, ca = Join(trust.new_credential()), await remote.pinned_ca(code)
    ca_file = config.resolve(values["caFile"], path) if values.get("caFile") else None

    async def redeem() -> Joined:
        async with remote.opened(code, ca, ca_file) as invited:
            return await invited.call(trust.JOIN, request)

    joined = await remote.with_retries(redeem)
    if ca:
        ca_file = values["caFile"] = configs.write_ca(path, ca)
    configs.write(path, values | {"namespace": joined.namespace, "credential": request.credential})
    settings = HostSettings(
        coordinator_url=code.url, host_id=code.name, credential=request.credential, state_dir="", ca_file=ca_file
    )
    try:
        await _check(settings)
    except RogerError as error:
        message = f"Joined, and wrote {path}, but the link does not work yet. {error.message}"
        raise RogerError(error.code, message) from None
    return joined


def _require_writable(folder: str) -> None:
    """Fail if the config cannot be written, before the code is used up."""
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise RogerError("bad_config", f"Cannot write in {folder}: {error.strerror}. The code is still good.") from None


async def _check(settings: HostSettings) -> None:
    """Try the link as a daemon will use it: with a request, and a stream."""
    async with open_link(settings) as connected:
        await connected.call(trust.CONFIRM, Nothing())
        await connected.probe()


def _welcome(joined: Joined, url: str, path: str, *, is_running: bool) -> list[str]:
    lines = [f"Joined {joined.namespace} at {url} as {joined.host_id}, and the link works. Next:", ""]
    if os.path.realpath(config.host_config_path(os.environ)) != os.path.realpath(path):
        lines.append(f"  export ROGER_WILCO_CONFIG={shlex.quote(path)}")
    if not is_running:
        lines.append("  roger hostd       # or: roger service install")
    return [*lines, "  roger install     # connect your agents"]
