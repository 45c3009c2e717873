"""Adds names to the answers to sends, for the addresses in them that a person gets to read."""

from roger_contract import addresses
from roger_contract.models.sending import Sent
from roger_coordinator.db.database import Tx

_NAMES = "SELECT who, name_at(who, clock()) FROM unnest($1::text[]) AS who"


async def add(tx: Tx, sends: list[Sent]) -> None:
    """Fill in `names`, with one query for a batch, and with none for plain mail."""
    listed = [(sent, found) for sent in sends if (found := _addresses(sent))]
    if not listed:
        return
    sessions = {addresses.session_of(address) for _, found in listed for address in found}
    names = {tx.address(session): name for session, name in await tx.db.fetch(_NAMES, sessions) if name}
    for sent, found in listed:
        sent.names = {address: names[address] for address in found if address in names} or None


def _addresses(sent: Sent) -> list[str]:
    missed, warned_of = (refusal.to for refusal in sent.refused or ()), (caution.to for caution in sent.cautions or ())
    return list(filter(None, [*(sent.sent or ()), *missed, *warned_of, sent.task.owner if sent.task else None]))
