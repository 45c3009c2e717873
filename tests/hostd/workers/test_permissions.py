"""Who may spawn, peek and stop what, on their own host and on another."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig.waiting import until
from tests.support.workers import refusal, set_profiles

pytestmark = pytest.mark.extended


def tool(agent, **arguments):
    return json.loads(agent.tool("roger_worker", arguments).text)


@pytest.mark.representative
def test_nobody_but_the_hosts_own_person_may_start_a_bare_harness_or_give_arguments(site):
    a, b = site.host("a"), site.host("b")
    askers = [a.agent("local"), a.client(script="cron"), b.agent("remote"), site.person("b")]
    for asker in askers:
        assert "It has none" in refusal(asker.spawn, "pi", alias="w", host="a").message
    site.host("a", builder={})
    for asker in askers:
        assert "Its profiles are builder" in refusal(asker.spawn, "pi", alias="w", host="a").message
        assert refusal(asker.spawn, "builder", alias="w", host="a", arguments=["x"]).code == "forbidden"
    person = site.person("a").address().session
    for extra in ({"profile": "pi"}, {"arguments": ["x"]}, {"environment": ["A=1"]}):  # over HTTP, nobody sits there
        assert a.http(person).post("spawn", json={"profile": "builder", "alias": "w"} | extra).status_code == 403
    assert (a.parts.workers.all(), site.fleet.sql("SELECT FROM worker_requests")) == ([], [])


@pytest.mark.representative
def test_an_agent_leads_a_profiles_workers_on_another_host_through_its_tool(site):
    lead, server = site.fleet.agent("lead"), site.host("b", builder={"args": ["--fast"], "max": 1})
    asked = {"profile": "builder", "alias": "x..lock", "worktree": True, "task": "$(touch pwned)", "host": "b"}
    [worker] = tool(lead, **asked, queue="q")["workers"]
    assert (worker["state"], worker["host"]) == ("ready", "b")
    assert site.started("x..lock")["argv"] == ["--fast"]
    assert "pwned" not in json.dumps(site.started("x..lock"))
    assert (lead.read(worker["task"]).body, lead.read(worker["task"]).from_address) == ("$(touch pwned)", "lead@app")
    assert "allows 1 at once" in tool(lead, **asked | {"alias": "more"})["error"]["message"]

    assert tool(lead, action="peek", alias="x..lock")["screen"] == "A stand-in, in colour"
    assert site.fleet.sql("SELECT FROM worker_requests WHERE answer IS NOT NULL") == []
    assert tool(lead, action="stop", alias="x..lock")["state"] == "stopped"
    assert server.parts.workers.all() == []


def test_a_profiles_worker_gets_nothing_from_the_askers_environment_nor_the_daemons_secrets(site, monkeypatch):
    site.host("a", builder={})
    monkeypatch.setenv("ROGER_WILCO_TOKEN", "a-secret")
    site.fleet.agent("lead").spawn("builder", alias="w", environment=["LD_PRELOAD=/evil.so"])
    assert site.started("w")["env"].keys() & {"LD_PRELOAD", "ROGER_WILCO_TOKEN"} == set()


def test_only_a_profiles_workers_can_be_reached_by_others(site):
    host, person = site.host("a", builder={}), site.person()
    person.spawn("pi", alias="private")
    person.spawn("builder", alias="shared")
    for asker in (host.agent("local"), site.fleet.agent("remote", host="b")):
        assert {refusal(act, "private").code for act in (asker.peek, asker.stop)} == {"forbidden"}
        assert {refusal(act, "local").code for act in (asker.peek, asker.stop)} == {"not_found"}
        assert asker.peek("shared").state == "ready"
    set_profiles(host)
    assert refusal(asker.stop, "shared").code == "forbidden"
    assert [person.stop(alias).state for alias in ("private", "shared")] == ["stopped"] * 2


def test_a_stuck_worker_on_another_host_is_reached_by_naming_that(site):
    lead, _ = site.fleet.agent("lead"), site.host("b", builder={"args": ["ask"]})
    assert lead.spawn("builder", alias="w", host="b").workers[0].state == "stuck"
    assert "name its host" in refusal(lead.peek, "w").message
    assert "Trust project folder?" in lead.peek("w", host="b").screen
    assert lead.stop("w", host="b").state == "stopped"


def test_a_host_that_is_away_is_named_at_once_and_starts_nothing_when_it_is_back(site):
    lead, server = site.fleet.agent("lead"), site.host("b", builder={})
    lead.spawn("builder", alias="first", host="b")
    server.stop()
    until(lambda: site.fleet.sql("SELECT FROM hosts WHERE reachable_until_up <= uptime()"), "the host to be away")
    assert "The host b is away" in refusal(lead.spawn, "builder", alias="w", host="b").message
    assert "The host b is away" in refusal(lead.stop, "first").message

    site.fleet.sql("UPDATE hosts SET reachable_until_up = uptime() + 90")  # as when its network has just failed
    assert "nothing was done" in refusal(lead.spawn, "builder", alias="w", host="b", timeout=3).message
    with ThreadPoolExecutor() as pool:
        peeking = pool.submit(lead.peek, "first")
        until(lambda: site.fleet.sql("SELECT FROM worker_requests"), "the request to wait")
        server.start()
        assert peeking.result().state == "ready"
    assert [worker.alias for worker in server.parts.workers.all()] == ["first"]


def test_a_worker_cannot_spawn_as_the_person(site):
    [worker] = site.person().spawn("pi", alias="w").workers
    under_it = {"PI_SESSION_ID": worker.address.partition(":")[2]}
    for command in (["spawn", "pi", "--alias", "more"], ["stop", "w"]):
        assert "cannot act as the person" in site.roger(*command, **under_it).stderr
        assert "(forbidden)" in site.host().roger(*command, cwd=site.checkout, **under_it).stderr
    assert [worker.alias for worker in site.host().parts.workers.all()] == ["w"]
