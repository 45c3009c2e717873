"""Counts what this replica has done since it started, for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from roger_contract import limits


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Histogram(
            "roger_request_seconds",
            "Time to answer a request that does not block.",
            ["operation"],
            buckets=limits.LATENCY_BUCKETS,
            registry=registry,
        )
        self.settled = Counter("roger_settled", "Deliveries settled.", ["state"], registry=registry)
        self.delivery = Histogram(
            "roger_delivery_seconds", "From sent to delivered.", buckets=limits.LATENCY_BUCKETS, registry=registry
        )

    def answered(self, operation: str, seconds: float) -> None:
        self._requests.labels(operation).observe(seconds)

    def observe(self, settled: list[tuple[str, float]]) -> None:
        for state, age in settled:
            self.settled.labels(state).inc()
            if state == "delivered":
                self.delivery.observe(age)
