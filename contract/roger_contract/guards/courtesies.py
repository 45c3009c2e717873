"""Detects messages that say nothing new, and so should wake nobody. In English only: anything else gets through."""

import re

_WHAT_FOR = (
    "(the|your|this|that|all the) (quick |detailed |clear |helpful )?(thanks|updates?|results?|help|info|information|"
    "explanation|heads[- ]up|context|review|feedback|summary|pointer|reminder|clarification|confirmation|note|work)"
    "|that|this|clarifying|confirming|checking|explaining|sharing|flagging( (it|this|that))?|letting (me|us) know"
    "|(taking the time to look|looking) into (it|this|that)"
)
_THANKS = (
    f"((many |big )?thanks|thank you)( again| a lot| a ton| so much| very much| too)?"
    f"( all| everyone| team)?( for ({_WHAT_FOR}))?"
    "|thx|tysm|ty|cheers|(you're |you are )welcome|no problem|no worries|np|my pleasure|any ?time"
    "|(much |greatly )?appreciated|(i )?(really )?appreciate (it|that|this|the help)|🙏|🙌|🎉"
    "|(nice|good|great) (work|job|one)( team| all| everyone)?|well done|team"
)
_ASSENT = (
    "ok(ay)?|kk|got it|gotcha|(duly )?noted|understood|ack(nowledged)?|(roger|copy)( that)?|(message )?received|seen"
    "|great|nice|cool|perfect|awesome|excellent|alright|sounds good|(that )?makes sense|good to (know|hear)"
    r"|(ah|oh)|i see|all clear|that helps|(very )?helpful|👍|👌|:\+1:"
)
_LONGEST = 160
_PAUSE = re.compile(r"[\s,.!*_…—–\ufe0f\U0001f3fb-\U0001f3ff]+")  # noqa: RUF001 (both dashes are meant)

# Atomic, because "thanks team" reads as one phrase or as two, and trying both is exponential.
_ONLY_THANKS = re.compile(f"(?>({_THANKS}) )+")
_ONLY_COURTESY = re.compile(f"(?>({_THANKS}|{_ASSENT}) )+")


def _words(text: str) -> str:
    """Reduce a short text to lower-case words, each followed by a space. A long one gives none."""
    return _PAUSE.sub(" ", text.lower().replace("\u2019", "'")).strip() + " " if len(text) <= _LONGEST else ""


def only_thanks(text: str) -> bool:
    return bool(_ONLY_THANKS.fullmatch(_words(text)))


def only_courtesy(text: str) -> bool:
    """Whether it is only thanks or assent. "OK" may answer a question, so this needs more context than thanks do."""
    return bool(_ONLY_COURTESY.fullmatch(_words(text)))


def is_bare_acknowledgement(text: str, replied_to: str) -> bool:
    """Whether a reply says nothing. Assent to a question does say something."""
    return only_thanks(text) if "?" in replied_to else only_courtesy(text)
