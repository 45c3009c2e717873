"""Turns events into posts, and posts into events, in the ways that group apps read and write them. No I/O."""

import json
import re
from typing import Literal, NamedTuple

from roger_contract import addresses, ids
from roger_contract.guards import prose
from roger_contract.models.nostr import EventRef, IncomingEvent, OutgoingPost, Speaker
from roger_wilco.nostr import events
from roger_wilco.nostr.events import DELETION, POST, REACTION, Event, Tags
from roger_wilco.nostr.group import Group, alias_of

KINDS = (POST, REACTION, DELETION)  # that come in, each after those that it can refer to

_HEX = re.compile(r"[0-9a-f]{64}")
_PROFILE = re.compile(r"@?nostr:(n(?:pub|profile)1[a-z0-9]{50,2000})")
_LEADING_REFERENCE = re.compile(r"\s*nostr:(n(?:event|ote)1[a-z0-9]{50,2000})\s*")
_VOTES = {"": "👍", "+": "👍", "-": "👎"}
_MOST_TAGS = 100  # of one name, that are read
# A line comes with each report of progress, which leaves its task `accepted`.
_STATES = {"accepted": "in progress"}


class Draft(NamedTuple):
    """An event, but for its author and its date."""

    kind: int
    content: str
    tags: Tags


def incoming(group: Group, event: Event) -> list[IncomingEvent]:
    """Translate an event of the group. A deletion can name several targets, and any other event gives one."""

    def translated(kind: Literal["post", "reaction", "retraction"], target: str | None, text: str) -> IncomingEvent:
        return IncomingEvent(
            group.link, kind, event=event.id, author=event.pubkey, created_at=event.created_at, target=target, text=text
        )

    if event.kind == DELETION:
        return [translated("retraction", tag[0], "") for tag in _references(event, "e")]
    if event.kind == REACTION:
        emoji = _VOTES.get(event.content, event.content)
        return [translated("reaction", tag[0], emoji) for tag in _references(event, "e")[-1:]]
    parent, text = _parent_of(event), event.content
    if (leading := _LEADING_REFERENCE.match(text)) and events.event_in(leading[1]) == parent:
        text = text[leading.end() :] or text
    post = translated("post", parent, _PROFILE.sub(lambda found: _key_as_mention(group, found), text))
    written = filter(None, map(events.key_in, _PROFILE.findall(text)[:_MOST_TAGS]))
    keys = [
        key for key in dict.fromkeys([*(tag[0] for tag in _references(event, "p")), *written]) if key != event.pubkey
    ]
    post.mentions = [group.members[key].name for key in keys if key in group.members][:_MOST_TAGS]
    post.strangers = sum(key not in group.members for key in keys)
    return [post]


def _references(event: Event, name: str) -> Tags:
    return [tag for tag in event.tagged(name) if _HEX.fullmatch(tag[0])][:_MOST_TAGS]


def _parent_of(event: Event) -> str | None:
    """Find what a post answers. Some apps mark an `e` tag, with only `root` for an answer to that, and some quote."""
    marked = {tag[2]: tag[0] for tag in _references(event, "e") if len(tag) > 2}
    quoted = [tag[0] for tag in _references(event, "q")]
    return marked.get("reply") or next(iter(quoted), marked.get("root"))


def _key_as_mention(group: Group, found: re.Match[str]) -> str:
    member = group.members.get(events.key_in(found[1]) or "")
    return group.mention(member) if member else found[0]


def outgoing(group: Group, post: OutgoingPost) -> Draft:
    tags, target = [["h", group.id], ["d", label(post)]], post.target
    if target and post.kind == "retraction":
        return Draft(DELETION, "", [*tags, ["e", target.id], ["k", str(REACTION)]])
    if target and post.kind == "reaction":
        return Draft(REACTION, post.text, [*tags, ["e", target.id], ["p", target.author], ["k", str(POST)]])
    if post.task and post.task_state:
        text = f"Task {ids.short(post.task)} is {_STATES.get(post.task_state, post.task_state)}."
    else:
        text = prose.replace_mentions(post.text, lambda written: _mention_as_key(group, post.addressed, written))
    named = [group.key_of(member) for member in post.addressed]
    if target:
        text, tags = _as_reply(group, target, text, tags)
        named += [target.author] if post.kind == "post" else []  # an app rings for a `p`, and a task's line must not
    return Draft(POST, text, tags + [["p", key] for key in dict.fromkeys(named)])


def refusal(group: Group, posts: list[Event], reason: str, label: str) -> Draft:
    """Write the reply to the last of a guest's posts that the room has refused. It notifies only a person."""
    target = EventRef(id=posts[-1].id, author=posts[-1].pubkey)
    others = f" Nor did {len(posts) - 1} before it." if len(posts) > 1 else ""
    text = f"This post did not reach the agents: {reason}.{others}"
    notified = [["p", target.author]] if group.members[target.author].allowed_as == "person" else []
    return Draft(POST, *_as_reply(group, target, text, [["h", group.id], ["d", label], *notified]))


def _as_reply(group: Group, target: EventRef, text: str, tags: Tags) -> tuple[str, Tags]:
    """Mark a post as a reply, in each way that an app looks for."""
    marks = [["q", target.id, group.relay, target.author], ["e", target.id, "", "reply"]]
    return f"nostr:{events.nevent(target.id, target.author)}\n\n{text}", tags + marks


def label(post: OutgoingPost) -> str:
    """Name a post in its event. The relay can be asked for that, and equal texts of one second get different IDs."""
    return f"{post.id}/retracted" if post.kind == "retraction" else post.id


def _mention_as_key(group: Group, addressed: list[Speaker], written: str) -> str | None:
    name = addresses.fold(written)
    fits = [m for m in addressed if name in (m.name, alias_of(m)) or (name, m.kind) == (addresses.ME, "person")]
    return f"nostr:{events.npub(group.key_of(fits[0]))}" if len(fits) == 1 else None


def profile(speaker: Speaker) -> str:
    return json.dumps({"name": alias_of(speaker), "bot": speaker.kind != "person"}, ensure_ascii=False)
