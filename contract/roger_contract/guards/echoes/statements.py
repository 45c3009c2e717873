"""Cuts sentences into statements: claims that still mean the same when they are moved, or quoted alone."""

import re
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

from roger_contract.guards.echoes import rewording, sentences, vocabulary
from roger_contract.guards.echoes.rewording import Word

_JOINERS = sentences.PAUSES | {"and", "but", "because"}
_INFLECTED = re.compile(r"[a-z]{2,}(?:[^su]s|ed)")


class Statement(NamedTuple):
    words: tuple[Word, ...]
    tokens: frozenset[str]
    stems: frozenset[str]
    is_reason: bool  # for the statement before it
    is_step: bool  # an order, or a report of an action
    refers_back: bool  # it depends on what stands before it


@lru_cache(maxsize=256)  # every post is compared with the same recent ones
def of_post(text: str) -> tuple[Statement, ...]:
    found: list[list[str]] = []
    for sentence in sentences.split(text):
        first, *others = clauses(sentence)
        found.append(first)
        for clause in others:
            if "?" not in sentence and _can_part(found[-1], clause):
                found.append(clause)
            else:
                found[-1] += clause
    return tuple(statement for statement in map(read, found) if statement.words)


def clauses(sentence: list[str]) -> list[list[str]]:
    """Cut before each joiner, except where a label or a condition may reach across it."""
    is_hedged = not vocabulary.HEDGES.isdisjoint(_lower(sentence))
    found: list[list[str]] = [[]]
    for position, token in enumerate(sentence):
        clause = found[-1]
        if token in _JOINERS and clause and clause[-1] not in _JOINERS and not (is_hedged and token == "and"):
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
    return Statement(
        words=words,
        tokens=frozenset(_lower(tokens)),
        stems=frozenset(rewording.stem(word.text) for word in words if word.text not in vocabulary.LINKS),
        is_reason="because" in tokens[: len(tokens) - len(body)],
        is_step=not _describes(lowered),
        refers_back=has_pronoun or (tokens[0] in _JOINERS and not has_subject),
    )


def _can_part(statement: list[str], clause: list[str]) -> bool:
    """Whether a clause begins a new statement, or only continues this one, as the next item of a list does."""
    body = _lower(_body(clause))
    limits = vocabulary.HEDGES if clause[0] == ";" else vocabulary.HEDGES | vocabulary.TIMES
    if not body or body[0] in vocabulary.PREPOSITIONS or not limits.isdisjoint(_lower(statement)):
        return False
    if "because" in clause[:2] or body[0] == "which":
        return len(statement) > 2
    if statement[0] in ("i", "I") and rewording.is_participle(body[0]):  # I fixed A and added B
        return True
    return _has_subject(clause) and (_has_subject(statement) or (clause[0] != "and" and len(statement) > 2))


def _has_subject(clause: list[str]) -> bool:
    """Guess whether something comes before its verb, which is so in neither an order nor an item of a list."""
    body = _lower(_body(clause))
    for position, token in enumerate(body):
        if token in vocabulary.VERBS:
            return position > 0
        if token in vocabulary.HEDGES | vocabulary.TIMES or (token in ("the", "a") and position == 1):
            return False
        if position and _INFLECTED.fullmatch(token) and body[position - 1] not in vocabulary.LINKS | {"the", "a"}:
            if body[position + 1 :] or token.endswith("ed"):
                return not body[0].endswith(("ed", "ing"))
    return False


def _describes(body: list[str]) -> bool:
    """Whether it surely tells how something is. Anything else may be one of several steps."""
    if not body or body[0] in ("i", "we", "you", "please") or not vocabulary.MODALS.isdisjoint(body):
        return False
    is_noun_first = body[0] in ("the", "a", "all", "no") or not body[0].isalpha()
    return is_noun_first or not vocabulary.VERBS.isdisjoint(body[1:]) or rewording.is_participle(body[-1])


def _body(clause: list[str]) -> list[str]:
    return list(dropwhile(_JOINERS.__contains__, clause))


def _lower(tokens: list[str]) -> list[str]:
    return [token.lower() for token in tokens]
