"""Reports the coordinator's version, and gauges of the fleet. They are read from Postgres, so all replicas agree."""

from importlib.metadata import version

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from roger_contract.models.link import Introduction
from roger_contract.versions import PROTOCOL
from roger_coordinator.attention import channels
from roger_coordinator.db.database import Database, Tx

# Each has its help, its label with the values that must never be missing, and a query for (label, value).
_GAUGES = {
    "deliveries": (
        "Deliveries that are unsettled, or dead letters.",
        ("state", "held", "accepted", "received", "dead"),
        """
        SELECT state, count(*) FROM delivery_states WHERE settled_at IS NULL GROUP BY 1
        UNION ALL SELECT 'dead', count(*) FROM deliveries WHERE state = 'dead'
        """,
    ),
    "oldest_undelivered_seconds": (
        "Age of the oldest unsettled delivery.",
        ("priority", "now", "normal", "quiet"),
        """
        SELECT d.priority, extract(epoch FROM clock() - min(m.sent_at))
        FROM deliveries d JOIN messages m ON m.id = d.message_id WHERE d.settled_at IS NULL GROUP BY 1
        """,
    ),
    "sessions": (
        "Sessions that have not ended.",
        ("presence", "working", "idle", "waiting", "live", "gone", "unreachable"),
        "SELECT presence, count(*) FROM session_states WHERE standing <> 'ended' GROUP BY 1",
    ),
    "hosts": (
        "Hosts, by whether they send heartbeats.",
        ("live", "true", "false"),
        "SELECT (live_until > clock())::text, count(*) FROM hosts WHERE NOT send_only GROUP BY 1",
    ),
    "tasks": (
        "Tasks that are not closed.",
        ("state", "waiting", "open", "accepted"),
        "SELECT state, count(*) FROM unfinished_tasks GROUP BY 1",
    ),
    "guards_holding": (
        "Guards that hold now.",
        ("guard", "pair", "loop", "wakes"),
        "SELECT guard, count(*) FROM guard_states WHERE holds GROUP BY 1",
    ),
    "guard_refusals": (
        "Posts refused, among agents that have had one refused within a day.",
        ("guard", "echo", "error"),
        "SELECT guard, sum((state ->> 'count')::integer) FROM guard_states WHERE guard IN ('echo', 'error') GROUP BY 1",
    ),
}


async def about(tx: Tx, _: object) -> Introduction:
    now = await tx.db.fetchval("SELECT clock()")
    return Introduction(
        version=version("roger-wilco"),
        protocol=PROTOCOL,
        namespace=tx.namespace,
        host=tx.origin.host,
        time=now,
        channels=await channels.states(tx),
    )


async def exposition(database: Database, streams: int) -> bytes:
    registry = CollectorRegistry()
    Gauge("roger_streams", "Hosts' streams that are open on this replica.", registry=registry).set(streams)
    async with database.connection() as db:
        for name, (text, (label, *values), query) in _GAUGES.items():
            gauge = Gauge(f"roger_{name}", text, [label], registry=registry)
            for value, amount in (dict.fromkeys(values, 0) | {row[0]: row[1] for row in await db.fetch(query)}).items():
                gauge.labels(value).set(amount)
    return generate_latest(registry) + generate_latest(database.metrics.registry)
