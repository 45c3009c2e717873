"""The states of a delivery in this host's inbox, and every move between them. No I/O.

- A delivery arrives as `pending`. Only then is it offered to its session.
- Evidence wins over everything else, because what a model has been shown cannot be taken back.
- `delivered` and `dead` are decided here, and reported. `withdrawn` is the coordinator's decision.
- A repeat changes nothing, unless the session has come back, or the delivery has a new number and no transcript
  has proven it.
"""

from enum import StrEnum
from typing import NamedTuple

from roger_contract import states


class State(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    DEAD = "dead"
    WITHDRAWN = "withdrawn"


class Move(NamedTuple):
    sources: tuple[State, ...]
    target: State


# fmt: off
DELIVER  = Move((State.PENDING, State.DEAD, State.WITHDRAWN),   State.DELIVERED)  # a transcript or a token proves it
GIVE_UP  = Move((State.PENDING,),                               State.DEAD)       # leased for a day, and never acked
WITHDRAW = Move((State.PENDING,),                               State.WITHDRAWN)  # recalled, or its session moved away
REVIVE   = Move((State.DELIVERED, State.DEAD, State.WITHDRAWN), State.PENDING)    # it came again: see `is_revived`
# fmt: on

REPORTED = (State.DELIVERED, State.DEAD)

# What each is called when the coordinator cannot be asked.
PUBLIC: dict[State, states.State] = {
    State.PENDING: "received",
    State.DELIVERED: "delivered",
    State.DEAD: "dead",
    State.WITHDRAWN: "cancelled",
}


def is_revived(state: State, evidence: states.Evidence | None, *, renumbered: bool) -> bool:
    """Decide whether a delivery that comes again is pending again.

    A new number means that a dead letter was retried, or that a token was not evidence enough.
    """
    return state == State.WITHDRAWN or (renumbered and (state == State.DEAD or evidence == "token"))
