"""Each reader against records from real runs: see tests/fixtures/transcripts."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roger_hostd.transcripts import formats
from roger_hostd.transcripts.formats import READERS

FIXTURES = Path(__file__).parents[1] / "fixtures" / "transcripts"
GEMINI_MARKERS = ["prompt", "post-tool", "shell", "no-withdrawn", "no-argument", "no-prose"]


def records(name):
    return [json.loads(line) for line in (FIXTURES / f"{name}.jsonl").read_bytes().splitlines()]


def markers(name, session=None):
    reader, found = READERS[name.partition("-")[0]], records(name)
    session = session or next((r["sessionId"] for r in found if "sessionId" in r), "")
    texts = [text for record in found for text in reader.texts(record, session)]
    return {marker for text in texts for marker in re.findall(r'\{"id":"([\w-]+)","body":"hi"\}', text)}


@pytest.mark.parametrize(
    ("name", "received"),
    [
        ("pi", {"custom", "custom-parts", "passive", "tool", "shell", "user-shell"}),
        ("claude", {"start", "prompt", "post-tool", "stop-context", "rewake", "rewake-busy", "shell", "mcp"}),
        ("codex", {"start", "prompt", "post-tool", "queue", "shell", "mcp", "mcp-json", "shell-json"}),
        ("codex-direct", {"shell", "mcp"}),
        ("qwen", {"prompt", "post-tool", "shell", "wake"}),
        ("copilot", {"prompt", "post-tool", "shell"}),
    ],
)
def test_a_reader_takes_what_the_model_received_and_nothing_else(name, received):
    assert '"no-' in (FIXTURES / f"{name}.jsonl").read_text().replace("\\", "") or name == "codex-direct"
    assert markers(name) >= received
    assert not [marker for marker in markers(name) if marker.startswith("no-")]


def test_subagents_and_other_sessions_do_not_count():
    assert markers("claude-subagent") == markers("claude", "another") == set()
    for name in ("pi", "codex"):
        owners = [READERS[name].owner(records(file.stem)[0]) for file in FIXTURES.glob(f"{name}*.jsonl")]
        assert all(owners)
        assert len(set(owners)) == len(owners) > 1


def gemini_scan(path, lines, bookmark=None):
    """The real records, with each marker as the start of an envelope whose ID ends in its number."""
    text = "".join(lines)
    for number, name in enumerate(GEMINI_MARKERS):
        text = text.replace(f'{name}\\",\\"body', f'{number:036}\\",\\"to\\":0,\\"sentAt')
    path.write_text(text)
    scan = formats.scan("gemini", str(path), records("gemini")[0]["sessionId"], bookmark)
    return [GEMINI_MARKERS[int(sighting.id)] for sighting in scan.sightings], scan.bookmark


def test_what_gemini_saves_counts_once_and_only_when_it_has_been_answered(tmp_path):
    lines = (FIXTURES / "gemini.jsonl").read_text().splitlines(keepends=True)
    found, bookmark = [], None
    for end, record in enumerate(records("gemini"), 1):
        names, bookmark = gemini_scan(tmp_path / "growing.jsonl", lines[:end], bookmark)
        assert not names or record["type"] == "gemini"
        found += names
    assert sorted(found) == ["post-tool", "prompt", "shell"]


def test_a_file_of_gemini_that_has_lost_its_header_is_known_by_its_name(tmp_path):
    lines = (FIXTURES / "gemini.jsonl").read_text().splitlines(keepends=True)[1:]
    own = records("gemini")[0]["sessionId"][:8]
    assert "prompt" in gemini_scan(tmp_path / f"session-2026-{own}.jsonl", lines)[0]
    assert gemini_scan(tmp_path / "session-2026-00000000.jsonl", lines)[0] == []


def test_a_muse_command_that_printed_nothing_gives_nothing():
    event = {"kind": "tool_result_batch_committed", "results": [{"text": '{"command": "true", "output": ""}'}]}
    record = {"stream": {"id": "s"}, "payload_type": "runtime.session", "payload": {"kind": "run", "event": event}}
    assert list(READERS["muse"].texts(record, "s")) == [""]


WORDS = st.sampled_from(
    [
        "type",
        "text",
        "message",
        "content",
        "role",
        "user",
        "payload",
        "output",
        "response_item",
        "attachment",
        "rendered",
        "sessionId",
        "s",
        "session",
        "stream",
        "id",
        "event",
        "results",
        "tool_result",
        "custom_message",
        "function_call_output",
        "metadata",
    ]
)
VALUES = st.recursive(st.none() | st.integers() | WORDS, lambda v: st.lists(v) | st.dictionaries(WORDS, v))


@given(st.dictionaries(WORDS, VALUES))
def test_no_shape_of_record_breaks_a_reader(record):
    for reader in READERS.values():
        assert all(isinstance(text, str) for text in reader.texts(record, "s"))
