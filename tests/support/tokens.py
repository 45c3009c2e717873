"""Makes a token without the `roger token` command."""

from roger_contract import trust
from roger_coordinator.trust import hosts
from roger_ops import enrolment


def token_for_ci(fleet):
    async def grant(tx):
        token = await enrolment.code(tx, fleet.settings, trust.TOKEN, "ci", fleet.url)
        await hosts.grant(tx, "ci", token, token=True)
        return token

    return fleet.transact(grant)
