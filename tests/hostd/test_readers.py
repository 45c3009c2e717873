"""Each reader against records from real runs: see tests/fixtures/transcripts."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roger_hostd.transcripts.formats import READERS

FIXTURES = Path(__file__).parents[1] / "fixtures" / "transcripts"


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
