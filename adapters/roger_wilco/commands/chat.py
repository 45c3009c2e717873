"""`roger chat`: lets a person follow a room live, and post in it."""

import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from datetime import datetime
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.patch_stdout import patch_stdout

from roger_contract import ids, limits
from roger_contract.errors import RogerError
from roger_wilco.channel import Channel
from roger_wilco.commands.terminal import quoted, safe
from roger_wilco.commands.views import attachments, messages

Json = dict[str, Any]

_HELP = "Type to post. @alias asks that session; :reply ID TEXT, :react ID [EMOJI], :members, :quit."

_KINDS = {"person": "person", "guest": "guest"}  # of the authors who are marked as such


def run(channel: Channel, config: str | None, where: Json) -> int:
    room = channel.call("room_join", where)
    at_a_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    with patch_stdout() if at_a_terminal else nullcontext():  # posts appear above what is being typed
        _say(safe(f"{room['room']}  {room.get('topic', '')}"), _HELP)
        if link := room.get("link"):
            _say(safe(link["warning"]))
        view = _View(Channel(channel.hello, config), where)
        threading.Thread(target=view.follow, daemon=True).start()
        for line in _typed(channel, where, room["room"]) if at_a_terminal else sys.stdin:
            if line.strip() == ":quit":
                break
            try:
                _act(channel, room["room"], line.removesuffix("\n"))
            except RogerError as error:
                _say(safe(f"! {error.message}"))
    return 0


def _say(*lines: str) -> None:
    print("".join(line + "\n" for line in lines), end="", flush=True)


def _typed(channel: Channel, where: Json, name: str) -> Iterator[str]:
    aliases: list[str] = []
    session: PromptSession[str] = PromptSession(
        f"{name}> ", completer=WordCompleter(aliases, WORD=True), complete_while_typing=False, erase_when_done=True
    )
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            with suppress(RogerError):
                aliases[:] = [f"@{member['alias']}" for member in channel.call("room_members", where)["members"]]
            yield session.prompt()


def _act(channel: Channel, room: str, line: str) -> None:
    word, post, text = [*line.split(maxsplit=2), "", "", ""][:3]
    if word == ":members":
        members = channel.call("room_members", {"room": room})["members"]
        _say(", ".join(f"{member['alias']} ({member['presence']})" for member in members))
    elif word == ":react":
        channel.call("react", {"id": post, "emoji": text.strip() or None})
    elif word != ":reply" and re.fullmatch(r":[a-z]+", word):
        _say(_HELP)
    elif word:
        sent = channel.call(
            *(("reply", {"re": post, "body": text}) if word == ":reply" else ("send", {"to": room, "body": line}))
        )
        if sent["state"] == "queued":
            _say("! The coordinator is unreachable. Your post is queued.")
        _say(*(safe(f"! {caution['message']}") for caution in sent.get("cautions", [])))


class _View:
    def __init__(self, channel: Channel, where: Json) -> None:
        self._channel, self._where = channel, where
        self._next = self._show(channel.call("room_history", where))

    def follow(self) -> None:
        problem = None
        while True:
            try:
                page = self._channel.call("room_history", self._where | {"after": self._next, "wait": limits.HOUR})
            except RogerError as error:
                if error.message != problem:
                    _say(safe(f"! {error.message} Reconnecting."))
                problem = error.message
                time.sleep(1)
            else:
                self._next, problem = self._show(page), None

    def _show(self, page: Json) -> int:
        for post in page["messages"]:
            _say(*_lines(post))
            if post["to"] != post["room"] and post["state"] in ("accepted", "received"):
                with suppress(RogerError):  # it has been seen, so it need not wait in the inbox
                    self._channel.call("read", {"id": post["id"]})
        return int(page["next"])


def _lines(post: Json) -> list[str]:
    when = datetime.fromisoformat(post["sentAt"]).astimezone().strftime("%H:%M")
    if post.get("type") == "reaction" and post.get("re") and len(post["body"]) <= 16:
        return [safe(f"{when} {post['fromAddress']} reacted {post['body']} to {ids.short(post['re'])}")]
    if "flow" in post:
        return [safe(f"{when} {post['body']}")]
    marks = [
        ids.short(post["id"]),
        _KINDS.get(post["fromKind"]),
        post.get("task") and "task",
    ]
    marks += [post.get("re") and f"re {ids.short(post['re'])}", post.get("signal") == "user_request" and "for you"]
    marks += [messages.hold(post)]
    reactions = "".join(f"  {emoji} {len(names)}" for emoji, names in post.get("reactions", {}).items())
    heading = safe(f"{when} {post['fromAddress']} [{', '.join(filter(None, marks))}]{reactions}")
    return [heading, *attachments.listed(post), *quoted(post["body"])]
