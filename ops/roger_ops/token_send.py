"""`roger send` where ROGER_WILCO_TOKEN is set: straight to the coordinator, with no daemon and no outbox."""

import asyncio
import os
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

from roger_contract import ids, trust, wire
from roger_contract.errors import RogerError
from roger_contract.models.attachments import TOKEN_FILES_PATH, NewAttachment
from roger_contract.models.local import Hello
from roger_contract.models.sending import Send, Sent
from roger_contract.settings import coordinator_url
from roger_contract.trust import Code
from roger_hostd.machine import disk, source_files
from roger_hostd.machine.workdirs import Workdir
from roger_hostd.storage import copies
from roger_ops import remote
from roger_wilco import environment
from roger_wilco.commands import sending

VARIABLE = "ROGER_WILCO_TOKEN"


class TokenSend(sending.Send):
    def __init__(self) -> None:
        super().__init__("send")

    def run(self, name: str, argv: list[str]) -> int:
        with trust.secrets_hidden():
            return super().run(name, argv)

    def perform(self, params: dict[str, Any]) -> int:
        args = self.args
        if args.wait is not None or args.timeout is not None or args.until or args.session or args.person:
            raise RogerError(
                "forbidden",
                f"A token sends as a script, and cannot wait for what follows. Nothing was sent. Unset {VARIABLE} "
                "to use this machine's daemon, or drop --wait, --timeout, --until, --session and --person.",
            )
        hello = wire.parse(Hello, environment.launch() | {"script": args.script})
        workspace = hello.workspace or (Workdir.of(hello.cwd).workspace if hello.cwd else None)
        request = wire.parse(Send, {"id": ids.mint()} | params)
        with ExitStack() as stack:
            files = _copies(request, stack)
            sent = asyncio.run(_send(_token(), request, files, hello.script, workspace))
        self.show("send", result := wire.dump(sent))
        return sending.exit_status(result)


def _token() -> Code:
    try:
        code = trust.read_code(trust.TOKEN, os.environ[VARIABLE])
    except RogerError as error:
        raise RogerError("bad_config", f"{VARIABLE}: {error.message}") from None
    try:
        return replace(code, url=coordinator_url(os.environ.get("ROGER_WILCO_COORDINATOR_URL") or code.url))
    except ValueError as error:
        raise RogerError("bad_config", f"ROGER_WILCO_COORDINATOR_URL: {error}.") from None


def _copies(request: Send, stack: ExitStack) -> list[tuple[NewAttachment, BinaryIO]]:
    """Copy a request's files, and have it name the copies. A retry then sends the same bytes."""
    paths, files = request.attach or [], []
    for path in paths:
        source_files.check(path)
    for path in paths:
        with disk.translated_errors(tempfile.gettempdir()):
            copy: BinaryIO = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            files.append((source_files.copy(path, copy), copy))
            copy.flush()
    request.attach, request.attachments = None, [file for file, _ in files] or None
    return files


async def _send(
    code: Code, request: Send, files: list[tuple[NewAttachment, BinaryIO]], script: str | None, workspace: str | None
) -> Sent:
    ca = await remote.pinned_ca(code)

    async def attempt() -> Sent:
        async with remote.opened(code, ca, os.environ.get("ROGER_WILCO_CA_FILE")) as connected:
            while files:  # a retry goes on with those that are left
                file, copy = files[-1]
                await connected.upload(partial(copies.read, copy), file.size, TOKEN_FILES_PATH)
                files.pop()
            return await connected.call(trust.TOKEN_SEND, request, script, workspace)

    try:
        return await remote.with_retries(attempt)
    except RogerError as error:
        if error.code not in ("unavailable", "internal"):
            raise
        advice = f"Nothing is queued. It may have got through even so: to try again, add --id {request.id}."
        raise RogerError(error.code, f"{error.message} {advice}", {"id": request.id}) from None
