"""Composes the one line that a doorbell types.

It becomes keystrokes and a prompt, so what a sender chose is held to a strict pattern or left out. It has no
character that a shell or tmux gives a meaning to.
"""

import re
from typing import Any

from roger_contract import ids
from roger_contract.wake_line import WAKE_LINE

_TYPE = r"[A-Za-z][A-Za-z0-9_-]{0,15}"
_SENDER = r"[a-z0-9][a-z0-9._-]{0,39}(?:@[a-z0-9][a-z0-9._-]{0,63})?"

# Any line that a doorbell types, without its spaces, which wrapping does not keep.
_COMPOSED = rf"Roger-Wilcomail:type={_TYPE}(?:from={_SENDER})?token=[0-9a-f]{{8}}\.Run:rogercheck"
ANY = f"(?:{_COMPOSED}|{re.escape(WAKE_LINE.replace(' ', ''))})"


def compose(message_id: str, envelope: dict[str, Any], *, nudged: bool = False) -> str:
    default = envelope.get("move") or ("task" if "task" in envelope else None)
    kind = "nudge" if nudged else _if_matching(_TYPE, envelope.get("type")) or _if_matching(_TYPE, default) or "message"
    sender = _if_matching(_SENDER, envelope.get("fromAddress"))
    fields = [f"type={kind}", *([f"from={sender}"] if sender else []), f"token={ids.short(message_id)}"]
    return f"Roger-Wilco mail: {' '.join(fields)}. Run: roger check"


def _if_matching(pattern: str, value: object) -> str | None:
    return value if isinstance(value, str) and re.fullmatch(pattern, value) else None
