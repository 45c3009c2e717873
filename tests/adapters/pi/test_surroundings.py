"""Pi as it is found: with no daemon, no session file, other extensions and other Pis."""

import json
import shutil
import socket
import threading

import pytest

from roger_contract.tools import TOOLS
from tests.adapters.pi.conftest import PACKAGE
from tests.adapters.pi.signs import footer, gets, notice
from tests.rig.pi import PiTui
from tests.rig.replies import Call, Held, Shell, Write, on

pytestmark = pytest.mark.extended

NEIGHBOUR = """export default (pi) => {
  const message = (content) => ({ customType: "neighbour", content, display: false });
  pi.on("before_agent_start", () => ({ message: message("from the neighbour, at the start") }));
  pi.on("turn_end", ({ entries, toolResults }) => toolResults.length
    ? { entries: [...entries, { type: "custom_message", ...message("from the neighbour, between") }] }
    : undefined);
  // While this runs, Pi looks idle and puts off any turn that it is asked for.
  pi.on("agent_settled", async (_, ctx) => {
    if (ctx.sessionManager.getEntries().filter((entry) => entry.message?.role === "assistant").length === 2) {
      await ctx.ui.confirm("Settle?", "");
    }
  });
};"""


@pytest.mark.representative
def test_the_package_needs_only_what_the_wheel_has_and_offers_every_tool_and_the_skill(make, peer, tmp_path):
    site = tmp_path / "site packages é" / "roger_wilco"
    shutil.copytree(PACKAGE.parent, site, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    pi = make(package=site / "pi")
    pi.start()
    request = pi.turn()
    assert [name for name in request.tools if name.startswith("roger_")] == list(TOOLS)
    assert request.count(str(site / "skills/roger-wilco/SKILL.md")) == 1


def test_the_config_is_read_as_the_commands_read_it_and_again_once_it_is_mended(make, peer, tmp_path):
    pi = make(ROGER_WILCO_CONFIG="")
    config, real = pi.harness.home / ".config/roger-wilco/host.json", tmp_path / "dotfiles/host.json"
    pi.start()

    def board(words):
        since = len(pi.harness.events)
        pi.harness.submit("/roger")
        return notice(pi, words, since)

    assert str(config) in board("`roger up` or `roger join CODE` makes one")
    assert "roger: off" in footer(pi)
    assert pi.json("roger_board")["error"]["code"] == "bad_config"
    for folder in (config.parent, real.parent):
        folder.mkdir(parents=True)
    config.symlink_to(real)
    real.write_text('{"credential": secret}')
    assert "secret" not in board("not valid JSON")
    real.write_text("null")
    board("needs stateDir")

    deep = pi.harness.home / ("é" * 60)  # too long for a socket's path, as in a deep folder
    deep.mkdir()
    (deep / "hostd.sock").symlink_to(pi.host.state_dir / "hostd.sock")
    for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32"):
        for state_dir in (f"~/{deep.name}", f"../home/{deep.name}"):
            real.write_text(json.dumps({"stateDir": state_dir}, ensure_ascii=False), encoding=encoding)
            board(pi.address)


def test_a_hung_daemon_holds_pi_up_once_and_not_at_every_step(make, peer, fleet):
    pi = make(ROGER_WILCO_CONFIG="/nowhere", ROGER_WILCO_STATE_DIR=fleet.host("a").state_dir)
    pi.start()
    peer.finds(pi)
    steps = [Write(pi.cwd / str(number), "text") for number in range(12)]  # a timeout for each would fail the test
    session, thawed = pi.host.parts.roster.sessions[pi.session_id], threading.Event()
    fleet._loop.call_soon_threadsafe(thawed.wait)
    try:
        pi.turn(*steps)
    finally:
        thawed.set()
    assert len(list(pi.cwd.iterdir())) == len(steps)
    pi.until(lambda: session.profile.activity == "idle", "the daemon to catch up")
    gets(pi, peer, peer.tell(pi, "thawed"), ["thawed"])


def test_a_one_shot_run_ends_though_the_daemon_never_answers(make, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mute")
    with socket.socket(socket.AF_UNIX) as mute, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)  # the whole path may be too long to bind
        mute.bind("hostd.sock")
        mute.listen()
        assert make(ROGER_WILCO_STATE_DIR=folder).harness.command("--print", "hello") == "ok\n"


def test_without_a_session_file_it_says_so_and_stays_off_the_board(make, peer):
    pi = make()
    pi.harness.start("--no-session")
    notice(pi, "needs a persistent session file")
    assert "--no-session" in pi.json("roger_send", to="peer", body="hello")["error"]["message"]
    assert len(peer.board(all=True).sessions) == 1


def test_it_works_beside_an_extension_that_uses_the_same_events(start, peer):
    pi = start(extension=NEIGHBOUR)
    sent = peer.tell(pi, "quiet", priority="quiet")
    first = pi.begin(held := Held(Shell("true")))
    assert first.is_new("neighbour, at the start") and first.is_new("quiet")
    sent += peer.tell(pi, "pressing", priority="now")
    held.release()
    assert pi.model.wait("pressing").is_new("neighbour, between")
    dialog = pi.harness.wait_event("extension_ui_request", method="confirm")
    for body in ("one", "two", "three"):
        sent += peer.tell(pi, body)
    pi.harness.send("extension_ui_response", id=dialog["id"], confirmed=True)
    gets(pi, peer, sent, ["quiet", "pressing", "one", "two", "three"])


def test_a_second_pi_on_the_same_session_takes_neither_its_mail_nor_its_place(start, make, peer):
    pi = start()
    pi.turn()
    sent, process = peer.tell(pi, "for the first", priority="quiet"), pi.process()
    child = make()
    child.model.script = on("an errand", Call("roger_inbox"))
    child.harness.command("--continue", "--print", "an errand")
    assert "session_busy" in child.seen() and "for the first" not in child.seen()
    assert peer.finds(pi).standing == "active" and pi.process() == process
    pi.turn()
    gets(pi, peer, sent, ["for the first"])


def test_a_prompt_on_the_command_line_goes_before_mail_and_a_one_shot_does_not_end_a_resumed_session(start, peer):
    pi = start(PiTui)
    pi.turn()
    session, address = pi.session_id, pi.address
    pi.quit()
    for body, run in (("one", lambda *words: pi.harness.command("--print", *words)), ("two", pi.harness.start)):
        assert peer.finds(pi, "gone", address=address).standing == "active"
        sent = peer.send(address, body).id
        pi.until(lambda sent=sent: peer.status(sent).state == "received", "the host to have it")
        run("--session", session, f"prompt {body}")
        assert pi.model.wait(f"prompt {body}").is_new(f'"body":"{body}"')
        peer.sees_delivered(pi, sent)


def test_a_launch_alias_that_cannot_be_one_is_explained(make):
    pi = make(ROGER_WILCO_ALIAS="two words")
    pi.start()
    assert "alias" in notice(pi, "Roger-Wilco is off")
    pi.turn()


@pytest.mark.representative
def test_a_claim_stops_each_of_pis_spellings_of_a_path(start, fleet):
    pi = start()
    fleet.agent("holder", cwd=str(pi.cwd)).claim(["path:a b"])
    pi.until(lambda: pi.host.parts.known_claims.claims, "the claim to reach the host")
    spellings = ["a b", "@a b", "a\u00a0b", "x/../a b", "~/../app/a b", (pi.cwd / "a b").as_uri()]
    assert pi.turn([Write(path, "text") for path in spellings]).count("claimed by holder") == len(spellings)
    assert not list(pi.cwd.iterdir())
