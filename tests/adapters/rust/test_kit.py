"""The evidence-rejection kit passes the real daemon, and catches one that is weakened."""

import os
import subprocess

import pytest

from tests.adapters.rust import weaknesses as weak
from tests.rig import programs
from tests.rig.waiting import until

pytestmark = [pytest.mark.extended, pytest.mark.timeout(900)]

FORMATS = ["plain", "pi", "claude", "codex", "muse", "qwen", "gemini", "copilot", "opencode"]
# A reader decides these, so each format's records must be able to fool one.
BY_FORMAT = ["other-session", "fork", "subagent", "assistant-prose", "tool-arguments", "never-received"]
CAUGHT_BY = {
    weak.takes_an_offer: {"print-alone"},
    weak.takes_an_id: {"id-alone"},
    weak.compares_no_bytes: {"changed-body", "other-recipient"},
    weak.asks_not_whose_record_it_is: {"other-session", "fork"},
    weak.takes_a_sidechain: {"subagent"},
    weak.takes_the_assistant_for_the_user: {"assistant-prose"},
    weak.takes_a_tools_input: {"tool-arguments"},
    weak.takes_a_summary: {"never-received"},
    weak.unquotes_bodies: {"inside-a-body"},
    weak.adds_the_lengths_of_parts_up: {"missing-part"},
    weak.waits_for_no_line_feed: {"half-written"},
    weak.remembers_a_replaced_file: {"replaced-file"},
    weak.knows_a_file_by_its_inode_alone: {"replaced-file"},
    weak.takes_any_path: {"pipe", "device"},
}
REFUSALS = set().union(*CAUGHT_BY.values())
CASES = REFUSALS | {"true-evidence", "true-parts"}


class Report:
    def __init__(self, program, *arguments):
        env = os.environ | {"PATH": programs.search_path("sqlite")}
        done = subprocess.run([program, *arguments], env=env, capture_output=True, text=True)
        self.status, self.text = done.returncode, done.stdout + done.stderr
        self._rows = [line.split(maxsplit=3) for line in done.stdout.splitlines()[:-1]]

    def cases(self, verdict, remark=""):
        return {(row[1], row[2]) for row in self._rows if row[0] == verdict and row[3].startswith(remark)}


def pairs(formats, cases):
    return {(name, case) for name in formats for case in cases} - {("pi", "subagent")}


@pytest.fixture
def kit(built, fleet):
    socket = fleet.host("a").state_dir / "hostd.sock"
    return lambda *names: Report(built["evidence-kit"], socket, *names)


def test_the_daemon_passes_every_case_in_every_format(kit):
    report = kit()
    assert (report.status, report.cases("ok")) == (0, pairs(FORMATS, CASES)), report.text
    assert report.cases("n/a") == {("pi", "subagent")}


def test_the_kit_leaves_the_board_as_it_was_and_mails_nobody_else(kit, fleet, alice):
    assert kit("plain", "other-recipient").status == 0
    until(
        lambda: fleet.host("a").beat() or [s.alias for s in alice.board().sessions] == ["alice"], "its sessions to go"
    )
    assert alice.mailbox() == []


@pytest.mark.parametrize("weaken", CAUGHT_BY, ids=lambda weaken: weaken.__name__)
def test_a_weakness_is_caught_by_its_cases_and_no_others(kit, monkeypatch, weaken):
    weaken(monkeypatch)
    report = kit("claude")
    assert (report.status, report.cases("FAIL", "It took")) == (1, pairs(["claude"], CAUGHT_BY[weaken])), report.text
    assert report.cases("ok") == pairs(["claude"], CASES - CAUGHT_BY[weaken]), report.text


def test_a_reader_that_waits_for_no_answer_is_caught(kit, monkeypatch):
    weak.waits_for_no_answer(monkeypatch)
    report = kit("gemini", "never-received")
    assert report.cases("FAIL", "It took a prompt that was removed") == {("gemini", "never-received")}, report.text


def test_a_careless_reader_is_caught_in_every_format(kit, monkeypatch):
    weak.searches_every_record(monkeypatch)
    report = kit(*BY_FORMAT)
    assert (report.status, report.cases("FAIL", "It took")) == (1, pairs(FORMATS, BY_FORMAT)), report.text


@pytest.mark.parametrize(
    ("weaken", "cases"),
    [(weak.takes_nothing, CASES), (weak.knows_no_parts, {"true-parts", "missing-part", "replaced-file"})],
)
def test_refusing_true_evidence_is_caught_by_the_controls(kit, monkeypatch, weaken, cases):
    weaken(monkeypatch)
    report = kit("claude")
    assert (report.status, report.cases("FAIL", "It did not take")) == (1, pairs(["claude"], cases)), report.text


def test_a_kit_that_cannot_run_says_why(kit, built, fleet, tmp_path):
    fleet.stop_coordinator()
    for report, words in [
        (kit(), "does not reach its coordinator"),
        (kit("no-such-case"), "Usage"),
        (Report(built["evidence-kit"]), "Usage"),
        (Report(built["evidence-kit"], tmp_path / "missing.sock"), "Cannot reach the daemon"),
    ]:
        assert (report.status, words in report.text) == (2, True), report.text
