"""Path claims: their normal form, and whether some path could match two of them.

`*` and `?` stay within a segment, `**` crosses segments, and `**/` may stand for no folder at all.
A name with no wildcard also covers what is inside it. A name with an extension is taken for a file,
or `app.py` would clash with `**/*.md` over `app.py/x.md`; a final slash says that it is a folder.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from roger_contract import limits
from roger_contract.errors import RogerError

PREFIX = "path:"

# A pattern is a sequence of tokens. These are longer than any literal, which is one character.
_ONE, _SEGMENT, _ANY, _OPTIONAL = "one", "segment", "any", "optional"
_TOKEN = re.compile(r"(?:^|(?<=/))\*\*/|\*\*|.", re.DOTALL)
_WILDCARDS = {"?": (_ONE,), "*": (_SEGMENT,), "**": (_ANY,), "**/": (_OPTIONAL, _ANY, "/")}
_WILDCARD = re.compile(r"\*+|\?")

Pattern = tuple[str, ...]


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
    if re.search(r"\{[^{},]*,[^{}]*\}", written):
        raise _bad(written, "braces are not expanded. Claim each alternative as a key of its own")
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

    def conflict(self, one: str, other: str) -> bool:
        if not (one.startswith(PREFIX) and other.startswith(PREFIX)):
            return one == other
        one, other = one.removeprefix(PREFIX), other.removeprefix(PREFIX)
        return _may_overlap(one, other) and any(
            self._intersect(a, b) for a in _interpretations(one, other) for b in _interpretations(other, one)
        )

    def covers(self, key: str, path: str) -> bool:
        """Whether a path claim covers one file, in whose name `*` is a character like any other."""
        glob = key.removeprefix(PREFIX)
        return _may_overlap(glob, path) and any(self._intersect(a, tuple(path)) for a in _interpretations(glob, path))

    def _intersect(self, a: Pattern, b: Pattern) -> bool:
        """Walk both patterns over the same characters, and see whether they can end together."""
        if a[-1] != b[-1] and len(a[-1]) == len(b[-1]) == 1:
            return False
        seen, frontier = {(0, 0)}, [(0, 0)]
        while frontier:
            self._steps -= 1
            if self._steps < 0:
                raise RogerError(
                    "oversized_content",
                    "keys: these globs are too intricate to compare. Use fewer, or simpler ones.",
                    {"field": "keys"},
                )
            i, j = frontier.pop()
            if (i, j) == (len(a), len(b)):
                return True
            fresh = set(_successors(a, i, b, j)) - seen
            seen |= fresh
            frontier += fresh
        return False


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


def _interpretations(glob: str, other: str) -> list[Pattern]:
    name = glob.rstrip("/")
    is_file = name == glob and _has_extension(name) and not other.startswith(name + "/")
    if _stem(glob) != glob or is_file:
        return [_pattern(glob)]
    return [_pattern(name), _pattern(name + "/**")]


@lru_cache(maxsize=8192)
def _pattern(glob: str) -> Pattern:
    return tuple(token for text in _TOKEN.findall(glob) for token in _WILDCARDS.get(text, text))


def _has_extension(path: str) -> bool:
    return "." in path.rpartition("/")[2].lstrip(".")


def _bad(path: str, reason: str) -> RogerError:
    return RogerError("validation_failed", f"Cannot use the path {path[:80]!r}: {reason}.", {"field": "keys"})
