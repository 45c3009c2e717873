"""Whether a post promises work, or reports some. In English only."""

import re

from roger_contract.guards import courtesies, prose

_LONGEST = 8000

_QUOTATION = re.compile(r'"[^"\n]*"|“[^”\n]*”|^>.*$', re.MULTILINE)
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]?")
_NOT_WORK = (
    r"not|never|be (?!\w+ing\b)|admit|say|bet|see\b|grant|confess|assume|guess|pass\b|leave (?:it|that|this)|defer|wait"
    r"|need|have to (?:say|admit|disagree)|take (?:your word|that as)|stay|stand|let you (?:decide|be)|know\b"
)
_PROMISE = re.compile(
    rf"\b(?:(?:i|we)(?:'ll| will| shall| plan to| intend to| promise to"
    r"|(?:'m|'re| am| are) (?:going to|gonna|about to))"
    rf"|let me|(?:^|[,;:] |and )(?:will|gonna|going to)) (?!(?:{_NOT_WORK})\b)\w"
    r"|^(?:i'm |i am )?on it\b|\bleave \S+(?: \S+){0,4} (?:to|with) me\b|\bcount me in\b|\bon my (?:list|plate)\b"
    r"|^(?:i'm |i am )?(?:taking|picking up|grabbing|claiming)\b(?! a (?:step|break))|\byou'll (?:have|get)\b"
    r"|\b(?:fix|patch|pr|update|tests?|docs?|results?) (?:is )?(?:incoming|coming|to follow|on (?:its|the) way)\b"
    r"|\bexpect (?:a|an|the|it) .{0,30}\b(?:in|by|within|today|tomorrow)\b|\bnext (?:steps? )?for me\b|\bmy next step"
)
_CONDITIONAL = re.compile(r"\bif (?:you|that|needed|anyone|nobody)\b|\b(?:said|says|wrote|promised|maybe|might)\b")


def _sentences(text: str) -> list[str]:
    plain = _QUOTATION.sub(" ", prose.without_code(text[:_LONGEST])).replace("\u2019", "'").lower()
    plain = re.sub(r"@\S+ will\b", "they will", plain)
    return [sentence.strip(" -*") for sentence in _SENTENCE.findall(prose.without_mentions(plain))]


def is_promise(text: str) -> bool:
    return not prose.is_foreign(text[:_LONGEST]) and any(
        _PROMISE.search(sentence) and not sentence.endswith("?") and not _CONDITIONAL.search(sentence)
        for sentence in _sentences(text)
    )


def is_report(text: str) -> bool:
    """Whether it reports work. Any statement will do: a needless reminder costs more than one that is missed."""
    is_courtesy = courtesies.only_courtesy(prose.without_mentions(text))
    return not is_courtesy and not text.rstrip().endswith("?")
