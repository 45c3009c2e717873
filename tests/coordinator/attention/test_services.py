"""Notifications that the coordinator sends through the real Apprise, to a server of the test's own."""

import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from roger_contract import ids
from roger_contract.limits import DAY
from roger_contract.notification_text import Text, _inert
from roger_coordinator.attention import services
from roger_ops import configs
from tests.rig.waiting import until
from tests.support.failures import refused

SECRET = "swordfish"


class ServiceStub(ThreadingHTTPServer):
    """Takes any POST, as ntfy, Slack and Telegram would."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.posts, self.status, self.attempts, self.may_answer = [], 200, 0, threading.Event()
        self.may_answer.set()
        self.base = f"http://127.0.0.1:{self.server_port}"
        self.url = f"ntfy://127.0.0.1:{self.server_port}/{SECRET}"

    def got(self, count):
        until(lambda: len(self.posts) >= count, f"{count} notifications")
        return self.posts


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        post, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.status
        self.server.attempts += 1
        if status == 200:
            self.server.posts.append(post)
        self.server.may_answer.wait()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"ok" if status == 200 else json.dumps({"error": f"no topic {SECRET}"}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def stub(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ServiceStub() as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.may_answer.set()
        running.shutdown()


@pytest.mark.extended
@pytest.mark.representative
def test_each_is_sent_once_without_its_body_by_two_replicas_and_across_a_restart(fleet, stub, bob):
    fleet.restart_coordinator(notify_urls={"": [stub.url]})
    with fleet.replica():
        task = bob.send("@me", "The password is hunter2", task=True).id
        [post] = stub.got(1)
        assert (post["topic"], post["title"]) == (SECRET, "bob@app waits for your answer")
        assert f"roger reply {ids.short(task)} --result" in post["message"]

        stub.may_answer.clear()
        bob.send("@me", "hunter2, the first of a burst")
        stub.got(2)
        for _ in range(9):
            bob.send("@me", "hunter2", subject="hunter2")
        stub.may_answer.set()
        assert stub.got(3)[2]["title"] == "9 things need you"
    fleet.restart_coordinator()
    fleet.advance(2 * DAY)
    bob.activity("waiting")
    assert [post["title"] for post in stub.got(4)[3:]] == ["bob@app waits at a permission prompt"]
    assert "hunter2" not in str(stub.posts)


@pytest.mark.extended
def test_a_failure_is_retried_and_shown_in_doctor_without_the_url(fleet, stub, bob, caplog):
    caplog.set_level(logging.WARNING)
    fleet.restart_coordinator(notify_urls={"me": [stub.url], "ada": [f"{stub.url}-ada"]}, notify_bodies=True)
    stub.status = 403
    bob.send("@me", "Ship it?\n@everyone", subject="Release")
    until(lambda: stub.attempts > 2, "retries")
    doctor = bob.host.roger("doctor", PATH="")
    assert (doctor.returncode, "through ntfy failed" in doctor.stdout, "HTTP 403" in doctor.stdout) == (1, True, True)
    assert "cannot notify through ntfy" in caplog.text
    assert SECRET not in f"{doctor.stdout} {caplog.text} {fleet.settings} {fleet.sql('SELECT * FROM channels')}"

    stub.status = 200
    [post] = stub.got(1)
    assert post["message"].startswith("“Release: Ship it? \uff20everyone”\nroger read")
    until(lambda: bob.host.roger("doctor", PATH="").returncode == 0, "doctor to pass")
    fleet.restart_coordinator(notify_urls=None)
    assert not fleet.sql("SELECT FROM channels")


@pytest.mark.extended
def test_slack_and_telegram_are_sent_no_markup(stub, monkeypatch):
    from apprise.plugins import slack, telegram

    monkeypatch.setattr(slack.NotifySlack, "webhook_url", stub.base)
    monkeypatch.setattr(telegram.NotifyTelegram, "notify_url", f"{stub.base}/bot")
    for service in services.load({"": ["slack://T1/B2/c3", "tgram://123456789:abcdefg/42?detect=no"]}):
        assert service.send(Text("bob@app wrote", _inert("<!channel> <a href='x'>y</a> & z"))) is None
    to_slack, to_telegram = stub.posts
    assert (to_slack["mrkdwn"], "<" in json.dumps(to_slack)) == (False, False)
    assert ("<a" in to_telegram["text"], "&amp;" in to_telegram["text"]) == (False, True)


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("bob@app in src/a_b.py", "bob@app in src/a_b.py"),
        ("x@everyone @ada", "x\uff20everyone \uff20ada"),
        ("[a](http://b) _c_ `d`", "[a] (http://b) \uff3fc\uff3f 'd'"),
    ],
)
def test_markup_and_mentions_become_plain(written, sent):
    assert _inert(written) == sent


@pytest.mark.parametrize("urls", [f"ntfy://a/{SECRET}", [f" ntfy://a/{SECRET}\n", ""], {"": f"ntfy://a/{SECRET}"}])
def test_one_url_may_be_written_in_several_ways(tmp_path, urls):
    configs.write(path := str(tmp_path / "c.json"), {"notifyUrls": urls})
    assert configs.coordinator(path).notify_urls == {"": [f"ntfy://a/{SECRET}"]}


@pytest.mark.extended
@pytest.mark.parametrize("urls", [SECRET, f"nothing://{SECRET}", {f"ntfy://{SECRET}": 1}, [[SECRET]], 7])
def test_a_bad_url_is_refused_and_not_repeated(tmp_path, urls, capsys):
    configs.write(path := str(tmp_path / "c.json"), {"notifyUrls": urls})
    with refused("bad_config", "notifyUrls") as caught:
        services.load(configs.coordinator(path).notify_urls)
    assert SECRET not in f"{caught.value} {capsys.readouterr()}"


def test_a_url_in_a_hosts_config_is_sent_to_the_right_one(tmp_path):
    configs.write(path := str(tmp_path / "host.json"), {"hostId": "a", "notifyUrls": f"ntfy://a/{SECRET}"})
    with refused("bad_config", "move notifyUrls to the config of the coordinator"):
        configs.host(path)
