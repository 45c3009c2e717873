"""The vectors against the code; and those that the code filled in, against checks that share nothing with it."""

import hashlib
import json
import re
import unicodedata
from itertools import product

import pytest

from roger_hostd.transcripts.formats import READERS
from roger_ops import generate, vectors
from tests.support import schemas

VECTORS = {
    kind: cases
    for path in generate.CONTRACT.glob("vectors/*.json")
    for kind, cases in json.loads(path.read_bytes()).items()
    if kind != "about"
}


@pytest.mark.parametrize("kind", sorted(VECTORS))
def test_the_code_gives_what_each_vector_says(kind):
    for case in VECTORS[kind]:
        outputs = vectors.outputs(kind, case)
        assert (case | outputs, "error" in outputs) == (case, "error" in case)


def test_an_entity_id_is_the_hash_of_its_canonical_form():
    for case in VECTORS["ids"]:
        digest = hashlib.sha256(case["namespace"].encode() + b"\n" + case["canonical"].encode())
        assert case["id"] == "ent_" + digest.digest()[:16].hex()


def test_an_envelope_is_canonical_and_gives_its_fields_back():
    for case in VECTORS["envelopes"]:
        schemas.check_envelope(case["line"])
        assert json.loads(case["line"]) == case["fields"]


@pytest.mark.parametrize(
    ("model", "key"), [("Envelope", None), ("Terms", "task"), ("Handover", "handover"), ("GitFacts", "git")]
)
def test_each_field_of_an_envelope_is_in_a_vector(model, key):
    shown = [case["fields"].get(key, {}) if key else case["fields"] for case in VECTORS["envelopes"]]
    assert set().union(*shown) == set(schemas.ENVELOPE["$defs"][model]["properties"])


def test_parts_fit_and_join_into_their_envelope():
    for case in VECTORS["parts"]:
        joined = b""
        for line in case["lines"]:
            part = schemas.check_envelope(line)
            assert len(line.encode()) <= case["room"]
            assert (part["offset"], part["total"]) == (len(joined), len(case["envelope"].encode()))
            joined += part["text"].encode()
        assert joined.decode() == case["envelope"]


def matcher(glob, other, named_file):
    """The manual's rules for globs, as a regular expression."""
    pieces = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    pattern = re.sub(r"(?:^|(?<=/))\*\*/|\*\*|.", lambda found: pieces.get(found[0], re.escape(found[0])), glob)
    is_file = (named_file or re.search(r"[^/.][^/]*\.[^/]*$", glob)) and not other.startswith(glob + "/")
    return re.compile(pattern if is_file or re.search("[*?]", glob) else pattern.rstrip("/") + "(/.*)?").fullmatch


def test_a_conflict_has_its_witness_and_a_search_finds_no_other():
    for case in (case for case in VECTORS["overlaps"] if case["one"].startswith("path:")):
        one, other = (case[side].removeprefix("path:") for side in ("one", "other"))
        if folding := case.get("folding"):
            one, other = (unicodedata.normalize("NFC", g.lower() if folding == "case" else g) for g in (one, other))
        files = case.get("files", ())
        mine, theirs = matcher(one, other, case["one"] in files), matcher(other, one, case["other"] in files)
        pieces = {"/", "x", *re.findall(r"\.?[^*?/.]+", f"{one}/{other}")}
        paths = ("".join(chosen) for size in range(1, 7) for chosen in product(pieces, repeat=size))
        assert any(mine(path) and theirs(path) for path in paths) == case["conflict"], case
        assert not case["conflict"] or (mine(case["witness"]) and theirs(case["witness"])), case


def test_each_transcript_format_has_true_and_false_evidence():
    assert {(case["format"], case["delivered"]) for case in VECTORS["evidence"]} == set(product(READERS, (True, False)))
