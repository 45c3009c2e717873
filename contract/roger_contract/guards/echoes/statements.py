"""Cuts sentences into statements: claims that still mean the same when they are moved, or quoted alone."""

import re
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

from roger_contract.guards.echoes import rewording, sentences, vocabulary
from roger_contract.guards.echoes.rewording import Word

_LONGEST, _MOST_CLAUSES, _MOST_IN_SENTENCE = 2000, 60, 16
_JOINERS = sentences.PAUSES | {"and", "but", "because"}
_INFLECTED = re.compile(r"[a-z]{2,}(?:[^su]s|ed)")

Clause = list[str]  # its tokens, from the joiner before it


class Statement(NamedTuple):
    words: tuple[Word, ...]
    tokens: frozenset[str]
    stems: frozenset[str]
    has_subject: bool
    is_event: bool  # something happened, or is happening
    is_reason: bool  # for the statement before it
    is_step: bool  # its place among the others may matter, as with orders
    refers_back: bool  # it depends on what stands before it


@lru_cache(maxsize=256)  # every post is compared with the same recent ones
def of_post(text: str) -> tuple[Statement, ...] | None:
    if (parted := in_clauses(text)) is None:
        return None
    found: list[Clause] = []
    for sentence in parted:
        head, *others = sentence
        found.append([*head])
        for clause in others:
            if "?" not in sentence[-1] and _can_part(head, found[-1], clause):
                head = clause
                found.append([])
            found[-1] += clause
    return tuple(statement for statement in map(read, found) if statement.words)


def in_clauses(text: str) -> list[list[Clause]] | None:
    """Return each sentence as its clauses, or None if the post is too long to compare cheaply."""
    if len(text) > _LONGEST:
        return None
    parted = [_clauses(sentence) for sentence in sentences.split(text)]
    sizes = [len(sentence) for sentence in parted]
    return parted if sum(sizes) <= _MOST_CLAUSES and max(sizes, default=0) <= _MOST_IN_SENTENCE else None


def _clauses(sentence: list[str]) -> list[Clause]:
    """Cut before each joiner, except where a label or a condition may reach across it."""
    found: list[Clause] = [[]]
    for position, token in enumerate(sentence):
        clause = found[-1]
        if token in _JOINERS and _body(clause[-1:]) and not (token == "and" and _is_hedged(clause)):
            is_label = token == ":" and not _has_subject(clause)
            if is_label or (len(found) == 1 and _lower(_body(clause))[0] in vocabulary.PREPOSITIONS):
                clause += sentence[position:]
                break
            found.append([])
        found[-1].append(token)
    return found


def read(tokens: list[str]) -> Statement:
    body = _body(tokens)
    words, lowered, has_subject = rewording.words(body), _lower(body), _has_subject(body)
    has_pronoun = lowered[:1] == ["that"] or not vocabulary.PRONOUNS.isdisjoint(lowered)
    stems = {rewording.stem(word.text) for word in words if word.text not in vocabulary.LINKS}
    return Statement(
        words=words,
        tokens=frozenset(_lower(tokens)),
        stems=frozenset(stems | {"now"} if "now" in lowered else stems),  # "now" may move or go, but not be added
        has_subject=has_subject,
        is_event=any(word.text.endswith(("ed", "ing")) and word.copula != "is" for word in words),
        is_reason="because" in tokens[: len(tokens) - len(body)],
        is_step=not _describes(lowered) or any(word.voice == "active" for word in words),
        refers_back=has_pronoun or (tokens[0] in _JOINERS and not has_subject),
    )


def _can_part(head: Clause, statement: list[str], clause: Clause) -> bool:
    """Whether a clause begins a new statement, or continues the one that `head` began, as an item of a list does."""
    body = _lower(_body(clause))
    if not body or body[0] in vocabulary.PREPOSITIONS or _is_hedged(statement):
        return False
    if clause[0] == "and" and _is_hedged(clause):
        return False
    if clause[0] != ";" and not vocabulary.TIMES.isdisjoint(statement):
        return False
    if "because" in clause[:2] or body[0] == "which":
        return len(statement) > 2
    if statement[0] in ("i", "I") and rewording.is_participle(body[0]):  # I fixed A and added B
        return True
    return _has_subject(clause) and (clause[0] == ";" or _has_subject(head))


def _is_hedged(tokens: list[str]) -> bool:
    return not vocabulary.HEDGES.isdisjoint(_lower(tokens))


def _has_subject(clause: Clause) -> bool:
    """Guess whether something comes before its verb, which is so in neither an order nor an item of a list."""
    body = _lower(_body(clause))
    for position, token in enumerate(body):
        if token in vocabulary.VERBS or token == "done":
            return position > 0
        if token in vocabulary.HEDGES | vocabulary.TIMES or (token in ("the", "a") and position == 1):
            return False
        if position and _INFLECTED.fullmatch(token) and body[position - 1] not in vocabulary.LINKS | {"the", "a"}:
            is_verb = position < len(body) - 1 or token.endswith("ed")
            return is_verb and not body[0].endswith(("ed", "ing"))
    return False


def _describes(body: list[str]) -> bool:
    """Whether it surely tells how something is. Anything else may be one of several steps."""
    if not body or body[0] in ("i", "we", "you", "please") or not vocabulary.MODALS.isdisjoint(body):
        return False
    is_noun_first = body[0] in ("the", "a", "all", "no") or not body[0].isalpha()
    return is_noun_first or not vocabulary.VERBS.isdisjoint(body[1:]) or rewording.is_participle(body[-1])


def _body(clause: Clause) -> list[str]:
    return list(dropwhile(_JOINERS.__contains__, clause))


def _lower(tokens: list[str]) -> list[str]:
    return [token.lower() for token in tokens]
