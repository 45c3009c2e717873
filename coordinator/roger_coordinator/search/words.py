"""Splits text into the words that it is found by, and matches what somebody typed against it. No I/O.

Postgres's own parser is not used: it depends on the database's locale, and takes a sentence of Chinese for one word.

Text is cut at white space into *chunks*, such as `src/ast.py,`. A chunk is made of *units*: words, and single
characters for punctuation and for scripts that put no spaces between words. The index holds each unit, and each pair
of neighbours. A change to what is indexed needs a migration that empties the index, which is then built again.
"""

import re
import unicodedata
from bisect import bisect_right
from itertools import pairwise

_KEY_CHARS = 64  # an entry of a Postgres index is limited
_MOST_HUMPS = 6
_SHORT_HASH = 7
_EXCERPT_BEFORE, _EXCERPT_CHARS = 50, 160

# Thai and Lao, Tibetan, Burmese, Khmer, kana and Han. Korean too, since it joins its particles to the word.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u31ff\u3400-\u9fff\uac00-\ud7ff"
    "\uf900-\ufaff\U00020000-\U0003ffff"
)
_VOWEL_SIGNS = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c) in ("Mn", "Mc"))
_LETTER = rf"(?:(?![_{_UNSPACED}])[\w{_VOWEL_SIGNS}])"
_UNIT = re.compile(rf"({_LETTER}+|[{_UNSPACED}])|(\S)")

# Accents, the vowel points of Hebrew and Arabic, and what has no shape, such as a soft hyphen.
_IGNORED = (
    "\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\u200b-\u200f\u202a-\u202e"
    "\u2060-\u2069\ufe00-\ufe0f\ufeff"
)
# Unicode does not take these apart.
_RESPELT = dict(zip("øØłŁđĐı\u2019\u2010", "oOlLdDi'-", strict=True)) | {"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"}
_NOT_PLAIN = re.compile(f"[{_IGNORED}{''.join(_RESPELT)}]")

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_HASH = re.compile(r"(?=\d*[a-f])[0-9a-f]{7,64}")
_HASH_START = re.compile(r"[0-9a-f]{4,63}")
_WHOLE_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_VERSION = re.compile(r"v?(\d+(?:\.\d+)+)")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{4}([0-9a-f]{8})")  # the group is a message's short ID
_AROUND_A_WORD = "\"'`“”\u2018«»「」()[]{}<>,;:!?*。、"


def _plain(text: str) -> str:
    if text.isascii():
        return text
    bare = _NOT_PLAIN.sub(lambda found: _RESPELT.get(found[0], ""), unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare)


def fold(text: str) -> str:
    """Remove the differences that a search ignores: case, accents, width and normal form."""
    return _plain(text).casefold()


def keys_of(chunk: str) -> set[str]:
    """Return all that the index holds for a chunk."""
    if chunk.isascii() and chunk.isalpha() and chunk.islower() and not _HASH.match(chunk):  # most are
        return {chunk[:_KEY_CHARS]}
    words = _words(chunk)
    starts = [_start_key(word[:length]) for word in words if _HASH.fullmatch(word) for length in (4, 7)]
    return {key[:_KEY_CHARS] for key in (*words, *starts, *_pairs(fold(chunk)))}


def _words(chunk: str) -> set[str]:
    """Return a chunk's units, the parts of its camelCase, and the short form of its IDs."""
    plain = _plain(chunk)
    words = {*_units(folded := plain.casefold()), *_UUID.findall(folded)}
    for unit in _units(plain) if _HUMP.search(plain) else ():
        parts = [part.casefold() for part in _HUMP.split(unit)]
        most = _MOST_HUMPS if len(parts) <= 2 * _MOST_HUMPS else 1  # more are base64, and no name
        words.update("".join(parts[i : i + n]) for i in range(len(parts)) for n in range(1, most + 1))
    return words


def _units(text: str) -> list[str]:
    return [word or sign for word, sign in _UNIT.findall(text)]


def _pairs(folded: str) -> list[str]:
    return [f"{a}/{b}" for a, b in pairwise(word for word, _ in _UNIT.findall(folded) if word)]


def _start_key(start: str) -> str:
    return f"{start[: 7 if len(start) >= 7 else 4]}…"


def _shortenings(whole_hash: str) -> list[str]:
    return [whole_hash[:length] for length in range(_SHORT_HASH, len(whole_hash) + 1)]


class Term:
    """One of the words of a search. It matches where it stands in the text as typed, and not inside another word."""

    def __init__(self, typed: str) -> None:
        folded = fold(typed).strip()
        text = folded.lstrip(_AROUND_A_WORD).rstrip(_AROUND_A_WORD + ".").removeprefix("./") or folded
        self._is_version = bool(_VERSION.fullmatch(text))  # which is written with a v or without
        self._whole_hash = text if _WHOLE_HASH.fullmatch(text) else None  # which is mostly written shortened
        part = _UUID.fullmatch(text) or _VERSION.fullmatch(text)
        self.text = part[1] if part else text[:_SHORT_HASH] if self._whole_hash else text  # every match contains it
        self._may_start_hash = bool(_HASH_START.fullmatch(self.text))
        before = f"(?<!{_LETTER})" if re.fullmatch(_LETTER, self.text[:1]) else ""
        before += "v?" if self._is_version else ""
        after = f"(?!{_LETTER})" if re.fullmatch(_LETTER, self.text[-1:]) else ""
        is_one_unit = _units(self.text) == [self.text]
        self._pattern = None if is_one_unit else re.compile(before + re.escape(self.text) + after)
        self._verdicts: dict[str, bool] = {}

    def keys(self) -> list[set[str]]:
        """Return what to look up. Whatever it matches has a key from each of these sets."""
        if self._whole_hash:  # a shortened one that is all digits is indexed as a number
            return [{_start_key(self.text), *filter(str.isdigit, _shortenings(self._whole_hash))}]
        if self._may_start_hash:
            return [{self.text, _start_key(self.text)}]
        keys = [{key[:_KEY_CHARS]} for key in _pairs(self.text) or _units(self.text)]
        if self._is_version:
            keys[0] |= {f"v{key}"[:_KEY_CHARS] for key in keys[0]}
        return keys

    def matches(self, chunk: str) -> bool:
        if chunk not in self._verdicts:
            self._verdicts[chunk] = self.text in fold(chunk) and self._stands_alone_in(chunk)
        return self._verdicts[chunk]

    def _stands_alone_in(self, chunk: str) -> bool:
        if self._pattern:
            return bool(self._pattern.search(fold(chunk)))
        words = _words(chunk)
        if self._whole_hash:
            return not words.isdisjoint(_shortenings(self._whole_hash))
        hashes = filter(_HASH.fullmatch, words) if self._may_start_hash else ()
        return self.text in words or any(found.startswith(self.text) for found in hashes)


def terms_of(typed: str) -> list[Term]:
    return [term for term in map(Term, dict.fromkeys(typed.split())) if term.text]


def has_all(text: str, terms: list[Term]) -> bool:
    folded = fold(text)
    if not all(term.text in folded for term in terms):  # which settles most, and quickly
        return False
    chunks = text.split()
    return all(any(map(term.matches, chunks)) for term in terms)


def excerpt(text: str, terms: list[Term]) -> str:
    """Return one line from around the first match of the longest term that has one, or else the start of the text."""
    line = " ".join(chunks := text.split())
    found = (_offset(chunks, term) for term in sorted(terms, key=lambda term: -len(term.text)))
    at = next((offset for offset in found if offset is not None), 0)
    start = max(min(at - _EXCERPT_BEFORE, len(line) - _EXCERPT_CHARS), 0)
    start = start and (line.find(" ", start - 1, at) + 1 or start)  # at a word, if the script has spaces
    end = start + _EXCERPT_CHARS
    return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))


def _offset(chunks: list[str], term: Term) -> int | None:
    """Return where a term first matches, with one space between chunks. Folding moves it, so that is undone."""
    passed = 0
    for chunk in chunks:
        if term.matches(chunk):
            inside = fold(chunk).index(term.text)
            return passed + bisect_right(range(len(chunk)), inside, key=lambda n: len(fold(chunk[:n]))) - 1
        passed += len(chunk) + 1
    return None
