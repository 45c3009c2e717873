"""Applies the limits of each recipient's inbox to a new message, and accounts for whoever it misses."""

from dataclasses import dataclass, field

from roger_contract import addresses
from roger_contract.errors import RogerError
from roger_contract.models.sending import Caution, Refusal
from roger_coordinator.inboxes.locked import LockedInboxes
from roger_coordinator.inboxes.new_mail import NewDelivery
from roger_coordinator.mail.routing import RoutedSend


@dataclass
class Reach:
    """Whom a message reaches, and whom it misses."""

    deliveries: list[NewDelivery] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)  # addressees
    cautions: list[Caution] = field(default_factory=list)  # of those who would merely have seen it


def fit(
    inboxes: LockedInboxes, route: RoutedSend, wanted: list[NewDelivery], owner: str | None, *, exempt: bool
) -> Reach:
    """Pick the deliveries that fit. Raises if the whole message is to be refused, so that it can be sent again.

    That is so for a rate limit, which soon passes, and for the full inbox of anybody whom it names. Any other full
    inbox may stay so for days, and must not silence a room or a workspace.
    """
    reach, audience, address = Reach(), route.audience, inboxes.tx.address
    named = {owner, *(audience.addressed if audience else () if route.is_to_many else route.recipients)}
    for delivery in wanted:
        to = delivery.recipient
        error = None if exempt else inboxes.limit_error(route.item.session, to, delivery.priority)
        if error is None:
            reach.deliveries.append(delivery)
        elif error.code == "rate_limited" or to in named:
            raise error
        elif _is_bystander(delivery):
            reach.cautions.append(Caution(code="inbox_full", message="It has no room for a copy.", to=address(to)))
        else:
            reach.refused.append(Refusal(to=address(to), code=error.code, message=error.message))
    if audience:
        gated = filter(audience.is_gated, audience.addressed)
        why = f"allowBots is off in #{audience.room.name}. Send to it directly."
        reach.refused += [Refusal(to=address(name), code="mention_gated", message=why) for name in gated]
    elif not reach.deliveries and not reach.refused:
        raise RogerError("inbox_full", "Nobody else there has room for it. `roger board --all` shows what they hold.")
    elif not reach.deliveries and route.item.queued_for is not None:
        raise RogerError(reach.refused[0].code, reach.refused[0].message)
    return reach


def _is_bystander(delivery: NewDelivery) -> bool:
    """Whether a post does not address this member, or a broadcast goes to a script, which may only ever send."""
    return delivery.signal != "user_request" if delivery.signal else addresses.is_script(delivery.recipient)
