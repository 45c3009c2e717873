"""Starts a turn through the socket on which Qwen Code takes messages from the processes that it has started.

A message names no mode, and gets none of the user's authority, so the turn runs under the session's own permissions.
"""

from __future__ import annotations

import _socket  # `socket` is slow to import
import json
import os

from roger_wilco.harnesses import KNOWN

_SOCKET, _TOKEN = "QWEN_CODE_MESSAGING_SOCKET", "QWEN_CODE_MESSAGING_TOKEN"
_SECONDS = 10
_STRING_OR_COMMENT = r'("(?:[^"\\\n]|\\.)*")|//.*|/\*[\s\S]*?\*/'  # its settings are JSON with comments


def exists() -> bool:
    return bool(os.environ.get(_SOCKET) and os.environ.get(_TOKEN))


def is_closed() -> bool:
    """Return whether the user's or the project's settings have such messages held for review, or refused."""
    folders = (KNOWN["qwen"].home(), os.path.join(os.environ.get("QWEN_PROJECT_DIR", ""), ".qwen"))
    return any(_inbound_policy(folder) not in (None, "accept") for folder in folders)  # an unknown value holds them


def _inbound_policy(folder: str) -> object:
    import re

    try:
        with open(os.path.join(folder, "settings.json"), encoding="utf-8-sig", errors="replace") as file:
            return json.loads(re.sub(_STRING_OR_COMMENT, r"\1", file.read()))["agents"]["crossSessionInbound"]
    except (OSError, ValueError, KeyError, TypeError):
        return None


def connect() -> _socket.socket:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(_SECONDS)
    connection.connect(os.environ[_SOCKET])
    return connection


def send(connection: _socket.socket, session: str, text: str) -> None:
    message = {"role": "user", "content": text.rstrip("\n")}
    frames = (
        {"msgV": 1, "type": "auth", "token": os.environ[_TOKEN]},
        {"msgV": 1, "type": "user", "msgId": os.urandom(16).hex(), "toSessionId": session, "message": message},
    )
    connection.sendall("".join(json.dumps(frame) + "\n" for frame in frames).encode())
    connection.close()
