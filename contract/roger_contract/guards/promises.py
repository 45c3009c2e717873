"""Whether a post promises work, cites a tracker for it, or reports some. In English only."""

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
# Words that are numbered as issues are, and are none.
_COUNTED = "step|item|option|point|attempt|try|build|run|line|number|priority"
_STANDARDS = "AES|ARM|BASE|COVID|CRC|ECMA|ES|GPT|HTTP|IEEE|IPV|ISO|MD|PEP|RFC|RSA|SHA|SSL|TLS|UCS|UTC|UTF|X86"
_NUMBER = re.compile(rf"(?P<counted>\b(?:{_COUNTED}) )?#[1-9]\d*+\b(?! priority)", re.IGNORECASE)
_KEY = re.compile(
    rf"(?<![\w-])(?:bd-[0-9a-z]+|(?!(?:{_STANDARDS})-)[A-Z][A-Z0-9]{{1,9}}-[1-9]\d*+(?!\.\d))\b"
    r"|/(?:issues?|pull|merge_requests|tickets?|work_items)/\d+\b|/show_bug\.cgi\?id=\d"
)


def _sentences(text: str) -> list[str]:
    plain = _QUOTATION.sub(" ", prose.without_code(text[:_LONGEST])).replace("\u2019", "'").lower()
    plain = re.sub(r"@\S+ will\b", "they will", plain)
    return [sentence.strip(" -*") for sentence in _SENTENCE.findall(prose.without_mentions(plain))]


def is_promise(text: str) -> bool:
    return not prose.is_foreign(text[:_LONGEST]) and any(
        _PROMISE.search(sentence) and not sentence.endswith("?") and not _CONDITIONAL.search(sentence)
        for sentence in _sentences(text)
    )


def cites_tracker(text: str) -> bool:
    """Whether it names an issue in an outside tracker: `bd-a1b2`, `#123`, `PROJ-42`, or by its URL."""
    start = text[:_LONGEST]
    return bool(_KEY.search(start)) or any(not found["counted"] for found in _NUMBER.finditer(start))


def is_report(text: str) -> bool:
    """Whether it reports work. Any statement will do: a needless reminder costs more than one that is missed."""
    is_courtesy = courtesies.only_courtesy(prose.without_mentions(text))
    return not is_courtesy and not text.rstrip().endswith("?")
