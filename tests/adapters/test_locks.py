"""Overlapping runs of real scripts are never both inside."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.rig.waiting import TIMEOUT, until
from tests.support.fleet import ROGER

EPHEMERAL = 'roger claim deploy --session "deploy-$$" --ephemeral'
STAY = "echo in; read line"


@pytest.fixture
def start(fleet, tmp_path):
    """Start a script, which leaves when its input is closed."""
    started = []

    def run(script, host="a"):
        (path := tmp_path / f"script{len(started)}.sh").write_text(script)
        environment = fleet.host(host).environment(PATH=f"{os.path.dirname(ROGER)}:{os.environ['PATH']}")
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(["bash", path], env=environment, text=True, process_group=0, **pipes))
        return started[-1]

    yield run
    for process in started:
        with process, suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def is_inside(process):
    return process.stdout.readline() == "in\n"


def leave(process):
    process.stdin.close()
    return process.wait(TIMEOUT)


@pytest.mark.parametrize(
    "claim",
    [
        "roger claim deploy",
        f"timeout 60 {EPHEMERAL}",
        *(
            pytest.param(claim, marks=pytest.mark.extended)
            for claim in (
                "roger claim deploy --person",
                "roger claim deploy --session agent",
                "timeout 60 roger claim deploy | cat",
                "sh -c 'roger claim deploy; exit $?'",
                f"said=$({EPHEMERAL} | cat)",
                f"timeout 60 sh -c '{EPHEMERAL} 2>&1'",
                f"echo | xargs {EPHEMERAL}",
                "roger claim deploy --session same --ephemeral",
            )
        ),
    ],
)
def test_of_two_overlapping_runs_one_gets_the_claim(fleet, start, claim):
    script = f"set -o pipefail\n{claim} >/dev/null || exit 9\n{STAY}"
    first = start(script)
    assert is_inside(first)
    for _ in range(2):  # the second must free nothing by leaving
        fleet.host("a").beat()
        assert leave(start(script)) == 9
    leave(first)
    fleet.host("a").beat()
    assert is_inside(start(script))


def test_a_run_renews_and_releases_only_its_own_claims(fleet, start, alice):
    first = start(f"roger claim deploy >&2 && said=$(roger claim deploy) && {{ {STAY}; roger release deploy; }}")
    assert is_inside(first)
    fleet.host("a").stop()
    fleet.host("a").start()
    assert leave(start("roger claim other && roger release --all && ! roger release deploy")) == 0
    assert [claim.key for claim in alice.board().claims] == ["deploy"]
    assert (leave(first), alice.board().claims) == (0, [])


@pytest.mark.parametrize("ending", ["roger release deploy; echo in; read line", "exit"])
def test_a_waiting_run_goes_in_when_the_other_releases_or_exits(fleet, start, ending):
    first = start(f"roger claim deploy >&2; {STAY}; {ending}")
    assert is_inside(first)
    second = start(f"roger claim deploy --wait >&2 && {STAY}")
    until(lambda: fleet.host("a").parts.roster.sessions["script.a.script"].requests, "the second to wait")
    first.stdin.write("\n")
    first.stdin.flush()
    assert is_inside(second)


def test_a_claim_that_has_expired_keeps_no_run_out(fleet, start):
    assert is_inside(start(f"roger claim deploy --ttl 60 >&2; {STAY}"))
    fleet.advance(61)
    assert leave(start("roger claim deploy")) == 0


def test_a_persons_scripts_on_two_hosts_are_two_runs(start):
    script = f"roger claim deploy --person >&2 || exit 9; {STAY}"
    assert is_inside(start(script))
    assert leave(start(script, host="b")) == 9


def test_a_claim_that_is_typed_at_a_prompt_is_no_runs(fleet, start):
    primary, secondary = pty.openpty()
    environment = fleet.host("a").environment(PS1="")
    shell = ["setsid", "--ctty", "bash", "--norc", "-i"] if sys.platform == "linux" else ["bash", "--norc", "-i"]
    with subprocess.Popen(shell, env=environment, stdin=secondary, stdout=subprocess.PIPE, stderr=secondary) as typed:
        try:
            os.write(primary, f"{ROGER} claim deploy >/dev/null && echo in\n".encode())
            assert typed.stdout.readline() == b"in\n"
            assert leave(start("roger release deploy --person")) == 0
        finally:
            typed.kill()
            os.close(primary)
            os.close(secondary)


def test_two_programs_on_the_python_client_are_two_runs(start):
    program = "from roger_wilco import Client; Client(script='ci').claim(['deploy']); print('in', flush=True); input()"
    assert is_inside(start(f'{sys.executable} -c "{program}"'))
    assert not is_inside(start(f'{sys.executable} -c "{program}"'))


def test_a_lock_is_held_while_its_command_runs_and_exits_as_that_does(fleet, start, alice):
    first = start(f"timeout 60 roger lock deploy -- sh -c '{STAY}; exit 7'")
    assert is_inside(first)
    refused = start(f"roger lock deploy -- sh -c '{STAY}'", host="b")
    assert (is_inside(refused), leave(refused), "running sh" in refused.stderr.read()) == (False, 1, True)
    waiting = start("roger lock deploy --wait -- sh -c 'echo $ROGER_WILCO_FENCE'", host="b")
    fleet.await_blocked("claims")
    [held] = alice.board().claims
    assert (leave(first), leave(waiting), alice.board().claims) == (7, 0, [])
    assert int(waiting.stdout.read()) > held.fence


def test_killing_the_lock_frees_nothing_until_its_command_ends(fleet, start, alice):
    lock = start(f"exec roger lock deploy -- sh -c '{STAY}'")
    assert is_inside(lock)
    lock.kill()
    lock.wait()
    fleet.host("a").beat()
    assert len(alice.board().claims) == 1
    lock.stdin.close()
    until(lambda: not alice.board().claims, "the claim to go")
    fleet.advance(1)
    assert list(fleet.host("a").parts.roster.sessions) == [alice.id]


@pytest.mark.parametrize(("trap", "status"), [("", 128 + signal.SIGTERM), ('trap "exit 0" TERM;', 1)])
def test_breaking_a_lock_stops_its_command(fleet, start, alice, trap, status):
    lock = start(f"exec roger lock deploy -- bash -c '{trap} {STAY}'")
    assert is_inside(lock)
    fleet.host("a").stop()
    fleet.host("a").start()
    alice.release(["deploy"], force=True)
    assert (lock.wait(TIMEOUT), "alice@app broke your claim" in lock.stderr.read()) == (status, True)


def test_a_broken_lock_fails_even_if_its_command_succeeds_and_its_release_gets_no_answer(fleet, start, bob):
    lock = start(f"""exec roger lock deploy -- sh -c 'trap "" TERM; {STAY}; true'""")
    assert is_inside(lock)
    bob.release(["deploy"], force=True)
    assert "Stopping the command" in lock.stderr.readline()
    fleet.host("a").stop()
    assert (leave(lock), "once the fleet can be reached" in lock.stderr.read()) == (1, True)


def test_a_lock_outlasts_its_hosts_absence_and_is_freed_as_soon_as_that_is_back(fleet, start, bob):
    lock = start(f"exec roger lock deploy -- sh -c '{STAY}; true'")
    assert is_inside(lock)
    fleet.host("a").stop()
    fleet.advance(3600)
    assert leave(start("roger lock deploy -- true", host="b")) == 1
    fleet.host("a").start()
    fleet.host("a").stop()
    assert leave(lock) == 0
    fleet.host("a").start()
    until(lambda: not bob.board().claims, "the claim to go")


def test_a_runs_claim_lasts_as_long_as_the_run(fleet, start):
    assert is_inside(start(f"roger claim deploy >&2; {STAY}"))
    fleet.advance(3600)
    assert leave(start("roger claim deploy", host="b")) == 1


def test_a_high_exit_status_is_no_signal_so_what_the_command_left_running_holds_nothing_up(start):
    assert start("exec roger lock k -- sh -c 'sleep 600 >/dev/null & exit 255'").wait(TIMEOUT) == 255


def test_a_signal_that_ends_a_script_frees_nothing_while_its_step_runs_on(start, alice, tmp_path):
    (tmp_path / "deploy").write_text(f"sh -c '{STAY}'\necho done\n")
    lock = start(f"exec roger lock k -- sh {tmp_path}/deploy")
    assert is_inside(lock)
    [script] = psutil.Process(lock.pid).children()
    lock.terminate()
    until(lambda: not script.is_running(), "the script to end")
    refused = start("roger lock k -- true")
    assert (leave(refused), "roger lock --wait" in refused.stderr.read()) == (1, True)
    assert (leave(lock), alice.board().claims) == (128 + signal.SIGTERM, [])


def test_a_lock_runs_nothing_without_its_claims(fleet, tmp_path):
    host = fleet.host("a")
    assert [host.roger("lock", "k", *rest).returncode for rest in ([], ["--", "no-such-program"])] == [1, 127]
    fleet.stop_coordinator()
    assert host.roger("lock", "k", "--", "touch", "ran").returncode == 1
    assert not (tmp_path / "ran").exists()
