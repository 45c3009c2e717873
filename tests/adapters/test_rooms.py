import subprocess

import pytest

from tests.rig.tmux import Tmux
from tests.support.fleet import ROGER


@pytest.fixture
def host(fleet, monkeypatch):
    monkeypatch.setenv("ROGER_WILCO_WORKSPACE", "app")
    return fleet.host("a")


def test_the_room_commands(host, bob):
    bob.room_join("dev")
    post = bob.send("#dev", "hello \x1b[2J").id
    for arguments, expected in [
        ("room join dev", "2, with you"),
        ("room create ops taskFlows=on --topic pager", "taskFlows=on"),
        ("room set dev allowBots=all echoSuppression=true topic=a=b", "allowBots=all echoSuppression=on"),
        ("room set dev allowBot=all", "Did you mean allowBots?"),
        ("room set dev allowBots=some", "'mentions', 'all' or 'off'"),
        ("room set dev taskFlows", "KEY=VALUE"),
        ("room topic dev", "a=b"),
        ("room topic dev builds", "builds"),
        ("room list", "pager"),
        ("room members dev", "bob@app"),
        ("send #dev @bobb", "names no member"),
        (f"react {post} 🎉", "🎉 script@app"),
        ("room history dev", "  > hello \\x1b[2J"),
        ("guard cap bob 0", "0 of 0"),
        ("send bob x", "held"),
        ("board", "GUARD"),
        ("guard cap bob", "bob@app"),
        ("guard release #dev", "0 held"),
        ("room leave dev", "without you"),
        ("room jion dev", "Did you mean join?"),
    ]:
        done = host.roger(*arguments.split())
        assert expected in done.stdout + done.stderr, done
    assert host.json("room", "join", "set")["room"] == "#set"


def test_the_history_and_chat_show_a_move_as_one_line_and_a_held_post_as_held(fleet, host, alice, bob):
    alice.room_create("dev", task_flows=True), bob.room_join("dev")
    person = host.client(person=True, workspace="app")
    person.room_join("dev")
    task = alice.send("#dev", "@bob build it", task=True)
    bob.reply(task.id, "built \x1b[2J\nand here is the log", move="result")
    person.guard_cap("bob", 0)
    bob.take()
    held = alice.send("#dev", "@bob one more thing")
    assert (held.state, [(c.code, c.to) for c in held.cautions]) == ("held", [("held", bob.at)])

    def shown(*command):
        done = subprocess.run(
            [ROGER, *command, "dev", "--person"], input=b"", env=host.environment(), capture_output=True
        )
        return done.stdout.decode().splitlines()

    for lines in (shown("room", "history"), shown("chat")):
        move, heading, *_ = lines[lines.index("  > @bob build it") + 1 :]
        assert move.endswith(f" Task {task.id[-8:]} (bob@app) is done: built \\x1b[2J")
        assert held.id[-8:] in heading and "held from bob@app" in heading
    person.guard_cap("bob")
    assert bob.take()[0]["id"] == held.id
    assert not any("held" in line for line in shown("room", "history"))


def test_a_reply_and_a_post_are_answered_with_names_and_json_keeps_addresses(host, alice, bob):
    alice.room_create("dev", allow_bots="off"), bob.room_join("dev"), host.roger("room", "join", "dev")
    task = alice.send("script", "build it", task=True).id
    post = alice.send("#dev", "who is there?").id

    def said(*words):
        done = host.roger(*words)
        assert alice.at.partition(":")[0] + ":" not in done.stdout + done.stderr
        return done.stdout + done.stderr

    assert "task accepted, with script@app" in said("reply", task, "--ack")
    assert "refused for alice@app: mention_gated" in said("reply", post, "me")
    assert "It was refused for bob@app" in said("send", "#dev", "@bob hello", "--wait", "0")
    alice.room_set("dev", allow_bots="mentions")
    assert "sent to alice@app" in said("reply", post, "me again")
    sent = host.json("send", "bob", "test it", "--task")
    assert (sent["task"]["owner"], sent["names"]) == (bob.at, {bob.at: "bob@app"})


def test_receive_keeps_guidance_off_standard_output(host, bob):
    bob.room_join("dev"), host.roger("room", "join", "dev")
    bob.sees(bob.send("#dev", "@script hello").id, "received")
    done = host.roger("receive")
    assert (len(done.stdout.splitlines()), "It addresses you" in done.stderr) == (1, True)


def test_only_an_agent_is_advised_whether_to_answer_a_post(host):
    person = host.client(person=True, workspace="app")
    host.roger("room", "join", "dev", "--session", "agent"), person.room_join("dev")
    post = person.send("#dev", "the build is green").id
    assert "From your user." in host.roger("room", "history", "dev", "--session", "agent").stdout
    for command in (["read", post], ["room", "history", "dev"]):
        assert host.roger(*command, "--person").stdout.splitlines()[1:] == ["  > the build is green"]


def test_chat_in_a_terminal(fleet, host, bob, tmp_path):
    bob.room_join("dev")
    bob.send("#dev", "from before")
    with Tmux() as tmux:
        pane = tmux.open([ROGER, "chat", "dev"], env=host.environment(TERM="xterm"), cwd=tmp_path)
        shows = pane.wait_for
        shows("> from before"), shows("#dev>")
        pane.paste("@b"), pane.press("Tab"), shows("@bob"), pane.paste(" half typed")
        live = bob.send("#dev", "live \x1b[2J")
        shows("> live \\x1b[2J")
        assert bob.sees(live.id, "delivered").evidence == "token"
        pane.press("Enter")
        [post] = bob.take()
        assert (post["body"], post["fromKind"], post["signal"]) == ("@bob half typed", "person", "user_request")

        fleet.stop_coordinator(), fleet.start_coordinator()
        bob.react(post["id"], "🎉")
        shows("bob@app reacted")
        pane.paste(f":reply {live.id[-8:]} and @nobody"), pane.press("Enter")
        shows("names no member")
        assert bob.take()[0]["re"] == live.id


def test_chat_takes_lines_from_a_pipe_and_ends_with_it(host, bob):
    bob.room_join("dev")
    done = subprocess.run(
        [ROGER, "chat", "dev"], input=b"one\n\n:members\ntwo\n", env=host.environment(), capture_output=True
    )
    assert (done.returncode, done.stderr, b"bob (live)" in done.stdout) == (0, b"", True)
    assert [m["body"] for m in bob.take(2)] == ["one", "two"]
