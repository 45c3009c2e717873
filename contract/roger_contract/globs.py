"""Path claims: their normal form, and whether some path could match two of them.

`*` and `?` stay within a segment, `**` crosses segments, and `**/` may stand for no folder at all.
A name with no wildcard also covers what is inside it, unless it is a file's: or `app.py` would clash with
`**/*.md` over `app.py/x.md`. The claimant's disk says which names are files. Failing that, an extension
says so, and a final slash says that it is a folder.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from roger_contract import limits
from roger_contract.errors import RogerError

PREFIX = "path:"

# A pattern is a sequence of tokens. These are longer than any literal, which is one character.
_ONE, _SEGMENT, _ANY, _OPTIONAL = "one", "segment", "any", "optional"
_TOKEN = re.compile(r"(?:^|(?<=/))\*\*/|\*\*|.", re.DOTALL)
_WILDCARDS = {"?": (_ONE,), "*": (_SEGMENT,), "**": (_ANY,), "**/": (_OPTIONAL, _ANY, "/")}
_WILDCARD = re.compile(r"\*+|\?")
_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")

Pattern = tuple[str, ...]
# What a file system ignores in a name: its Unicode form, or that and its letter case too.
Folding = Literal["form", "case"]


class Key(NamedTuple):
    """A normal key, with what the disk that it was claimed on says about it."""

    text: str
    is_file: bool = False
    folding: Folding | None = None


def alternatives(key: str) -> list[str]:
    """Expand the braces of a path claim's key, as a shell does: `path:*.{js,ts}` is two keys."""
    done: dict[str, None] = {}
    pending = [key]
    for _ in range(2 * limits.CLAIM_KEYS):  # n alternatives take fewer than 2n steps
        text = pending.pop()
        if key.startswith(PREFIX) and (found := _BRACES.search(text)):
            pending += [text[: found.start()] + word + text[found.end() :] for word in reversed(found[1].split(","))]
        else:
            done[text] = None
        if not pending:
            return list(done)
    raise _bad(key.removeprefix(PREFIX), f"its braces stand for too many keys. The most is {limits.CLAIM_KEYS}")


def expanded(keys: Iterable[str]) -> list[str]:
    return [each for key in keys for each in alternatives(key)]


def fold(path: str, *foldings: Folding | None) -> str:
    """Spell a path so that it equals every other that one of these file systems takes for the same."""
    if "case" in foldings:
        path = "".join(map(str.lower, path))  # letter by letter, or a sigma would depend on what follows it
    return unicodedata.normalize("NFC", path) if any(foldings) else path


def normal_path(path: str) -> str:
    segments: list[str] = []
    for segment in path.split("/"):
        if segment == "..":
            if not segments:
                raise _bad(path, "it leaves the repository. Paths are relative to its root")
            segments.pop()
        elif segment not in ("", "."):
            segments.append(segment)
    return "/".join(segments)


def normal_key(key: str) -> str:
    """Return a path claim's key in its normal form. Any other key stays as it is."""
    if not key.startswith(PREFIX):
        return key
    written = key.removeprefix(PREFIX)
    if not written or written.startswith("/"):
        raise _bad(written, "write a path relative to the repository's root, such as path:src/**")
    if _BRACES.search(written):
        raise _bad(written, "it stands for several keys, each with a normal form of its own")
    if re.search(r"\*\*/(.*/)?\.\.(/|$)", written):
        raise _bad(written, ".. has no meaning after **")
    glob = re.sub(r"\*{3,}", "**", normal_path(written)) or "**"
    if written.endswith("/") and not glob.endswith("**"):
        glob += "/**" if _WILDCARD.search(glob) else "/" if _has_extension(glob) else ""
    if len(_WILDCARD.findall(glob)) > limits.GLOB_WILDCARDS:
        raise _bad(written, f"in its normal form it has more than {limits.GLOB_WILDCARDS} wildcards")
    if len((PREFIX + glob).encode()) > limits.CLAIM_KEY_BYTES:
        raise _bad(written, f"in its normal form it is over {limits.CLAIM_KEY_BYTES} bytes")
    return PREFIX + glob


class Comparison:
    """Compares normal keys. All comparisons share one budget, which bounds what a request can cost."""

    def __init__(self) -> None:
        self._steps = limits.GLOB_STEPS

    def conflict(self, one: Key, other: Key) -> bool:
        if not (one.text.startswith(PREFIX) and other.text.startswith(PREFIX)):
            return one.text == other.text
        x, y = (fold(key.text.removeprefix(PREFIX), one.folding, other.folding) for key in (one, other))
        return _may_overlap(x, y) and any(
            self._intersect(a, b)
            for a in _interpretations(x, y, is_file=one.is_file)
            for b in _interpretations(y, x, is_file=other.is_file)
        )

    def _intersect(self, a: Pattern, b: Pattern) -> bool:
        """Walk both patterns over the same characters, and see whether they can end together."""
        if a[-1] != b[-1] and len(a[-1]) == len(b[-1]) == 1:
            return False
        seen, frontier = {(0, 0)}, [(0, 0)]
        while frontier:
            self._steps -= 1
            if self._steps < 0:
                raise _too_intricate()
            i, j = frontier.pop()
            if (i, j) == (len(a), len(b)):
                return True
            fresh = set(_successors(a, i, b, j)) - seen
            seen |= fresh
            frontier += fresh
        return False


def covering(keys: Sequence[Key], paths: Iterable[str], folding: Folding | None = None) -> Iterator[tuple[str, int]]:
    """Yield each path with the index of each key that covers it. In a path, `*` is a character like any other.

    `folding` is that of the disk that the paths are on.
    """
    paths, characters = list(paths), limits.GLOB_CHARACTERS
    spellings = {way: [fold(path, way, folding) for path in paths] for way in {key.folding for key in keys}}
    found = []
    for index, key in enumerate(keys):
        glob = fold(key.text.removeprefix(PREFIX), key.folding, folding)
        stem, matcher = _stem(glob).rstrip("/"), _Matcher(glob)
        for place, path in enumerate(spellings[key.folding]):
            if path.startswith(stem) and matcher.may_match(path):
                if (characters := characters - len(path)) < 0:
                    raise _too_intricate()
                if matcher.matches(path):
                    found.append((place, index))
    return ((paths[place], index) for place, index in sorted(found))


class _Matcher:
    """Matches paths against one glob, in time that is linear in the path, which a regular expression's is not.

    Bit i of a state says that the first i tokens can match what has been read.
    """

    def __init__(self, glob: str) -> None:
        self._name = glob.rstrip("/") if _stem(glob) == glob else None
        self._literals = [piece.lstrip("/") for piece in _WILDCARD.split(glob.rstrip("/"))]
        self._pattern = _pattern(glob)
        self._moves: dict[tuple[int, str], int] = {}

    def may_match(self, path: str) -> bool:
        return all(literal in path for literal in self._literals)

    def matches(self, path: str) -> bool:
        if self._name is not None:
            return path == self._name or path.startswith(self._name + "/")
        state, moves = self._step(0, ""), self._moves
        for character in path:
            if not (state := moves.get((state, character)) or self._step(state, character)):
                return False
        return bool(state >> len(self._pattern))

    def _step(self, state: int, character: str) -> int:
        """Work out and remember the state after one more character. With none, it is the first state."""
        if (state, character) in self._moves:
            return self._moves[state, character]
        if len(self._moves) * len(self._pattern) > 10 * limits.GLOB_STEPS:
            raise _too_intricate()
        after = 0 if character else 1
        for i, token in enumerate(self._pattern):
            if state >> i & 1 and _share_a_character(token, character):
                after |= 1 << i + (token not in (_SEGMENT, _ANY))
            for skip in _skips(token) if after >> i & 1 else ():
                after |= 1 << i + skip
        self._moves[state, character] = after
        return after


def _successors(a: Pattern, i: int, b: Pattern, j: int) -> Iterator[tuple[int, int]]:
    x, y = a[i] if i < len(a) else None, b[j] if j < len(b) else None
    yield from ((i + skip, j) for skip in _skips(x))
    yield from ((i, j + skip) for skip in _skips(y))
    if x and y and _share_a_character(x, y):
        yield i + (x not in (_SEGMENT, _ANY)), j + (y not in (_SEGMENT, _ANY))


def _skips(token: str | None) -> tuple[int, ...]:
    return (1, 3) if token == _OPTIONAL else (1,) if token in (_SEGMENT, _ANY) else ()


def _share_a_character(x: str, y: str) -> bool:
    if _OPTIONAL in (x, y):
        return False
    if x == y or _ANY in (x, y):
        return True
    return "/" not in (x, y) and (len(x) > 1 or len(y) > 1)


def _may_overlap(one: str, other: str) -> bool:
    """Compare what precedes the first wildcards, which rules out most pairs at no cost."""
    a, b = _stem(one), _stem(other)
    return a.startswith(b) or b.startswith(a)


@lru_cache(maxsize=8192)
def _stem(glob: str) -> str:
    return _WILDCARD.split(glob, maxsplit=1)[0]


def _interpretations(glob: str, other: str, *, is_file: bool) -> list[Pattern]:
    name = glob.rstrip("/")
    is_file = name == glob and (is_file or _has_extension(name)) and not other.startswith(name + "/")
    if _stem(glob) != glob or is_file:
        return [_pattern(glob)]
    return [_pattern(name), _pattern(name + "/**")]


@lru_cache(maxsize=8192)
def _pattern(glob: str) -> Pattern:
    return tuple(token for text in _TOKEN.findall(glob) for token in _WILDCARDS.get(text, text))


def _has_extension(path: str) -> bool:
    return "." in path.rpartition("/")[2].lstrip(".")


def _too_intricate() -> RogerError:
    message = "keys: these globs are too intricate to compare. Use fewer, or simpler ones."
    return RogerError("oversized_content", message, {"field": "keys"})


def _bad(path: str, reason: str) -> RogerError:
    return RogerError("validation_failed", f"Cannot use the path {path[:80]!r}: {reason}.", {"field": "keys"})
