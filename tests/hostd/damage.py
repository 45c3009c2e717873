"""Takes a host's SQLite file away."""


def delete_sqlite(host):
    for path in host.state_dir.glob("host.sqlite*"):
        path.unlink()
