"""Says who wrote to an agent, and about what, for the person at its terminal. The model is not shown this."""

from __future__ import annotations

import json

from roger_wilco.commands.terminal import clip, safe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_MOST = 3
_SUBJECT_COLUMNS = 80


def of(offers: list[Json]) -> list[str]:
    """Return a line for each of the first few messages."""
    messages = list({offer["id"]: offer for offer in offers}.values())
    more = len(messages) - _MOST
    return [_headline(json.loads(offer["line"])) for offer in messages[:_MOST]] + [f"and {more} more"] * (more > 0)


def _headline(mail: Json) -> str:
    if "offset" in mail:
        return "Part of a long message"
    kind = "Task" if "task" in mail else mail.get("move", "mail").capitalize()
    subject = mail.get("subject") or mail["body"].lstrip().partition("\n")[0]
    about = f": {clip(safe(subject[: 2 * _SUBJECT_COLUMNS].rstrip()), _SUBJECT_COLUMNS)}" if subject else ""
    return f"{kind} from {safe(mail['fromAddress'])}{about}"
