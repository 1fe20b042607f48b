"""Containers, crowded hosts and programs that fork."""

import os
import signal
import time
from pathlib import Path

import pytest

from harness import jobs, sandbox


def two_cores():
    return ",".join(str(core) for core in sorted(os.sched_getaffinity(0))[:2])


@pytest.mark.parametrize("call", ["process_vm", "membarrier"])
def test_a_forbidden_system_call_gets_a_quiet_fallback(prefix, program, call):
    mpiexec = jobs.Mpiexec(prefix, [program("forbid"), call])
    result = mpiexec("-n", 3, program("all_pairs"))
    assert (result.stdout, result.stderr) == ("3 ranks traded\n", "")


@pytest.mark.parametrize("setup", [
    "mount -t tmpfs -o size=64k tmpfs /dev/shm",
    "mount -t tmpfs -o size=1m tmpfs /dev/shm; fallocate -l 1m /dev/shm/full",
    "mount -t tmpfs -o ro tmpfs /dev/shm",
], ids=["tiny", "full", "read-only"])
def test_a_job_needs_no_room_in_dev_shm(prefix, program, setup):
    mpiexec = jobs.Mpiexec(prefix, ["unshare", "--mount", "sh", "-ec", f'{setup}; exec "$@"', "-"])
    assert mpiexec("-n", 4, program("all_pairs")).stdout == "4 ranks traded\n"


def test_five_ranks_on_two_cores_need_no_flag(prefix):
    mpiexec = jobs.Mpiexec(prefix, ["taskset", "-c", two_cores()])
    result = mpiexec("-n", 5, prefix / "examples/poisson", 40)
    assert "The answer is right." in result.stdout
    assert result.stderr == ""


def test_a_job_finishes_under_a_cpu_quota(prefix):
    """A real quota needs a cgroup, which a user cannot make. So we show the job the files of one,
    and stop all its processes for half of each period, as the kernel would."""
    setup = """mount -t tmpfs tmpfs /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir cpu unified
               echo 50000 100000 | tee cpu.max > unified/cpu.max
               echo 50000 > cpu/cpu.cfs_quota_us; echo 100000 > cpu/cpu.cfs_period_us; cd /"""
    mpiexec = jobs.Mpiexec(prefix, ["unshare", "--mount", "sh", "-ec", f'{setup}; exec "$@"', "-"])
    before = sandbox.processes()
    job = mpiexec.start("-n", 2, prefix / "examples/poisson", 200)

    def throttle_for_a_period():
        pids = sandbox.processes() - before
        for action in (signal.SIGSTOP, signal.SIGCONT):
            sandbox.send_signal(pids, action)
            time.sleep(0.05)
        return job.poll() is not None

    sandbox.wait_until(throttle_for_a_period, 120)
    result = jobs.finish(job)
    assert result.returncode == 0, result.stderr
    assert "The answer is right." in result.stdout


def thread_statuses(pid):
    return [dict(line.split(":\t", 1) for line in path.read_text().splitlines() if ":\t" in line)
            for path in Path(f"/proc/{pid}/task").glob("*/status")]


def sleeps_for_half_a_second(pid):
    """No thread is ever seen running, and they do not wake often to look around."""
    def wakings():
        return sum(int(status["voluntary_ctxt_switches"]) for status in thread_statuses(pid))

    wakings_before = wakings()
    for _ in range(10):
        if any(status["State"][0] != "S" for status in thread_statuses(pid)):
            return False
        time.sleep(0.05)
    return wakings() - wakings_before < 25


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_a_rank_that_waits_sleeps(mpiexec, start_paused, transport):
    environment = {"SHOAL_TRANSPORTS": transport, "SHOAL_DETACH_SEED": "0"}
    job, pids = start_paused(mpiexec, 2, env=environment)
    sandbox.wait_until(lambda: sleeps_for_half_a_second(pids[1]))
    assert jobs.finish(job).stdout == "2 ranks traded\n"


@pytest.mark.parametrize("transport", ["shm", "tcp"])
@pytest.mark.parametrize("detach_seed", ["0", "7"])
def test_ranks_may_fork_and_call_system(mpiexec, program, transport, detach_seed):
    # In a forked child, LeakSanitizer takes what the parent's other threads hold for leaks.
    environment = {"SHOAL_TRANSPORTS": transport, "SHOAL_DETACH_SEED": detach_seed,
                   "LSAN_OPTIONS": "detect_leaks=0"}
    assert mpiexec("-n", 3, program("forking"), env=environment).stdout == "done\n" * 3
