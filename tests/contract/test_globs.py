import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roger_contract.globs import Comparison, Key, covering, normal_key
from tests.support.failures import refused

# Long and deep enough to hold a witness for any two of the globs below.
NAMES = ["".join(letters) for size in (1, 2) for letters in product("ab", repeat=size)]
LONG_NAMES = ["".join(letters) for size in (1, 2, 3, 4) for letters in product("ab", repeat=size)]


def paths(names, depth):
    return ["/".join(segments) for size in range(1, depth + 1) for segments in product(names, repeat=size)]


def brute_force(glob, candidates):
    """The paths that a glob matches, by a regular expression that shares no code with the product."""
    pieces = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    pattern = re.sub(r"(?:^|(?<=/))\*\*/|\*\*|\*|\?", lambda found: pieces[found[0]], glob)
    return set(filter(re.compile(pattern if pattern != glob else f"{glob}(/.*)?").fullmatch, candidates))


def agrees(one, other, candidates):
    one, other = (normal_key(f"path:{glob}") for glob in (one, other))
    mine, theirs = (brute_force(key.removeprefix("path:"), candidates) for key in (one, other))
    one, other, some = Key(one), Key(other), candidates[::7]
    assert Comparison().conflict(one, other) == Comparison().conflict(other, one) == bool(mine & theirs)
    assert {path for path, _ in covering([one], some)} == mine.intersection(some)


def joined(pieces, most, separator):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=most).map(separator.join)


deep, wide = joined(["a", "b", "*", "**", "a*", "*b", "?"], 3, "/"), joined(["a", "b", "*", "?"], 3, "")
crossing = joined(["a", "b", "**", "*", "a/b"], 2, "")
DEEP, WIDE, CROSSING = paths(["a", "b", "ab"], 6), paths(LONG_NAMES, 2), paths(NAMES, 4)


@settings(max_examples=600)
@given(
    st.one_of(
        st.tuples(deep, deep, st.just(0)), st.tuples(wide, wide, st.just(1)), st.tuples(crossing, crossing, st.just(2))
    )
)
def test_two_claims_conflict_exactly_when_some_path_matches_both(case):
    one, other, kind = case
    agrees(one, other, (DEEP, WIDE, CROSSING)[kind])


@pytest.mark.parametrize(
    ("one", "other", "conflict"),
    [
        ("src/app.py", "**/*.md", False),
        ("src/app.py", "src/app.py/x", True),
        ("v1.2/", "**/*.md", True),
        (".github", "**/*.yml", True),
        ("src", "src2/x", False),
        ("src/*", "src/a/b", False),
        ("src/*/", "src/a/b", True),
        ("**.py", "a/b/c.py", True),
        ("app/[id]/page.tsx", "app/i/page.tsx", False),
        (".", "any/thing.txt", True),
    ],
)
def test_files_folders_and_brackets(one, other, conflict):
    assert Comparison().conflict(Key(normal_key(f"path:{one}")), Key(normal_key(f"path:{other}"))) == conflict


@pytest.mark.parametrize(
    ("written", "normal"),
    [("path:./src//a/../b/", "path:src/b"), ("path:a/***", "path:a/**"), ("./not//a/path/", "./not//a/path/")],
)
def test_normal_form(written, normal):
    assert normal_key(written) == normal_key(normal) == normal


@pytest.mark.parametrize("glob", ["", "/etc", "../x", "a/../../x", "**/../x", "*.{js,ts}", "*a" * 17, "*a" * 16 + "/"])
def test_what_cannot_be_a_path_claim_is_refused(glob):
    with refused("validation_failed"):
        normal_key(f"path:{glob}")


def test_hostile_globs_meet_a_stated_limit():
    one, other = (Key(normal_key("path:" + ("**" + "a" * 60) * 15 + f"/{end}*")) for end in "xy")
    comparison = Comparison()
    with refused("oversized_content", "too intricate"):
        for _ in range(1000):
            comparison.conflict(one, other)
