"""The two things that our hooks let through unasked: our tools, if approved at install, and reading an attachment."""

from __future__ import annotations

import os

from roger_contract.config import ATTACHMENTS_FOLDER
from roger_wilco import channel
from roger_wilco.hooks import processes
from roger_wilco.hooks.declaration import SERVER

APPROVED = "COPILOT_ROGER_APPROVED"
"""What `roger install --approve` sets for the hook. Copilot has no setting that allows a tool in every folder."""


def is_attachment(path: str, config: str | None) -> bool:
    folder = os.path.join(os.path.dirname(channel.socket_path(config)), ATTACHMENTS_FOLDER)
    return os.path.isabs(path) and os.path.dirname(os.path.realpath(path)) == os.path.realpath(folder)


def may_run(tool: str, pid: int) -> bool:
    """Return whether a tool of ours is approved. A hook's consent would beat `--deny-tool`, so that counts too."""
    option, patterns = "", []
    for argument in processes.arguments(pid):
        if argument.startswith("-"):
            option, _, argument = argument.partition("=")
        if option == "--deny-tool":
            patterns += argument.replace(" ", "").split(",")
    is_approved = os.environ.get(APPROVED) == "1"
    return is_approved and {SERVER, f"{SERVER}()", f"{SERVER}(*)", f"{SERVER}({tool})"}.isdisjoint(patterns)
