"""Serves the daemon's metrics on loopback, if `metricsListen` is set."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.models.link import Incoming
from roger_contract.settings import split_listen
from roger_hostd.api.health import health
from roger_hostd.host import Host

_TIMEOUT_SECONDS = 5


class _Gauges(Collector):
    def __init__(self, host: Host) -> None:
        self._host, self._loop = host, asyncio.get_running_loop()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = asyncio.run_coroutine_threadsafe(health(self._host), self._loop).result(_TIMEOUT_SECONDS)
        oldest = max((backlog.oldest or 0 for backlog in now.backlogs), default=0)
        for name, text, value in (
            ("stream_up", "Whether the stream is open and has caught up.", now.online),
            ("sessions", "Sessions that this host knows.", now.sessions),
            ("runtimes", "Sessions that mail is pushed to.", now.runtimes),
            ("queued", "Sends in the outbox.", now.queued),
            ("oldest_queued_seconds", "Age of the oldest of them.", now.oldest_queued or 0),
            ("received", "Deliveries that wait for evidence.", sum(backlog.pending for backlog in now.backlogs)),
            ("oldest_undelivered_seconds", "Age of the oldest of them that is not quiet.", oldest),
        ):
            yield GaugeMetricFamily(f"roger_host_{name}", text, value=float(value))


@asynccontextmanager
async def served(host: Host, listen: str) -> AsyncIterator[None]:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Gauges(host))
    connects = Counter("roger_host_stream_connects", "Streams opened.", registry=registry)
    arrival = Histogram(
        "roger_host_arrival_seconds", "From sent to committed here.", buckets=limits.LATENCY_BUCKETS, registry=registry
    )

    def observe(deliveries: list[Incoming]) -> None:
        for delivery in deliveries:
            arrival.observe(max(host.clock() - delivery.sent_at, 0))

    host.intake.on_connect.append(connects.inc)
    host.intake.on_mail.append(observe)
    address, port = split_listen(listen)
    try:
        server, _ = start_http_server(port, address, registry)
    except OSError as error:
        raise RogerError("bad_config", f"Cannot serve metrics on {listen}: {error.strerror}.") from None
    try:
        yield
    finally:
        await asyncio.to_thread(server.shutdown)
        server.server_close()
