"""Fleets to look at."""

from roger_contract.models.link import Registration
from roger_coordinator.db.database import Origin
from roger_coordinator.sessions import registration
from roger_coordinator.trust import hosts
from tests.coordinator.mail import dead_letter


def held_exchange(one, other):
    """They answer each other until a guard holds a message, which is returned. It takes a low `pair_events`."""
    while (sent := one.send(other.at, "And then?")).state != "held":
        one, other = other, one
    return sent


def cleared(fleet, agent):
    """Returns the session that replaces this one's conversation."""
    return fleet.agent(host=agent.host.name, succeeds=agent.id)


def unconfirm(fleet, host):
    """Leave a host's credential as a restore does that cannot tell whether it was revoked."""
    fleet.sql(f"UPDATE credentials SET expires_at = {hosts.UNCONFIRMED} WHERE host = $1", host)


def crowd(fleet, size):
    """Sessions in twenty workspaces, which no daemon stands behind."""

    async def register(tx):
        tx.origin = Origin("a")
        for n in range(size):
            new = Registration(session=f"s{n}", workspace=f"project-{n % 20}", alias=f"worker-{n}", harness="pi")
            await registration.register(tx, new)

    fleet.transact(register)


def working_day(fleet):
    """A little of everything. Returns the person, and a task that has been delivered and taken up."""

    def agent(alias, workspace, host, harness, activity, rank=None):
        session = fleet.agent(alias, host, workspace=workspace, harness=harness)
        session.activity(activity)
        if rank:
            session.rank(rank)
        return session

    person = fleet.host("laptop", user="operator").client(person=True, workspace="web-app")
    person.whoami()
    planner = agent("planner", "web-app", "laptop", "claude", "working", 1)
    builder = agent("builder", "web-app", "build-1", "codex", "working", 2)
    reviewer = agent("reviewer", "web-app", "laptop", "pi", "waiting", 2)
    tester = agent("tester", "web-app", "build-1", "codex", "idle", 3)
    migrator = agent("migrator", "api", "build-2", "claude", "working", 2)
    profiler = agent("profiler", "api", "build-2", "pi", "working")
    writer = agent("writer", "docs", "laptop", "claude", "idle")
    agent("translator", "docs", "build-2", "pi", "idle")
    for member in (planner, builder, tester, migrator):
        member.room_join("release")
    planner.room_set("release", topic="Shipping 1.4")
    migrator.claim("staging-database", ttl=3600, note="adding the sessions index")
    writer.claim("path:guide/**", note="rewriting the sign-in chapter")
    for owner, subject in [
        (migrator, "Index sessions by expiry"),
        (profiler, "Find why /search is slow"),
        (reviewer, "Review the cookie changes"),
    ]:
        task = planner.send(owner.at, subject, task=True, deadline=7200)
        owner.take()
        owner.reply(task.id, "On it", move="ack")
    body = (
        "Two tabs can refresh one token at once, and the loser is signed out. Fix it for [[Release 1.4]], with a test."
    )
    task = planner.send("builder", body, subject="Fix the token refresh race", task=True, claims=["path:src/auth/**"])
    builder.take()
    builder.reply(task.id, "Reproduced; adding a lock", move="progress")
    planner.take(4)
    planner.send("#release", "@tester [[Release 1.4]] goes to staging once the refresh fix is in")
    tester.take()
    dead_letter(planner, writer, "Draft the release notes")
    for sender, text in ((builder, "The diff is on fix/refresh"), (tester, "Is the flaky sign-in test yours?")):
        sender.sees(sender.send("reviewer", text).id, "received")
    return person, task
