"""Seeded runs of the properties. `make fuzz` runs the same ones under a coverage-guided fuzzer."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roger_contract import envelope
from roger_hostd.transcripts.formats import READERS
from tests.hostile import properties, samples
from tests.hostile.properties import ENVELOPE

WORDS = st.sampled_from(["", "\0", "\ud800", "É", "user", "text", "s", "data", ENVELOPE]) | st.text(max_size=5)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)


@st.composite
def damaged(draw, value):
    """Draw a copy of `value` in which one part, at any depth, is replaced by any JSON."""
    if not (value and isinstance(value, dict | list)) or draw(st.integers(0, 7)) == 7:
        return draw(JSON)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = draw(damaged(value[key]))
    return copy


@pytest.mark.parametrize("holds", samples.PIECES, ids=lambda holds: holds.__name__)
@settings(max_examples=200)
@given(data=st.data())
def test_each_property_holds(holds, data):
    pieces = st.sampled_from(samples.PIECES[holds])
    holds("".join(data.draw(st.lists(pieces | pieces | st.characters(codec="utf-8"), max_size=14))))


@settings(max_examples=300)
@given(st.sampled_from([frame for frame in map(json.loads, samples.FRAMES) if frame["params"]]).flatmap(damaged))
def test_a_damaged_request_is_refused_or_survives_the_next_hop(frame):
    properties.frame(json.dumps(frame))


@pytest.mark.parametrize("name", properties.IN_LINES)
@settings(max_examples=40)
@given(data=st.data())
def test_damaged_records_hide_no_evidence_and_make_none(name, data):
    def proves(text):
        return bool(envelope.proven(ENVELOPE.encode(), properties.scanned(READERS[name], text.encode())))

    good, quoting = (samples.records(text)[name] for text in (ENVELOPE, properties.envelope_of(f"\n{ENVELOPE}\n")))
    noise = json.dumps(
        data.draw(damaged(quoting).filter(lambda record: json.dumps(ENVELOPE) not in json.dumps(record)))
    )
    whole = samples.file_of(name, noise, noise[: data.draw(st.integers(0, len(noise)))], json.dumps(good))
    assert (proves(whole), proves(whole[:-1])) == (True, False)
    properties.transcript(whole)
