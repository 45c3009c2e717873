"""A subagent shares its parent's tools and address. It may act for its parent, and may not take its mail.

`subagents.json` lists the tools that hand over mail, each with those of its actions that don't. OpenCode's plugin
reads it too.
"""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json


def refusal(tool: str, arguments: Json) -> str | None:
    with open(os.path.join(os.path.dirname(__file__), "subagents.json"), "rb") as file:
        rules = json.load(file)
    harmless = rules["harmlessActions"]
    takes_mail = tool in harmless and arguments.get("action") not in harmless[tool]
    return str(rules["refusal"]) if takes_mail or (tool == "roger_send" and arguments.get("wait")) else None
