"""Orders of Gemini CLI's events that the real one gives only now and then."""

import pytest


@pytest.fixture
def gemini(replay):
    gemini = replay("gemini")
    gemini.fire("SessionStart")
    gemini.fire("BeforeAgent")
    return gemini


def test_a_start_that_a_prompt_has_overtaken_changes_nothing(gemini, peer, fleet):
    gemini.fire("SessionStart")
    assert fleet.host("a").parts.roster.sessions[gemini.session].profile.activity == "working"


def test_no_mail_goes_into_context_that_would_be_dropped_or_cut(gemini, peer):
    peer.tell(gemini, "pressing", priority="now")
    assert gemini.fire("AfterTool", tool_response={"llmContent": "No", "error": {"message": "No"}}) == {}
    assert gemini.fire("AfterTool", tool_response={"llmContent": "x" * 39_000}) == {}
    assert "pressing" in gemini.fire("AfterTool")["additionalContext"]


def test_a_subagent_that_was_refused_holds_mail_back_only_until_that_result_is_saved(gemini, peer):
    inbox = {"tool_name": "mcp_roger_roger_inbox", "tool_input": {}}
    peer.tell(gemini, "pressing", priority="now")
    gemini.fire("BeforeTool", tool_name="invoke_agent")
    assert gemini.fire("BeforeTool", **inbox)["decision"] == "deny"
    assert gemini.fire("AfterTool", tool_name="glob") == {}
    gemini.transcript.write_text('{"id":"u","type":"user","content":[{"functionResponse":{}}]}\n')
    assert gemini.fire("BeforeTool", **inbox) == {}
    assert "pressing" in gemini.fire("AfterTool", tool_name="glob")["additionalContext"]


def test_a_prompt_that_was_never_written_down_comes_again_with_its_greeting(gemini, peer):
    gemini.fire("AfterAgent")
    peer.tell(gemini, "for the next prompt", priority="quiet")
    first, second = (gemini.fire("BeforeAgent")["additionalContext"] for _ in range(2))
    assert "for the next prompt" in first and "for the next prompt" in second
    assert "you are" not in first and "you are" in second
