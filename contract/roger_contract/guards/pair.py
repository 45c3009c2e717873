"""The pair guard: two agents that answer each other too fast must cool down."""

from dataclasses import dataclass, field, replace

from roger_contract.settings import Policy


@dataclass(frozen=True)
class Pair:
    events: list[float] = field(default_factory=list)  # the times of the messages that were counted
    last_sender: str | None = None  # of a direct message
    cooling_until: float | None = None


def after_message(pair: Pair, sender: str, now: float, policy: Policy, *, direct: bool) -> Pair:
    """Count a message. Of direct ones only a change of direction counts: one-way traffic is no loop."""
    if pair.cooling_until or (direct and pair.last_sender == sender):
        return pair
    if direct:
        is_first, pair = pair.last_sender is None, replace(pair, last_sender=sender)
        if is_first:
            return pair
    events = [at for at in pair.events if at > now - policy.pair_window_seconds]
    if len(events) >= policy.pair_events:
        return replace(pair, events=[], cooling_until=now + policy.pair_cooldown_seconds)
    return replace(pair, events=[*events, now])


def after_closing(pair: Pair) -> Pair:
    """Uncount a task once it is answered, since it was useful work. The next message starts a new exchange."""
    return replace(pair, events=pair.events[:-1], last_sender=None)
