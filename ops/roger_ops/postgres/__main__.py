"""Run one of Postgres's clients against the private cluster, whether or not a coordinator runs."""

import os
import signal
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

from roger_contract.errors import RogerError
from roger_ops.postgres.cluster import attached

_USAGE = "usage: python -m roger_ops.postgres STATE_DIR PROGRAM [ARGUMENT...]"


def run_client(state_dir: str, command: list[str]) -> int:
    """Run `command` with the PG* variables that lead to the cluster, and return its status."""
    with attached(state_dir) as cluster:
        url = urlsplit(cluster.url)
        env = {name: value for name, value in os.environ.items() if name not in ("PGHOSTADDR", "PGSERVICE")}
        env |= {f"PG{name.upper().replace('_', '')}": value for name, [value] in parse_qs(url.query).items()}
        env |= {"PGUSER": url.username or "", "PGDATABASE": url.path.lstrip("/")}
        previous = signal.signal(signal.SIGINT, lambda *_: None)  # In psql, Ctrl-C only cancels a query.
        try:
            return subprocess.call(command, env=env)
        except OSError as error:
            remedy = "Install Postgres's clients, or give the program's full path."
            raise RogerError("bad_config", f"Cannot run {command[0]}: {error.strerror}. {remedy}") from error
        finally:
            signal.signal(signal.SIGINT, previous)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(_USAGE)
    try:
        sys.exit(run_client(sys.argv[1], sys.argv[2:]))
    except RogerError as failure:
        sys.exit(failure.message)
    except KeyboardInterrupt:
        sys.exit(130)
