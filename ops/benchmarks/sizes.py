"""How much each part does. Only `full` gives figures worth publishing."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    rounds: int
    slow_rounds: int  # where one takes half a minute
    calls: int  # timed in each round, after a fifth as many to warm up
    flood_seconds: float
    hosts: int
    sessions_a_host: int
    retained: int
    backlog: int  # and ten times as many
    transcript_megabytes: int
    rest_seconds: float
    starts: int  # of each command, in each round
    attachment_mebibytes: int = 64
    jobs: int = 10_000  # and a tenth as many
    workers: int = 50
    claims: int = 5000  # and a fiftieth as many
    finished_sessions: int = 3000


SIZES = {
    # At rest, a whole number of the daemon's 30 s rounds, so that none is left out.
    "full": Size(5, 3, 300, 3, 200, 50, 1_000_000, 2000, 200, 30, 8),
    "quick": Size(2, 1, 150, 1.5, 40, 50, 50_000, 1000, 50, 30, 4, jobs=2000),
    "tiny": Size(1, 1, 5, 0.01, 3, 4, 100, 5, 1, 0.2, 1, 2, jobs=30, workers=2, claims=50, finished_sessions=5),
}
