import statistics


def show_times(what: str, seconds: list[float]) -> None:
    median, p99 = statistics.median(seconds), statistics.quantiles(seconds, n=100, method="inclusive")[98]
    print(f"{what:<52}{median * 1000:7.1f} ms median {p99 * 1000:7.1f} ms p99  (n={len(seconds)})", flush=True)


def show_rate(what: str, count: int, seconds: float) -> None:
    print(f"{what:<52}{count / seconds:7.0f} messages a second  (n={count})", flush=True)
