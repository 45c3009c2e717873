"""Lists the guards that hold something now, or have stepped in during the last hour."""

from roger_contract.models.sessions import Guard
from roger_coordinator.db.database import Tx
from roger_coordinator.guards.states import Key

# For a row `g` of guard_states: the deliveries that it holds, and the names of its sessions. $1 starts an address.
HELD = """
    FROM deliveries d JOIN messages m ON m.id = d.message_id
    WHERE g.holds AND d.state = 'held' AND d.recipient IN (a, b) AND (b = '' OR m.sender IN (a, b))
      AND (guard <> 'loop' OR coalesce(m.room, '') = g.room)
"""
NAMES = """
    ARRAY(SELECT coalesce((SELECT alias || '@' || workspace FROM sessions WHERE id = name), $1 || name)
          FROM unnest(ARRAY[a, b]) AS name WHERE name <> '')
"""
_ACTIVE = f"""
    SELECT a, b, guard, room, due_at, (state ->> 'count')::integer AS refused,
           {NAMES} AS sessions, (SELECT count(*) {HELD}) AS held
    FROM (
        SELECT * FROM guard_states WHERE holds
        UNION ALL
        SELECT * FROM guard_states WHERE guard IN ('echo', 'error', 'commitment')
        AND touched_at > clock() - interval '1 hour' AND coalesce(state ->> 'count', state ->> 'reminder') IS NOT NULL
    ) g ORDER BY holds DESC, touched_at
"""


async def active(tx: Tx) -> list[tuple[Key, Guard]]:
    return [
        (
            Key(*row[:4]),
            Guard(
                **{column: row[column] for column in ("guard", "sessions", "held", "refused")},
                room=f"#{row['room']}" if row["room"] else None,
                until=row["due_at"],
            ),
        )
        for row in await tx.db.fetch(_ACTIVE, tx.address(""))
    ]


def release_command(sessions: list[str], room: str | None) -> str:
    """Return the command that lifts the guards on these sessions, and spares their holds with anybody else."""
    command = f"roger guard release {' --other '.join(sessions)}"
    return f"{command} --room {room.removeprefix('#')}" if room else command
