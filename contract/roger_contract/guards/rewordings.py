"""Whether a post only says in other words what recent ones said, going by a model of entailment.

A model overlooks the very things that corrections turn on, so it is asked only about a post that passes plain checks.
"""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import product, starmap

from roger_contract.guards import echoes, prose

Entailment = Callable[[str, str], float]  # how likely it is that the second text follows from the first

_LEAST_PROBABILITY = 0.95
_MOST_POSTS, _LONGEST, _SMALL_EDIT = 4, 1000, 3

_ANNOUNCES_NEWS = re.compile(
    r"\b(?:actually|correction|sorry|wrong|too|also|as well|confirmed|verified|reproduced|checked|tested|reran)\b"
)
# A number, or a word with a sign or a capital inside it: a path, a flag, an identifier, an operator or a @name.
_LITERAL = re.compile(
    r"(?<![\w.-])-?\d+(?:[.,:]\d+)*(?=[a-zA-Z%]{0,3}\b)|\S*(?:[\d_/@=<>|✅❌]|&&|\w\.\w|[a-z][A-Z]|--)\S*"
)
_CONTRACTIONS = {"won't": "will not", "can't": "cannot", "n't": " not", "'re": " are", "'ve": " have", "'ll": " will"}
_CONTRACTIONS |= {"it's": "it is", "It's": "It is", "that's": "that is", "there's": "there is", " & ": " and "}
_CONDITION = "if|unless|once|until|provided|assuming|as long as"
# To leave out a condition, a caveat, a doubt, a retraction or a request is to say something else.
_QUALIFIERS = [
    re.compile(rf"\b(?:{kind})\b")
    for kind in (
        _CONDITION,
        "but|although|though|however|except|at least",
        "may|might|maybe|perhaps|probably|apparently|seems?",
        "sorry|actually|correction",
        "please",
    )
]
# Words may change places around an opening phrase, as in "On Linux, it works", or between two statements of fact.
_FREE_ORDER = re.compile(
    r"\A(?:if|when|after|before|until|although|because|since|on|in|at|for|with)\b[^,]*,"
    r"|\b(?:is|are)\b.*(?:,|;| and) .*\b(?:is|are)\b"
)


def reworded(post: str, recent: list[str], entailment: Entailment) -> int | None:
    """Return the index of the last recent post that this one draws on, if it adds nothing. The oldest is first."""
    claims = echoes.claims(post)
    topics = _topics(hypothesis := " ".join(claims))
    related = [index for index, text in enumerate(recent) if topics & _topics(text)][-_MOST_POSTS:]
    if not related or max(len(post), sum(len(recent[index]) for index in related)) > _LONGEST:
        return None
    said = [sentence for index in related for sentence in echoes.sentences(recent[index])]
    premise = " ".join(said)
    if not prose.is_english(premise) or premise.endswith("?") or any(map(_may_supersede, recent[related[-1] + 1 :])):
        return None
    if _may_be_news(hypothesis, premise) or _may_be_a_correction(claims, said):
        return None
    return related[-1] if entailment(premise, hypothesis) >= _LEAST_PROBABILITY else None


def _topics(text: str) -> set[str]:
    """Return the starts of a text's longer words, as a rough measure of what it is about."""
    return {word[:4] for word in re.findall(r"\w{3,}", text.lower())} - {"the", "and", "for", "are", "was", "with"}


def _may_supersede(later: str) -> bool:
    """Whether a later post asks something, or is too short to name its subject, as "Fixed." is."""
    return "?" in later or 0 < len(" ".join(echoes.sentences(later[:_LONGEST])).split()) <= 2


def _may_be_news(post: str, said: str) -> bool:
    new, old = post.lower(), said.lower()
    return (
        not set(_ANNOUNCES_NEWS.findall(new)) <= set(_ANNOUNCES_NEWS.findall(old))
        or not _literals(post) <= _literals(said)
        or any(kind.search(old) and not kind.search(new) for kind in _QUALIFIERS)
    )


def _may_be_a_correction(claims: list[str], said: list[str]) -> bool:
    """Whether a post is a cut or a small edit of what was said. Corrections look like that, and paraphrases don't."""
    post, whole = " ".join(claims), " ".join(said)
    if _words(post) == _words(whole):  # but a full stop can change what a condition applies to
        return len(claims) != len(said) and bool(re.search(rf"\b(?:{_CONDITION})\b", post.lower()))
    changed = [claim for claim in claims if not _is_part(claim, whole)]
    return _is_part(post, whole) or any(starmap(_is_small_edit, [(post, whole), *product(changed, said)]))


def _literals(text: str) -> set[str]:
    return {literal.strip(".,;:!?()") for literal in _LITERAL.findall(text)}


def _words(text: str) -> list[str]:
    for short, whole in _CONTRACTIONS.items():
        text = text.replace(short, whole)
    return [word for word in echoes.words(text) if word not in ("and", "that", "-", "—")]


def _is_part(claim: str, source: str) -> bool:
    return f" {' '.join(_words(claim))} " in f" {' '.join(_words(source))} "


def _is_small_edit(claim: str, source: str) -> bool:
    """Whether a few words were changed, added or dropped, or any were swapped."""
    new, old = _words(claim), _words(source)
    edits = [edit for edit in SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if edit[0] != "equal"]
    if sorted(new) == sorted(old):
        is_one_move = sorted(edit[0] for edit in edits) == ["delete", "insert"]
        return not (is_one_move and any(_FREE_ORDER.search(text.lower()) for text in (claim, source)))
    changed = sum(max(old_end - old_start, new_end - new_start) for _, old_start, old_end, new_start, new_end in edits)
    return changed <= _SMALL_EDIT and not set(new).isdisjoint(old)
