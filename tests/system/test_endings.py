"""How jobs end: the exit status, the one message, signals, and that nothing is left behind."""

import os
import signal
import time
from pathlib import Path

import pytest

from harness import jobs, sandbox

HOSTS = ["-hosts", "node1,node2,node3"]
# Prints a line once it waits, and another for each signal named. `wait` lets traps run at once.
TRAPPING = """for name; do trap "echo got $name" $name; done
              echo ready; while :; do sleep 100 & wait; done 2>/dev/null"""


def start_ready(launch, lines, *words, **options):
    job = launch.start(*words, **options)
    assert [job.stdout.readline() for _ in range(lines)] == ["ready\n"] * lines
    return job


def named(name):
    found = []
    for pid in sandbox.processes():
        try:
            if Path(f"/proc/{pid}/comm").read_text() == name + "\n":
                found.append(pid)
        except OSError:
            pass  # it has just ended
    return sorted(found)


@pytest.fixture(autouse=True)
def deadline():
    """The tests here read from jobs line by line, which has no deadline of its own."""
    def expire(*_):
        raise jobs.DeadlineMissed()
    signal.signal(signal.SIGALRM, expire)
    signal.alarm(90)
    yield
    signal.alarm(0)


@pytest.mark.parametrize("words, status, cause", [
    (["abort", 7], 7, "aborted the job with code 7"),
    (["exit", 5], 5, "exited with status 5 without calling MPI_Finalize"),
    (["exit", 0], 1, "exited with status 0 without calling MPI_Finalize"),
    (["killed"], 137, "was killed by signal 9 (SIGKILL"),
])
def test_a_failing_rank_ends_the_job_on_every_host(prefix, program, cluster, words, status, cause):
    before = sandbox.processes()
    result = cluster.mpiexec(prefix)(*HOSTS, "-n", 6, "-ppn", 2, program("ending"), *words,
                                     check=False)
    assert result.returncode == status
    assert result.stderr.startswith(f"mpiexec: rank 5 on node3 {cause}")
    assert result.stderr.count("\n") == 1
    assert result.stdout == ("last words\n" if words[0] == "abort" else "")
    assert sandbox.processes() == before
    assert [host.shm_files() for host in cluster.hosts] == [[], [], []]


def test_a_status_after_finalize_is_reported_and_the_others_finish(mpiexec, program):
    result = mpiexec("-n", 2, program("ending"), "late", 4, check=False)
    assert (result.returncode, result.stdout) == (4, "rank 0 finished\n")
    assert result.stderr == "mpiexec: rank 1 on testhost exited with status 4 after MPI_Finalize\n"


def test_a_program_without_mpi_that_fails_ends_the_others(mpiexec):
    script = '[ $PMI_RANK = 1 ] || exec sleep 100; echo why >&2; exit 3'
    result = mpiexec("-n", 3, "sh", "-c", script, check=False)
    assert result.returncode == 3
    assert result.stderr == "why\nmpiexec: rank 1 on testhost exited with status 3\n"


def test_a_rank_that_skips_mpi_does_not_hang_the_others(mpiexec, program):
    result = mpiexec("-n", 2, program("ending"), "well", ":", "-n", 1, "true", check=False)
    assert result.returncode == 1
    assert "rank 2 on testhost exited without calling MPI_Init" in result.stderr


def test_a_script_that_outlives_its_crashed_program_does_not_hang_the_job(mpiexec, program):
    result = mpiexec("-n", 2, "sh", "-c", '"$0" killed; sleep 100', program("ending"), check=False)
    assert result.returncode == 1
    assert "rank 1 on testhost ended without calling MPI_Finalize" in result.stderr


def test_survivors_finish_and_the_status_tells_the_truth(prefix, program, cluster):
    result = cluster.mpiexec(prefix)("--on-failure", "continue", *HOSTS, "-n", 6, "-ppn", 2,
                                     program("ending"), "survive", check=False)
    assert sorted(result.stdout.splitlines()) == [f"rank {rank} finished" for rank in range(5)]
    assert result.returncode == 137
    assert result.stderr.count("\n") == 1 and "rank 5 on node3 was killed" in result.stderr


def test_the_timeout_names_who_was_running(mpiexec):
    script = '[ $PMI_RANK = 0 ] || sleep 100'
    result = mpiexec("--timeout", 2, "-n", 3, "sh", "-c", script, check=False)
    assert result.returncode == 124
    assert result.stderr == "mpiexec: the job reached its timeout, with ranks 1-2 still running\n"


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT"])
def test_a_signal_that_ends_the_job_reaches_the_ranks_as_it_is(prefix, cluster, name):
    script = f"""import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIG{name}])
print("ready", flush=True); print(signal.sigwait([signal.SIG{name}]).name)"""
    job = start_ready(cluster.mpiexec(prefix), 3, *HOSTS, "/usr/bin/python3", "-c", script,
                      start_new_session=True)
    number = signal.Signals["SIG" + name]
    os.killpg(job.pid, number)  # as a terminal does: the launchers get it too
    result = jobs.finish(job)
    assert (result.returncode, result.stdout) == (128 + number, f"SIG{name}\n" * 3)
    assert result.stderr == f"mpiexec: ending the job on SIG{name}\n"


def test_user_signals_pass_and_a_handler_gets_a_grace_period(mpiexec):
    before = sandbox.processes()
    job = start_ready(mpiexec, 2, "-n", 2, "sh", "-c", TRAPPING, "sh", "USR1", "USR2", "TERM")
    for name in ("USR1", "USR2", "TERM"):
        sent_at = time.monotonic()
        job.send_signal(signal.Signals["SIG" + name])
        assert [job.stdout.readline(), job.stdout.readline()] == [f"got {name}\n"] * 2
    result = jobs.finish(job)
    assert (result.returncode, result.stdout) == (143, "")
    assert time.monotonic() - sent_at >= 3
    assert sandbox.processes() == before


def test_a_second_interrupt_kills_at_once(mpiexec):
    job = start_ready(mpiexec, 1, "-n", 1, "sh", "-c", TRAPPING, "sh", "INT", "TERM")
    job.send_signal(signal.SIGINT)
    assert job.stdout.readline() == "got INT\n"
    time.sleep(0.2)
    job.send_signal(signal.SIGINT)
    result = jobs.finish(job)
    assert result.returncode == 130 and "TERM" not in result.stdout


def test_a_hang_up_is_ignored_under_nohup(prefix):
    job = start_ready(jobs.Mpiexec(prefix, ["nohup"]), 1, "-n", 1, "sh", "-c", "echo ready; cat",
                      stdin=jobs.subprocess.PIPE)
    job.send_signal(signal.SIGHUP)
    result = jobs.finish(job, input="alive\n")
    assert (result.returncode, result.stdout) == (0, "alive\n")


def test_suspending_mpiexec_suspends_the_ranks(prefix, cluster):
    job = cluster.mpiexec(prefix).start(*HOSTS, "sh", "-c", "echo $$; exec sleep 100")
    pids = [job.pid] + [int(job.stdout.readline()) for _ in range(3)]
    for number, state in ((signal.SIGTSTP, "T"), (signal.SIGCONT, "S")):
        job.send_signal(number)
        sandbox.wait_until(lambda: all(sandbox.process_state(pid) == state for pid in pids))
    job.terminate()
    assert jobs.finish(job).returncode == 143


@pytest.mark.parametrize("victim", ["mpiexec", "shoal-daemon"])
def test_nothing_is_left_when_a_part_of_shoal_is_killed(prefix, program, cluster, victim):
    before = sandbox.processes()
    # A wrapper, a program in a session of its own, and an orphan.
    script = '(setsid sleep 100 &); setsid --wait "$0" never; true'
    job = start_ready(cluster.mpiexec(prefix), 1, *HOSTS, "sh", "-c", script, program("ending"))
    assert len(named("ending")) == len(named("shoal-daemon")) == 3
    os.kill(named(victim)[-1], signal.SIGKILL)
    result = jobs.finish(job)
    if victim == "shoal-daemon":
        assert result.returncode == 1
        assert result.stderr.startswith("mpiexec: lost host node")
    sandbox.wait_until(lambda: sandbox.processes() == before)
    assert [host.shm_files() for host in cluster.hosts] == [[], [], []]


def test_a_daemon_that_is_interrupted_takes_its_ranks_along(mpiexec):
    job = start_ready(mpiexec, 2, "-n", 2, "sh", "-c", "echo ready; sleep 100")
    os.kill(named("shoal-daemon")[0], signal.SIGINT)
    result = jobs.finish(job)
    assert result.returncode == 1 and not named("sleep")
    assert result.stderr == ("mpiexec: lost host testhost, with ranks 0-1: "
                             "its daemon was told to stop\n")


def test_a_good_end_waits_for_helpers_ends_strays_and_spares_servers(mpiexec):
    script = """(sleep 0.1; echo helper) & sleep 100 &
                setsid sh -c 'echo $$; exec sleep 100' &"""
    server, helper = sorted(mpiexec("-n", 1, "sh", "-c", script).stdout.split())
    assert helper == "helper"
    assert named("sleep") == [int(server)]
