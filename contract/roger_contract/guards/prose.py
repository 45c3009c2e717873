"""What the text heuristics share: telling prose from code, and English from the rest."""

import re
from collections.abc import Callable

# A fence that is never closed runs to the end, and a closing one is sought only where a run begins: this is linear.
_FENCED = r"(`{3,})(?s:.*?)(?:(?<!`)\1|\Z)|(~{3,})(?s:.*?)(?:(?<!~)\2|\Z)"
_CODE = re.compile(_FENCED + r"|``[^`\n]*(?:`[^`\n]+)*``|`[^`\n]*`")
_INDENTED = re.compile(r"^(?: {4}|\t)[ \t]*+(?![-*\d]).*", re.MULTILINE)  # unless it is a list's item
_URL = re.compile(r"(?<!\S)(?=\S*?(?:://|\.\w++/))\S++")
_MENTION = re.compile(r"(?<![\w@=\\+])@((?>\w[\w.-]{0,39}(?:@\w[\w.-]{0,63})?))(?![\w@(]|/(?!@))")
_COMMAND = re.compile(r"/[A-Za-z][\w-]*(\s|$)")

_ENGLISH = (
    "the is are was were be been it its this that these and or to of for with on at from not now all has have had "
    "i we you my our your will can just still yes passed passes pass passing failed fails failing done fixed merged "
    "green ready running deployed finished complete completed"
)
_OTHER = (
    "der das und ist nicht ich wir sind ein eine mit auf für den dem alle jetzt "
    "el los las es está están que una por para con del ya todos se "
    "le les est sont une des pas avec je nous sur dans tous du "
    "il di che sono della não uma het een niet zijn och att är"
)
_ENGLISH_WORDS, _OTHER_WORDS = frozenset(_ENGLISH.split()), frozenset(_OTHER.split())


def without_code(text: str) -> str:
    return _CODE.sub(" ", text)


def mentions(text: str) -> list[str]:
    """Find each `@name` or `@name@workspace`, except in code, a mail address, a URL or a package's name."""
    found = _MENTION.findall(_without_code_or_urls(text)) if "@" in text else []
    return list(dict.fromkeys(name.rstrip(".-") for name in found))


def replace_mentions(text: str, replacement: Callable[[str], str | None]) -> str:
    """Put other words in place of each mention for whose name `replacement` has any."""
    pieces, done = [], 0
    for found in _MENTION.finditer(_without_code_or_urls(text)):
        if words := replacement(name := found[1].rstrip(".-")):
            pieces += [text[done : found.start()], words]
            done = found.start(1) + len(name)
    return "".join([*pieces, text[done:]])


def _without_code_or_urls(text: str) -> str:
    """Blank them out, and keep every position. The filler is no space, or the rest of a line would look indented."""
    for pattern in (_CODE, _INDENTED, _URL):
        text = pattern.sub(lambda found: "\r" * len(found[0]), text)
    return text


def without_mentions(text: str) -> str:
    return _MENTION.sub(" ", text)


def is_command(text: str) -> bool:
    return bool(_COMMAND.match(text))


def is_foreign(text: str) -> bool:
    """Whether it has a fair share of words that are not ASCII, or are common in another European language."""
    words = re.findall(r"[^\W\d_]+", without_code(text).lower())
    foreign = sum(not word.isascii() or word in _OTHER_WORDS for word in words)
    return foreign > 0 and 3 * foreign >= sum(word in _ENGLISH_WORDS for word in words)


def is_english(text: str) -> bool:
    """Whether it is English. That is stricter than not being foreign: a language that we know nothing of is neither."""
    return not is_foreign(text) and not _ENGLISH_WORDS.isdisjoint(re.findall(r"[a-z]+", text.lower()))
