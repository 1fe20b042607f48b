"""Running out of descriptors or memory gives an error that names the limit, and never a hang."""

import re
import resource

import pytest

from harness import jobs


def limited(limit, value):
    return lambda: resource.setrlimit(limit, (value, value))


@pytest.fixture
def plain_build(sanitized):
    if sanitized:
        pytest.skip("a sanitizer needs descriptors and address space of its own")


@pytest.mark.parametrize("transport", ["shm", "tcp"])
@pytest.mark.parametrize("moment", ["dialling", "accepting"])
def test_a_rank_without_descriptors(mpiexec, program, tmp_path, moment, transport):
    result = mpiexec("-n", 2, program("exhaust"), moment, env={"SHOAL_TRANSPORTS": transport},
                     cwd=tmp_path, check=False)
    assert result.returncode != 0
    assert re.search(r"rank 1 .*Too many open files; the limit \(ulimit -n\) is 64", result.stderr)


@pytest.mark.parametrize("what", ["messages", "requests", "window", "alloc"])
def test_a_rank_without_memory(mpiexec, program, plain_build, what):
    result = mpiexec("-n", 2, program("exhaust"), what, check=False)
    assert result.returncode != 0
    assert re.search(r"the limit \(ulimit -v\) is \d+ KiB", result.stderr), result.stderr


def failures_up_to_success(mpiexec, program, limit, values):
    for value in values:
        result = mpiexec("-launcher", "local", "-hosts", "a:2,b", program("all_pairs"),
                         preexec_fn=limited(limit, value), check=False)
        if result.returncode == 0:
            assert result.stdout == "3 ranks traded\n"
            return
        yield value, result.stderr
    pytest.fail("the job never ran")


def test_each_limit_on_descriptors_is_enough_or_is_named(mpiexec, program, plain_build):
    failures = dict(failures_up_to_success(mpiexec, program, resource.RLIMIT_NOFILE, range(5, 99)))
    assert failures
    assert {value: words for value, words in failures.items()
            if f"(ulimit -n) is {value}" not in words} == {}


def test_mpiexec_with_more_hosts_than_descriptors(mpiexec, tmp_path, plain_build):
    launcher = tmp_path / "launcher"
    launcher.write_text('#!/bin/sh\nshift\nexec sh -c "$*"\n')
    launcher.chmod(0o755)
    job = mpiexec.start("-launcher-exec", launcher, "-hosts", ",".join(f"h{n}" for n in range(8)),
                        "true", env={"SHOAL_LAUNCH_FANOUT": "3"},
                        preexec_fn=limited(resource.RLIMIT_NOFILE, 44))
    assert "(ulimit -n) is 44" in job.stderr.readline()


def test_each_limit_on_memory_is_enough_or_is_named(mpiexec, program, plain_build):
    values = range(24 << 20, 1 << 30, 4 << 20)
    failures = dict(failures_up_to_success(mpiexec, program, resource.RLIMIT_AS, values))
    assert failures
    assert {value >> 20: words for value, words in failures.items()
            if f"(ulimit -v) is {value >> 10} KiB" not in words} == {}


def test_a_shared_window_needs_no_room_in_dev_shm(prefix, program):
    setup = 'mount -t tmpfs -o size=1m tmpfs /dev/shm; exec "$@"'
    mpiexec = jobs.Mpiexec(prefix, ["unshare", "--mount", "sh", "-ec", setup, "-"])
    assert mpiexec("-n", 2, program("exhaust"), "shm").stderr == ""


@pytest.mark.parametrize("kills", [3, 4])
def test_a_kill_for_lack_of_memory_names_the_groups_limit(prefix, tmp_path, kills):
    """A user can make no cgroup. So we show the job the files of one, and the kernel's count."""
    (tmp_path / "vmstat").write_text("pgfault 9\noom_kill 3\n")
    setup = """mount --bind vmstat /proc/vmstat
               mount -t tmpfs tmpfs /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir memory unified
               echo 268435456 | tee memory.max unified/memory.max > memory/memory.limit_in_bytes
               cd "$OLDPWD"; exec "$@" """
    mpiexec = jobs.Mpiexec(prefix, ["unshare", "--mount", "sh", "-ec", setup, "-"])
    result = mpiexec("-n", 1, "sh", "-c", f"echo oom_kill {kills} > vmstat; kill -9 $$",
                     cwd=tmp_path, check=False)
    *news, last = result.stderr.splitlines()
    assert last.startswith("mpiexec: rank 0 on testhost was killed by signal 9")
    assert news == ["mpiexec: on testhost: the kernel has killed a process for lack of memory; "
                    "the limit of the job's control group is 256 MiB"][:kills - 3]
