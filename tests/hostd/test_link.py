from roger_contract import limits
from roger_hostd.link import client as link
from tests.rig.waiting import until
from tests.support.proxy import Proxy


def test_after_a_sleep_with_the_stream_open_it_reconnects_and_catches_up(fleet, alice, monkeypatch):
    monkeypatch.setattr(limits, "PING_SECONDS", 0.3)
    monkeypatch.setattr(link, "_ANSWER_SECONDS", 2)
    proxy = Proxy(fleet)
    laptop = fleet.host("laptop", coordinatorUrl=proxy.url).agent("laptop")
    proxy.go_silent()
    sent = [alice.send("laptop", str(n)).id for n in range(3)]
    until(lambda: laptop.verify().count == 3, "it to catch up")
    assert [offer.id for offer in laptop.receive().offers] == sent
    alice.sees(sent[-1], "received")


def test_a_proxy_that_buffers_the_stream_is_named_by_the_daemon_and_the_doctor(fleet, monkeypatch, caplog):
    monkeypatch.setattr(link, "FIRST_EVENT_SECONDS", 0.5)
    proxy = Proxy(fleet)
    proxy.buffers = True
    host = fleet.host("behind", coordinatorUrl=proxy.url)
    until(lambda: "a proxy buffers the event stream" in caplog.text, "the daemon's warning")
    [failure] = [check for check in host.json("doctor", PATH="")["checks"] if check["outcome"] == "failed"]
    assert ("a proxy buffers the event stream" in failure["found"], "proxy_buffering" in failure["fix"]) == (True, True)
    proxy.buffers = False
    until(lambda: host.parts.link.online, "it to recover")
