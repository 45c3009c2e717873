from roger_coordinator.queues import dispatch
from tests.rig.waiting import until


class Team:
    """A lead on the host a, and members of +work."""

    def __init__(self, fleet):
        self.fleet, self.lead = fleet, fleet.agent("lead")

    def worker(self, alias, host="b", queue="work", activity="idle", **hello):
        agent = self.fleet.agent(alias, host=host, activity=activity, **hello)
        agent.host.beat()
        agent.queue_join(queue)
        return agent

    def job(self, body="x", to="+work", **options):
        return self.lead.send(to, body, **options).id

    def settle(self):
        """Return once dispatch has done all that it will."""
        self.fleet.transact(dispatch.run), self.fleet.transact(dispatch.run)

    def task(self, job):
        self.settle()
        return self.lead.status(job).task

    def why(self, job):
        self.settle()
        return self.lead.status(job).why

    def reaches(self, job, owner):
        """Wait until a job is this agent's. Only commits may bring that about."""
        status = lambda: self.lead.status(job)  # noqa: E731
        until(lambda: (status().task.state, status().task.owner) == ("open", owner.at), "its owner", report=status)

    def holders(self):
        return {claim.key: claim.owner_alias.partition("@")[0] for claim in self.lead.board().claims}
