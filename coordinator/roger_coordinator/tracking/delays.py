"""Explains why a delivery has not been delivered yet."""

from roger_contract import durations
from roger_coordinator.db.database import Row

_PRESENCE = {
    "gone": "its recipient is not running, and gets it on resuming",
    "waiting": "its recipient is waiting for a person, as at a permission prompt",
}


def explain(row: Row) -> str | None:
    """Explain one delivery. `row` is that, joined to its recipient's session."""
    state, presence = row["state"], row["presence"]
    if state == "held":
        return f"a guard holds it. {row['reason']}"
    if state not in ("accepted", "received"):
        return None
    if row["kind"] == "guest":
        return "its recipient is a guest on Nostr, and the relay has not taken it yet"
    if not row["host_live"]:
        silence = durations.rough(row["silence"] or 0)
        return f"the host {row['host']} has been silent for {silence}. Run `roger doctor` there"
    if state == "accepted":
        return f"the host {row['host']} has not taken it yet. If that lasts, run `roger doctor` there"
    if row["kind"] != "agent":
        return f"its recipient is a {row['kind']}, and has not read it yet"
    if presence in _PRESENCE:
        return _PRESENCE[presence]
    if row["priority"] == "quiet":
        return "it is quiet, so it waits for its recipient's next turn"
    if presence == "working":
        return f"its recipient is working, and gets it after this {'tool' if row['priority'] == 'now' else 'turn'}"
    if row["standard"] == "token":
        return "its recipient has not acknowledged it. Unless a hook or a doorbell wakes it, it has to fetch"
    return "it is not in its recipient's transcript yet. `roger nudge` rings again"
