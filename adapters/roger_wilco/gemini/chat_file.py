"""Tells from Gemini CLI's transcript what its hooks leave unsaid.

Each sign has bare quotes, so text that merely mentions one does not match.
"""

from __future__ import annotations

import os

_REMOVAL, _REWIND = b'"removeIds":', b'"$rewindTo":'
_CANCELLED = b'"type":"info","content":"Request cancelled."'
_FROM_USER = b'"type":"user","content":'


def has_removal(path: str, start: int) -> bool:
    """Return whether Esc, a failed request or a compression has taken anything out of the context."""
    return _REMOVAL in _since(path, start)


def has_rewind(path: str, start: int) -> bool:
    return _REWIND in _since(path, start)


def is_cancelled(path: str, start: int) -> bool:
    """Return whether the user has ended the turn, with Esc or by declining a tool."""
    return _CANCELLED in _since(path, start)


def has_results(path: str, start: int) -> bool:
    """Return whether the tools that were running have all finished. Their results, or a prompt, are the user's turn."""
    return _FROM_USER in _since(path, start)


def _since(path: str, start: int) -> bytes:
    try:
        with open(path, "rb") as file:
            file.seek(start if start <= file.seek(0, os.SEEK_END) else 0)  # another Gemini CLI may have deleted it
            return file.read()
    except OSError:
        return b""
