"""The other side of each test: a plain session on another host."""

from tests.support.fleet import Agent


class Peer(Agent):
    """It waits through the driver, so that a failure shows the harness's screen."""

    def row(self, address):
        return next((session for session in self.board(all=True).sessions if session.address == address), None)

    def finds(self, driver, presence=None, *, address=None):
        def find():
            row = self.row(address or driver.address)
            return row if row and (row.presence == presence if presence else row.live) else None

        return driver.until(find, f"the board to show {driver.name} as {presence or 'live'}")

    def tell(self, driver, *bodies, **options):
        """Send these, and wait until the driver's host has them."""
        sent = [self.send(driver.address, body, **options).id for body in bodies]
        self._awaits(driver, sent, ("received", "delivered"))
        return sent

    def assign(self, driver, body, **options):
        """The same for a task that is to stay open. Its owner is spared the reminder, which would add a turn."""
        task = self.send(driver.address, body, task=True, **options).id
        self.host.fleet.sql("UPDATE tasks SET silence_told = true WHERE id = $1", task)
        self._awaits(driver, [task], ("received", "delivered"))
        return task

    def sees_delivered(self, driver, *sent):
        self._awaits(driver, sent, ("delivered",))
        assert {self.status(each).evidence for each in sent} == {driver.evidence}

    def _awaits(self, driver, sent, states):
        driver.until(lambda: all(self.status(each).state in states for each in sent), f"mail to be {states[0]}")
