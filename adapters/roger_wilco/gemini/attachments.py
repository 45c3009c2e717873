"""Puts attachments where Gemini CLI may read them: it refuses any path outside the workspace and its own folder.

They are hard links, since it follows symbolic ones before it decides. It deletes them with the session.
"""

from __future__ import annotations

import os
import re

from roger_contract.config import ATTACHMENTS_FOLDER

_CAPTION = re.compile(r"^[0-9a-f]{8}\b.*Attached: .*$", re.MULTILINE)  # our own line: an envelope starts with a brace


def relinked(text: str, state_folder: str, session_folder: str) -> str:
    """Return mail whose captions name links in the session's folder, where those can be made."""
    original = re.compile(re.escape(os.path.join(state_folder, ATTACHMENTS_FOLDER, "")) + r"[\w.]+")
    folder = os.path.join(session_folder, ATTACHMENTS_FOLDER)
    return _CAPTION.sub(lambda caption: original.sub(lambda path: _link(path[0], folder), caption[0]), text)


def captions(text: str) -> str:
    return "".join(line + "\n" for line in _CAPTION.findall(text))


def _link(path: str, folder: str) -> str:
    link = os.path.join(folder, os.path.basename(path))
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        if not os.path.exists(link):  # its name is its hash
            os.link(path, link)
    except OSError:
        return path
    return link
