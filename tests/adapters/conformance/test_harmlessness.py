"""However a harness is started, and whatever the daemon is doing, it answers and exits as it does without us."""

import signal
import subprocess

import pytest

from tests.adapters.conformance.launches import ANSWER
from tests.rig.processes import started_with
from tests.rig.waiting import until
from tests.support.fleet import ROGER


@pytest.fixture
def daemon(fleet):
    """Host a's daemon as a process, which can be stopped and killed."""
    host = fleet.host("a")
    host.stop()
    with subprocess.Popen([ROGER, "hostd", host.config], stderr=subprocess.DEVNULL) as process:
        until(lambda: host.roger("whoami", "--as", "probe").returncode == 0, "the daemon")
        yield process
        process.kill()


@pytest.mark.timeout(400)
def test_it_answers_and_exits_as_it_does_without_us(kind, launch, fleet, daemon, tmp_path, checkout):
    driver = kind(tmp_path / "user", fleet.host("a"), cwd=checkout("a"))
    driver.model.script = lambda request: ANSWER

    def run():
        session = driver.run_once("an earlier prompt") if launch.resumes else None
        asked = len(driver.model.requests)
        return launch.run(driver, session) | {"requests": len(driver.model.requests) - asked}

    def left_running():
        processes = started_with(HOME=str(driver.harness.home))
        return [process for process in processes if ROGER in (process.info["cmdline"] or [])]

    try:
        without_us = run()
        assert (ANSWER in str(without_us["output"]), without_us["status"] == 0) == (launch.answers, launch.answers)
        driver.install()
        with_us = {"up": run()}
        assert bool(fleet.sql("SELECT id FROM sessions WHERE harness = $1", kind.name)) == launch.joins
        daemon.send_signal(signal.SIGSTOP)
        with_us["hung"] = run()
        daemon.kill()
        with_us["down"] = run()
        for state, outcome in with_us.items():
            assert outcome == without_us, f"with the daemon {state}: {outcome}, and without us: {without_us}"
        driver.until(lambda: not left_running(), "our processes to exit")
    finally:
        driver.close()
