"""A request to the model, with the differences between the APIs taken out."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple


class Text(NamedTuple):
    role: str  # "system", "user", "tool" (a result) or "assistant" (what the model itself said or called)
    text: str


@dataclass(repr=False)
class Request:
    history: list[Text]
    tools: list[str]  # The harness's own names. A namespace stands before a dot.
    session_id: str | None  # Pi does not send one.
    side: bool  # A title, a summary or a token count, rather than a turn.
    body: dict
    received_at: float = field(default_factory=time.perf_counter)

    @property
    def texts(self):
        """Everything that the harness has put before the model, tool results included."""
        return [text for role, text in self.history if role != "assistant"]

    @property
    def new(self):
        """Those texts that came after the model last spoke. An interrupted turn's texts stay new."""
        return [text for _, text in self._news()]

    @property
    def results(self):
        """The tool results among the new texts."""
        return [text for role, text in self._news() if role == "tool"]

    def count(self, fragment):
        return sum(text.count(fragment) for text in self.texts)

    def is_new(self, fragment):
        return any(fragment in text for text in self.new)

    def tool(self, name):
        """The harness's name for a tool, or None if it is not on offer."""
        if name in self.tools:
            return name
        endings = (f"__{name}", f".{name}", f"-{name}", f"mcp_roger_{name}")
        return next((tool for tool in self.tools if tool.endswith(endings)), None)

    def _news(self):
        spoken = [index for index, (role, _) in enumerate(self.history) if role == "assistant"]
        return self.history[spoken[-1] + 1 :] if spoken else self.history

    def __repr__(self):
        news = "".join(f"\n  {role}: {_shorten(text)!r}" for role, text in self._news()[-6:])
        return f"<{'side request' if self.side else 'request'} with {len(self.tools)} tools{news}>"


def _shorten(text):
    return text if len(text) <= 400 else f"{text[:250]} … {text[-150:]}"


def texts_of(role, content):
    """The texts in a message's content, which each API gives as a string or as a list of parts."""
    if isinstance(content, str):
        return [Text(role, content)]
    return [Text(role, part["text"]) for part in content or [] if "text" in part]


def result_of(content):
    """One text for one tool result, however many parts it has."""
    return Text("tool", "\n".join(text for _, text in texts_of("tool", content)))
