import pytest


@pytest.fixture
def backup(fleet, postgres):
    """Copies the database, and returns a function that puts the fleet on that copy, or on a copy of it."""
    made = []

    def copy_of(name):
        made.append(f"{name.partition('_copy')[0]}_copy{len(made)}")
        postgres.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")
        postgres.execute(f"CREATE DATABASE {made[-1]} TEMPLATE {name}")
        return made[-1]

    def take():
        fleet.stop_coordinator()
        saved = copy_of(fleet.database_url.split("/")[3].partition("?")[0])
        fleet.start_coordinator()

        def restore(meanwhile=lambda: None):
            fleet.stop_coordinator()
            meanwhile()
            fleet.database_url = postgres.url(copy_of(saved))
            fleet.start_coordinator()

        return restore

    yield take
    fleet.stop_coordinator()
    for name in made:
        postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")
