"""The pair guard: two agents that answer each other too fast must cool down."""

from dataclasses import dataclass, field, replace

from roger_contract.settings import Policy


@dataclass(frozen=True)
class Pair:
    events: list[float] = field(default_factory=list)
    last_sender: str | None = None  # of a direct message
    cooling_until: float | None = None


def after_message(pair: Pair, sender: str, now: float, policy: Policy, *, direct: bool) -> Pair:
    """Count a message. Of direct ones only a change of direction counts: one-way traffic is no loop."""
    if pair.cooling_until or (direct and pair.last_sender == sender):
        return pair
    is_event = not direct or pair.last_sender is not None
    pair = replace(pair, last_sender=sender) if direct else pair
    if not is_event:
        return pair
    events = [at for at in pair.events if at > now - policy.pair_window_seconds]
    if len(events) >= policy.pair_events:
        return replace(pair, events=[], cooling_until=now + policy.pair_cooldown_seconds)
    return replace(pair, events=[*events, now])


def after_closing(pair: Pair) -> Pair:
    """Take back the last event, once a task is answered: asking was no waste, and the next message is no answer."""
    return replace(pair, events=pair.events[:-1], last_sender=None)
