"""A subagent shares its parent's tools and address. It may act for its parent, and may not take its mail."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_REFUSAL = (
    "Mail is for the session that started you, so a subagent cannot fetch, read, file or wait for it. "
    "You can send without waiting, claim, and see the board. Report anything else to your parent."
)
# The tools that hand over mail, each with those of its actions that don't.
_HARMLESS = {
    "roger_inbox": ("check",),
    "roger_message": ("status", "nudge", "cancel", "retry"),
    "roger_ack": (),
    "roger_wait": (),
}


def refusal(tool: str, arguments: Json) -> str | None:
    takes_mail = tool in _HARMLESS and arguments.get("action") not in _HARMLESS[tool]
    return _REFUSAL if takes_mail or (tool == "roger_send" and arguments.get("wait")) else None
