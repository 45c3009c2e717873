"""Whether two statements say the same: they have the same words, in an order that a known rewording gives."""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from roger_contract.guards.echoes import vocabulary

_ENDING = re.compile(r"(?<=[a-z]{2})(?:ed|ing|e?s|e)$")
_LONGEST_REWORDED = 25
_AND = (",", ";", "and")
_UNSPOKEN = ("is", "been", ":", "the", "a", "that", "now")


class Word(NamedTuple):
    """A word, with what the little words before it tell. An empty field agrees with anything, as in a headline."""

    text: str
    spelling: str = ""  # with its capitals, unless it begins a statement
    copula: str = ""  # "is" or "was"
    voice: str = ""  # "it stopped" is not "it was stopped"
    article: str = ""  # only after a copula, where "a cause" is not "the cause"


Words = tuple[Word, ...]


def words(tokens: list[str]) -> Words:
    """Read a statement's tokens. An opening phrase, as in "on Linux, it fails", goes to the end."""
    if tokens and tokens[0].lower() in vocabulary.PREPOSITIONS and "," in tokens:
        comma = tokens.index(",")
        return (*_read(tokens[comma + 1 :]), *_read(tokens[:comma]))
    return tuple(_read(tokens))


def _read(tokens: list[str]) -> Iterator[Word]:
    before: list[str] = []  # the unspoken words since the last one
    for position, token in enumerate(tokens):
        begins = (position == 0 or tokens[position - 1] == ":") and token.istitle() and token.isalpha()
        text, following = token.lower() if begins else token, "".join(tokens[position + 1 : position + 2])
        is_auxiliary = text in ("was", "has") and (is_participle(following) or following == "been")
        repeats_subject = text in ("it", "they", "which") and (position == 0 or tokens[position - 1] in _AND)
        if is_auxiliary or repeats_subject or (text in _UNSPOKEN and following) or text == "now":
            before.append(text)
        elif text in _AND:
            if following not in (*_AND, "", "but") and following not in vocabulary.PREPOSITIONS:
                yield Word("and")
        else:
            copula = "was" if "was" in before else "is" if "is" in before or ":" in before else ""
            is_active = text.endswith("ed") and ("has" in before or tokens[0].lower() in ("the", "a"))
            yield Word(
                text=text.strip("`").lower(),
                spelling="" if begins or (position == 0 and token.islower() and token.isalpha()) else token.strip("`"),
                copula=copula,
                voice="passive" if copula or "been" in before else "active" if is_active else "",
                article=before[-1] if copula and before[-1] in ("the", "a") else "",
            )
            before = []


def stem(text: str) -> str:
    """Return what a verb's forms have in common: "skip" for "skips" and "skipped"."""
    bare = _ENDING.sub("", text)
    return bare[:-1] if bare.isalpha() and bare[-1:] == bare[-2:-1] else bare


def is_participle(text: str) -> bool:
    return text.endswith("ed") or text in vocabulary.PARTICIPLES


def says_the_same(claim: Words, source: Words) -> bool:
    kept = {word.text for word in claim}
    source = tuple(word for word in source if word.text in kept or word.text not in vocabulary.OMISSIBLE)
    if _agree(_run_on(claim), _run_on(source)):
        return True
    return max(len(claim), len(source)) <= _LONGEST_REWORDED and any(
        _agree(reworded, other)
        for trimmed in {source, _without_lead(source, claim)}
        for one, other in ((claim, trimmed), (trimmed, claim))
        for reworded in (one, *_turned(one, other), *_in_other_form(one, other), *_compounded(one))
    )


def _agree(one: Words, other: Words) -> bool:
    return len(one) == len(other) and all(
        a == b or not (a and b) for pair in zip(one, other, strict=True) for a, b in zip(*pair, strict=True)
    )


def _run_on(one: Words) -> Words:
    return tuple(word for word in one if word.text != "and")


def _without_lead(source: Words, claim: Words) -> Words:
    """Leave out a label such as "root cause:", or the author where "I merged A" is retold as "A is merged"."""
    for length, word in enumerate(source[1:3], start=1):
        lead = " ".join(each.text for each in source[:length])
        is_retold = lead in ("i", "we") and is_participle(word.text) and claim[0].text != word.text
        if is_retold or (word.copula and lead in vocabulary.LABELS):
            return (word._replace(copula="", voice=""), *source[length + 1 :])
    return source


def _turned(one: Words, other: Words) -> Iterator[Words]:
    """Yield the statement with its parts moved round its verb, in the ways that keep who does what."""
    for at, word in enumerate(one[1:], start=1):
        subject, rest = one[:at], one[at + 1 :]
        if word.copula and any(each.copula for each in other) and "the" in (each.article for each in (word, *other)):
            # the flaky test is A: A is the flaky test
            yield (Word(word.text, word.spelling), *rest, subject[0]._replace(copula=word.copula), *subject[1:])
        if is_participle(word.text) and (not rest or rest[0].text in vocabulary.PREPOSITIONS - {"by"}):
            yield (word, *subject, *rest)  # A is merged into B: merged A into B
        if not rest and (word.copula or word.text in vocabulary.VERBS):
            for place in range(1, at - 1):
                if one[place].text in ("on", "in"):  # tests on Linux pass: tests pass on Linux
                    yield (*one[:place], word, *one[place:at])
            if at == 3 and one[1].text == "and":  # A and B are up: B and A are up
                yield (*reversed(subject), word)


def _in_other_form(one: Words, other: Words) -> Iterator[Words]:
    """Yield the statement with its verb in the form that the other has, if that is the same tense."""
    for at, word in enumerate(one[1:], start=1):
        if not (word.copula and word.text.endswith(("ed", "ing"))):
            continue
        subject, rest = one[:at], one[at + 1 :]
        for verb in other:
            is_same_tense = verb.text.endswith("ed") == (word.copula == "was") and not verb.text.endswith("ing")
            if verb.copula or not is_same_tense or stem(verb.text) != stem(word.text):
                continue
            if word.text.endswith("ing"):  # A is calling B: A calls B
                yield (*subject, verb, *rest)
            elif rest and rest[0].text == "by":  # B is called by A: A calls B
                yield (*rest[1:], verb, *subject)


def _compounded(one: Words) -> Iterator[Words]:
    """Yield the statement with a phrase such as "the size of the bundle" as "the bundle size"."""
    for at, before, after in product(range(len(one)), (1, 2), (1, 2, 3)):
        if one[at].text not in ("of", "for", "in", "on") or one[at].copula or at < before:
            continue
        head, modifier = one[at - before : at], one[at + 1 : at + 1 + after]
        if all(map(_may_be_noun, head + modifier)) and not head[-1].text.endswith(("ed", "ing")):
            # Nothing may part the two: "ready for review" is not "the review is ready".
            yield (*one[: at - before], *modifier, head[0]._replace(copula="none"), *head[1:], *one[at + 1 + after :])


def _may_be_noun(word: Word) -> bool:
    return not (word.copula or word.text in vocabulary.LINKS or word.text in vocabulary.VERBS)
