"""Splits a post into sentences of tokens, without formatting or filler, and with one wording for each synonym."""

import re

from roger_contract.guards import courtesies
from roger_contract.guards.echoes import filler, synonyms

PAUSES = frozenset(",;:")

_LINE = re.compile(r"^[ \t]*+(?:([-*•]|(\d+)[.)]) |[>#]+ )?((?:```.*?```|[^\n])+)", re.DOTALL | re.MULTILINE)
_TOKEN = re.compile(r"```.*?```|`[^`\n]+`[.,;:!?)*]*|[^\s`—]+|\S", re.DOTALL)
_DECORATION = re.compile(r"^\*\*(?![/.])|(?<!/)\*\*(?=[.,;:!]?$)|[🎉🚀👍🙏⚠\ufe0f]")
_MARKS = {"!": ".", "(": ",", ")": ",", "-": ";", "--": ";", "—": ";", "\N{EN DASH}": ";"}
_QUANTITY = re.compile(r"(~?)([\d.,]*\d)(%|ms|s|[kKMGT]i?B|min|h)?")
_ASKING = {"is", "are", "was", "were", "has", "have", "does", "did", "can", "could", "should", "will", "would"}
_LONGEST_FILLER = 12


def split(text: str) -> list[list[str]]:
    found: list[list[str]] = []
    for line in _lines(text.replace("\u2019", "'")):
        while line:
            end = next((i for i, token in enumerate(line) if token in (".", "?")), len(line)) + 1
            written, line = _without_filler([token for token in line[:end] if token != "."]), line[end:]
            is_question = bool(written) and written[0].lower() in _ASKING
            sentence = _with_synonyms([*written, "?"] if is_question else written)
            if found and sentence[:1] in (["then"], ["therefore"]):
                found[-1] += [",", *sentence]
            elif sentence:
                found.append(sentence)
    return [_effect_first(sentence) for sentence in found]


def _lines(text: str) -> list[list[str]]:
    """Split into lines of tokens. A heading takes what is listed under it into its line, since it applies to all."""
    lines: list[list[str]] = []
    under_heading = False
    for bullet, number, written in _LINE.findall(text):
        line = [token for word in _TOKEN.findall(written) for token in _tokens(word)]
        if number not in ("", "1"):
            line.insert(0, "then")
        if under_heading and (bullet or lines[-1][-1] == ":"):
            lines[-1] += [] if lines[-1][-1] in PAUSES else ["," if ":" in lines[-1] else ":"]
            lines[-1] += ["," if token == "." else token for token in line]
        elif _without_filler(line):
            lines.append(line)
            under_heading = line[-1] == ":" or not (bullet or line[-1] in (".", "?"))
    return lines


def _tokens(written: str) -> list[str]:
    """Part a word from the punctuation around it, and a number from its unit."""
    if written.startswith("```"):
        return [f"`{written.strip('`').strip()}`"]
    written = _DECORATION.sub("", written)
    word = written.rstrip(".,;:!?" if "(" in written[1:] else ".,;:!?)")
    if not word or written in _MARKS:
        return [_MARKS.get(written, written)] if written else []
    after = [_MARKS.get(mark, mark) for mark in written[len(word) :]]
    before, word = ([","], word[1:]) if word[0] == "(" and word[1:] else ([], word)
    quantity = _QUANTITY.fullmatch(word)
    return [*before, *(filter(None, quantity.groups()) if quantity else [word]), *after]


def _without_filler(tokens: list[str]) -> list[str]:
    """Strip what opens or closes a sentence and says nothing, such as "Agreed, just to recap:"."""
    while length := _opening(tokens):
        tokens = tokens[length:]
    while tokens and tokens[-1] in PAUSES:
        tokens = tokens[:-1]
    for start in range(max(0, len(tokens) - _LONGEST_FILLER), len(tokens)):
        if tokens[start] in (",", ";") and filler.CLOSING.fullmatch(" ".join(tokens[start + 1 :]).lower()):
            return tokens[:start]
    return tokens


def _opening(tokens: list[str]) -> int:
    """Return how many of the first tokens are one piece of filler."""
    for length in range(min(len(tokens), _LONGEST_FILLER), 0, -1):
        phrase, following = " ".join(tokens[:length]).lower(), tokens[length : length + 1]
        if following in ([], ["that"], [","], [";"], [":"]):
            if filler.OPENING.fullmatch(phrase):
                return length + len(following)
            if following != [":"] and courtesies.only_courtesy(phrase):
                return length + len(following)
    return int(bool(tokens) and tokens[0].lower() in filler.OPENING_WORDS)


def _with_synonyms(tokens: list[str]) -> list[str]:
    found: list[str] = []
    position = 0
    while position < len(tokens):
        for length in (4, 3, 2, 1):
            phrase = " ".join(tokens[position : position + length])
            # Inside a sentence, a capital makes it a name.
            usual = synonyms.SYNONYMS.get(phrase if found or phrase.isupper() else phrase[0].lower() + phrase[1:])
            if usual is not None:
                break
        found += [tokens[position]] if usual is None else usual
        position += length
    return found


def _effect_first(tokens: list[str]) -> list[str]:
    """Turn "A, so B" and "because A, B" into "B because A"."""
    if "therefore" in tokens[1:]:
        at = tokens.index("therefore", 1)
        cause, effect = tokens[:at], tokens[at + 1 :]
    elif tokens[0] == "because" and tokens.count(",") == 1:
        at = tokens.index(",")
        cause, effect = tokens[1:at], tokens[at + 1 :]
    else:
        return tokens
    return [*effect, "because", *(cause[:-1] if cause[-1:] == [","] else cause)]
