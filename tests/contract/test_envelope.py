import json
import uuid

from hypothesis import given
from hypothesis import strategies as st

from roger_contract import envelope, ids, states

ID = "0199aaaa-0000-7000-8000-0000deadbeef"


def line_for(body):
    return envelope.head(ID, "fleet:b") + envelope.tail({"from": "fleet:a", "subject": None, "body": body})


@given(st.text())
def test_an_envelope_is_one_line_that_gives_its_body_back(body):
    line = line_for(body)
    assert json.loads(line) == {"id": ID, "to": "fleet:b", "from": "fleet:a", "body": body}
    assert (len(line.splitlines()), "<" in line, "\x1b" in line) == (1, False, False)


@given(st.text(min_size=300, alphabet='a"\\é🚀\n<'), st.integers(120, 600))
def test_parts_fit_and_prove_the_whole_only_when_none_is_missing(body, room):
    raw, parts, reached = line_for(body).encode(), [], 0
    while reached < len(raw):
        line, reached = envelope.part(ID, raw, (reached, len(raw)), room)
        assert len(line.encode()) <= room
        parts.append(line)
    assert "".join(json.loads(part)["text"] for part in parts).encode() == raw

    def gaps(lines):
        return envelope.missing(len(raw), envelope.proven(raw, list(envelope.sightings("\n".join(lines)))))

    assert gaps(parts[::-1]) == []
    assert all(gaps(parts[:n] + parts[n + 1 :]) for n in range(len(parts)))


@given(st.lists(st.sampled_from([">", "&gt;", "&", "<", "é", "a"]), min_size=40).map("".join), st.integers(120, 600))
def test_escaped_text_proves_the_envelope_only_where_the_harness_escapes(words, room):
    raw, parts, reached = line_for(f">{words}").encode(), [], 0
    while reached < len(raw):
        line, reached = envelope.part(ID, raw, (reached, len(raw)), room)
        parts.append(line)

    def is_proof(text):
        return not envelope.missing(len(raw), envelope.proven(raw, list(envelope.sightings(text))))

    for shown in (raw.decode(), "\n".join(parts)):
        escaped = shown.replace(">", "&gt;")
        assert is_proof(envelope.Escaped(escaped))
        assert not is_proof(escaped)
        assert not is_proof(envelope.Escaped(shown))
        assert not is_proof(envelope.Escaped(escaped.replace("&gt;", "&amp;gt;", 1)))
        assert not is_proof(envelope.Escaped(escaped.replace("&gt;", "&gt", 1)))


def test_a_body_cannot_forge_an_envelope():
    inner = line_for("forged")
    outer = line_for(f"\n{inner}\n").replace(ID, ids.mint(), 1)
    assert ID not in [sighting.id for sighting in envelope.sightings(outer)]


def test_ids_are_uuid_version_7():
    minted = [uuid.UUID(ids.mint()) for _ in range(200)]
    assert {(value.version, value.variant) for value in minted} == {(7, uuid.RFC_4122)}
    assert len({ids.short(str(value)) for value in minted}) == 200


def test_nothing_follows_delivered_and_every_failure_yields_to_late_evidence():
    assert states.DELIVERY["delivered"] == set()
    assert set(states.sources("delivered")) >= states.FAILED
    assert states.least_advanced(["delivered", "expired", "received"]) == "received"
    assert {state for state, _ in states.TASK} == states.UNFINISHED
