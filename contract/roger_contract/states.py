"""The state machines of a delivery and of a task."""

from typing import Literal, get_args

State = Literal["queued", "held", "accepted", "received", "refused", "cancelled", "expired", "dead", "delivered"]
Evidence = Literal["transcript", "token"]
Priority = Literal["now", "normal", "quiet"]
Signal = Literal["user_request", "room_event", "addresses_other"]

# Where a delivery may go from each state. Three rows need a reason:
# - `received` goes back to `accepted` when its session moves to another host;
# - settling races with the recipient's harness, so late evidence still makes a delivery `delivered`;
# - `retry` gives a dead letter a new number, and so does its recipient's return an answer that had expired.
DELIVERY: dict[State, set[State]] = {
    "queued": {"held", "accepted", "refused"},
    "held": {"accepted", "cancelled", "expired"},
    "accepted": {"received", "delivered", "refused", "cancelled", "expired", "dead"},
    "received": {"accepted", "delivered", "refused", "cancelled", "expired", "dead"},
    "refused": {"delivered"},
    "cancelled": {"delivered"},
    "expired": {"delivered", "accepted"},
    "dead": {"delivered", "accepted"},
    "delivered": set(),
}
FAILED: set[State] = {"refused", "cancelled", "expired", "dead"}
SETTLED: set[State] = {"delivered", *FAILED}
CANCELLED_BY_SENDER = "its sender cancelled it"  # the reason, if it gave none


def sources(state: State) -> list[State]:
    return [before for before, after in DELIVERY.items() if state in after]


def least_advanced(states: list[State]) -> State:
    """Return a message's state, from its deliveries'. A post that was for no inbox has none, and stays accepted."""
    return min(states, key=get_args(State).index, default="accepted")


TaskState = Literal["waiting", "open", "accepted", "done", "declined", "failed", "cancelled"]
Move = Literal["ack", "progress", "result", "nack", "fail", "cancel"]

# Only the sender or a person cancels, and only the owner makes the other moves. Ack is not done: a task needs its
# owner until one of `ANSWERS`. A move that is missing here is illegal. `jobs` has the ways into and out of `waiting`.
TASK: dict[tuple[TaskState, Move], TaskState] = {
    ("waiting", "cancel"): "cancelled",
    ("open", "ack"): "accepted",
    ("open", "progress"): "accepted",
    ("open", "result"): "done",
    ("open", "nack"): "declined",
    ("open", "fail"): "failed",
    ("open", "cancel"): "cancelled",
    ("accepted", "progress"): "accepted",
    ("accepted", "result"): "done",
    ("accepted", "nack"): "declined",
    ("accepted", "fail"): "failed",
    ("accepted", "cancel"): "cancelled",
}
# The move that led to a state may be made again, and changes nothing.
REPEATS: set[tuple[TaskState, Move]] = {
    ("accepted", "ack"),
    ("done", "result"),
    ("declined", "nack"),
    ("failed", "fail"),
    ("cancelled", "cancel"),
}
OPEN: set[TaskState] = {"open", "accepted"}  # it is with its owner
UNFINISHED: set[TaskState] = {"waiting", *OPEN}
ANSWERS: set[Move] = {"result", "nack", "fail"}  # the moves by which an owner ends a task
TASK_TYPES = {"request", "delegate", "blocker"}  # these need an answer unless the sender says otherwise
