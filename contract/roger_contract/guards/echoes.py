"""Whether a post only restates recent ones. A correction is never an echo, so this errs towards no.

Each of its sentences must repeat whole clauses of an earlier post, word for word and in order, apart
from filler, articles and formatting. A paraphrase gets through.
"""

import re
from typing import NamedTuple

from roger_contract.guards import courtesies, prose

_LONGEST = 2000

_FILLER = re.compile(
    r"\A(?:(?:just )?(?:confirming|noting(?: for the record)?|reiterating|repeating|echoing(?: @\S+?| that)?|restating"
    r"|to (?:recap|reiterate|summari[sz]e|sum up|be clear|repeat)|as (?:noted|mentioned|stated|said|@\S+ said)"
    r"(?: above| earlier| before)?|in (?:other words|short|summary)|for the record|summary|recap|fyi|right|so|yep"
    r"|indeed|agreed|understood|got it|ok(?:ay)?|again|reminder|note)(?: that)?[\s,:.!-]+)+",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_TOKEN = re.compile(r"`[^`]+`|[^\s`]+")
_DECORATION = re.compile(r"\*\*|^[ \t]{0,8}(?:[>*-]|\d+\.)\s|[🎉🚀👍🙏⚠\ufe0f]", re.MULTILINE)
_EMPTY_WORDS = {"the", "a", "an", "is", "are", "that", "it's", "there"}
_JOINERS = {"and", "so", "because", "-", "—"}
# Without these, the rest of their sentence says something else.
_HEDGES = {"if", "unless", "when", "once", "until", "maybe", "perhaps", "probably", "either", "or", "but", "said"}

Clause = tuple[str, ...]


class _Sentence(NamedTuple):
    clauses: list[Clause]
    asks: bool

    @property
    def words(self) -> Clause:
        return tuple(word for clause in self.clauses for word in clause)


def restated(post: str, recent: list[str]) -> int | None:
    """Return the index of the recent post that this one restates, if any. `recent` has the oldest first."""
    if len(post) > _LONGEST or "?" in prose.without_code(post) or not prose.is_english(post):
        return None
    earlier = [_statements(text[: 2 * _LONGEST]) for text in recent]
    reached: dict[int, int] = {}
    for sentence in _sentences(post):
        if not (found := _source(sentence.words, earlier)):
            return None
        index, position = found
        if position < reached.get(index, 0):  # steps in another order are a correction
            return None
        reached[index] = position
    return max(reached, default=None)


def _source(words: Clause, earlier: list[list[Clause]]) -> tuple[int, int] | None:
    for index in reversed(range(len(earlier))):
        clauses = earlier[index]
        for start in range(len(clauses)):
            run: Clause = ()
            for clause in clauses[start : start + len(words)]:
                run += clause
                if run == words and (len(words) > 2 or len(clauses) == 1):
                    return index, start
                if run != words[: len(run)]:
                    break
        # Something else has been said of this since, so to say it again is to disagree.
        if 2 * len(set(words).intersection(word for clause in clauses for word in clause)) >= len(set(words)):
            return None
    return None


def _statements(text: str) -> list[Clause]:
    found: list[Clause] = []
    for sentence in _sentences(text):
        if sentence.asks:
            found.append((*sentence.words, "?"))
        else:
            found += sentence.clauses if _HEDGES.isdisjoint(sentence.words) else [sentence.words]
    return found


def _sentences(text: str) -> list[_Sentence]:
    found = []
    for written in _SENTENCE_END.split(_DECORATION.sub("", text)):
        if courtesies.only_courtesy(written):
            continue
        clauses: list[list[str]] = [[]]
        for position, token in enumerate(_TOKEN.findall(_FILLER.sub("", written.strip() + " "))):
            word = token.strip("`") if token[0] == "`" else _plain(token, is_first=position == 0)
            if word and word not in _EMPTY_WORDS | _JOINERS:
                clauses[-1].append(word)
            if word in _JOINERS or token[-1] in ",;:":
                clauses.append([])
        if any(clauses):
            found.append(_Sentence([tuple(clause) for clause in clauses if clause], "?" in prose.without_code(written)))
    return found


def _plain(token: str, *, is_first: bool) -> str:
    """Strip punctuation, and lower a sentence's first letter. Anywhere else, the case could be the correction."""
    word = token.rstrip(".,;:!?")
    return word.lower() if is_first and word.isalpha() and word == word.capitalize() else word
