"""Whether a post only repeats the latest ones, apart from filler, formatting and "the".

A correction is never an echo, so this errs towards no. `rewordings` catches more, with a model.
"""

import re

from roger_contract.guards import courtesies, prose

_LONGEST = 2000

# Phrases that open a sentence and add nothing. Those of the second group need a pause after them.
_FILLER = re.compile(
    r"\A(?:(?:just )?(?:"
    r"(?:confirming|noting(?: for the record)?|reiterating|repeating|echoing|restating|seconding|\+1(?: to| on)?"
    r"|(?:and )?(?:i )?(?:fully |totally |strongly |completely |100% )?(?:agreed?|concur)(?: with)?"
    r"|(?:good|great|nice|fair) (?:point|catch|call|find),?"
    r")(?: @[\w-]+)?(?: that| this)?|so(?= (?!far))|basically|note that|hey"
    r"|(?:to (?:recap|reiterate|summari[sz]e|sum up|be clear|repeat|confirm)|in (?:other words|short|summary|brief)"
    r"|as (?:you )?(?:noted|mentioned|stated|said|say)(?: above| earlier| before)?|for (?:the record|visibility)"
    r"|(?:a )?(?:quick |friendly |current )?(?:summary|recap|reminder|note|status|update)(?: so far|, team)?"
    r"|tl;?dr|bottom line|short version|fyi|fwiw|for what it's worth|heads[- ]up|well (?:spotted|said|put)"
    r"|(?:that )?sounds (?:right|good)(?: to me)?|(?:i'm )?(?:fully )?on board|no objections?(?: here| from me)?"
    r"|(?:that's |you're )?(?:absolutely |exactly )?(?:right|correct|true)|yes|yep|yeah|exactly|indeed|absolutely"
    r"|same(?: view)? here|i think so too|makes sense(?: to me)?|understood|got it|noted|ok(?:ay)?)(?= ?[,:.!—])"
    r")[\s,:.!—]+)+",
    re.IGNORECASE,
)
_CLOSING = re.compile(r", (?:folks|team|everyone|all|fyi|for the record|just so (?:you|everyone) knows?)(?=[.!]?\Z)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_BOLD = re.compile(r"(?<!\S)\*\*([^*\n]+)\*\*")
_DECORATION = re.compile(r"`|^[ \t]{0,8}(?:[>*-]|\d+\.|#+)\s|[🎉🚀👍🙏\ufe0f]", re.MULTILINE)
_FIRST_PERSON = re.compile(r"\b(?:[Ii]|[Mm]y|me|myself)\b")


def repeated(post: str, recent: list[str]) -> int | None:
    """Return the index of the last recent post that this one repeats, if any. `recent` has the oldest first.

    It must repeat whole posts, up to the latest. What it left out could qualify the rest, or have overtaken it.
    """
    wanted = words(" ".join(claims(post)))
    said: list[str] = []
    last = None
    for index in reversed(range(len(recent))):
        if len(said) >= len(wanted) or len(recent[index]) > _LONGEST:
            break
        said = words(" ".join(sentences(recent[index]))) + said
        if said and last is None:
            last = index
    return last if said == wanted and prose.is_english(post) else None


def claims(post: str) -> list[str]:
    """Return a post's sentences, or none if it cannot be an echo. The same "I did it" from another author is news."""
    if len(post) > _LONGEST or "?" in prose.without_code(post) or prose.is_foreign(post):
        return []
    found = sentences(post)
    return [] if any(map(_FIRST_PERSON.search, found)) else found


def sentences(text: str) -> list[str]:
    """Split a text into sentences, without formatting, courtesies and filler."""
    plain = _DECORATION.sub("", _BOLD.sub(r"\1", text))
    found = (_FILLER.sub("", _CLOSING.sub("", each.strip()) + " ").strip() for each in _SENTENCE_END.split(plain))
    return [each for each in found if words(each) and not courtesies.only_courtesy(each)]


def words(text: str) -> list[str]:
    """Drop "the", punctuation, and the capital that starts a sentence. Any other case could be the correction."""
    found, is_first = [], True
    for token in text.split():
        word = token if token.lower() in ("no,", ".", "..") else token.rstrip(".,;:!")  # as in "No, it is" and "cd .."
        found.append(word.lower() if is_first and word == word.capitalize() else word)
        is_first = token[-1] in ".:!"
    return [word for word in found if word not in ("", "the", "The")]
