"""Orders of Qwen Code's events that the real one gives only now and then."""

import pytest

from roger_wilco.qwen import inbox


@pytest.fixture
def qwen(replay):
    qwen = replay("qwen")
    qwen.fire("SessionStart")
    qwen.fire("UserPromptSubmit", prompt_id="first", timestamp="2020-01-01T00:00:02.000Z")
    return qwen


def test_the_end_of_an_earlier_turn_that_is_heard_late_changes_nothing(qwen, peer, fleet):
    profile = fleet.host("a").parts.roster.sessions[qwen.session].profile
    qwen.fire("Notification", timestamp="2020-01-01T00:00:01.000Z")
    assert profile.activity == "working"
    qwen.fire("Notification", timestamp="2020-01-01T00:00:03.000Z")
    assert profile.activity == "idle"


def test_no_mail_goes_into_context_that_is_never_saved(qwen, peer):
    later = {"timestamp": "2020-01-01T00:00:03.000Z"}
    peer.tell(qwen, "pressing", priority="now")
    assert qwen.fire("SessionStart", source="compact") == {}
    assert qwen.fire("UserPromptSubmit", prompt="", prompt_id="of a wake", **later) == {}
    assert qwen.fire("UserPromptSubmit", prompt="a blocked stop's reason", prompt_id="first", **later) == {}
    assert "pressing" in qwen.fire("PostToolBatch", **later)["additionalContext"]


@pytest.mark.parametrize(
    ("settings", "is_closed"),
    [
        ('\ufeff{"url": "a://b", /* mine */ "agents": {"crossSessionInbound": "hold"}}', True),
        ('{"agents": {"crossSessionInbound": "Accept"}}', True),  # Qwen Code holds them on a value that it lacks
        ('{"agents": {"crossSessionInbound": "accept"}}', False),
        ('{"agents": {\n// "crossSessionInbound": "hold"\n}}', False),
        ('{"notes": {"crossSessionInbound": "hold"}, "agents": []}', False),
    ],
)
def test_the_inbox_is_closed_by_a_projects_settings(tmp_path, monkeypatch, settings, is_closed):
    (tmp_path / ".qwen").mkdir()
    (tmp_path / ".qwen/settings.json").write_text(settings, encoding="utf-8")
    monkeypatch.setenv("QWEN_PROJECT_DIR", str(tmp_path))
    assert inbox.is_closed() == is_closed
