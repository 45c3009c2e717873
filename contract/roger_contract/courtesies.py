"""Replies that say nothing new, and so should wake nobody. In English only: anything else gets through."""

import re

_THANKS = (
    "(many )?thanks( again| a lot| so much)?|thank you( again| very much| so much| too)?|thx|ty|cheers"
    "|(you're |you are )?welcome|no problem|no worries|np|my pleasure|any ?time|much appreciated|🙏"
    "|thanks for (the|your) (thanks|update|result|help)"
)
_ASSENT = "ok(ay)?|got it|noted|understood|ack(nowledged)?|roger( that)?|great|nice|perfect|sounds good|👍"
_PAUSE = r"[\s,.!]*"
_LONGEST = 80

_ONLY_THANKS = re.compile(f"(({_THANKS}){_PAUSE})+")
_ONLY_COURTESY = re.compile(f"(({_THANKS}|{_ASSENT}){_PAUSE})+")


def only_thanks(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_ONLY_THANKS.fullmatch(text.strip().lower()))


def only_courtesy(text: str) -> bool:
    """Thanks or assent. "OK" may be the answer to a question, so this needs more context than thanks do."""
    return len(text) <= _LONGEST and bool(_ONLY_COURTESY.fullmatch(text.strip().lower()))
