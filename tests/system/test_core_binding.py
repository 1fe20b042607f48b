"""Which CPUs the ranks of a real host get. Larger hosts are simulated in the unit tests."""

import os
from pathlib import Path

import pytest

from harness import jobs

SHOW_CPUS = ["/usr/bin/python3", "-Sc",
             "import os; print(os.environ['PMI_RANK'], *sorted(os.sched_getaffinity(0)))"]


@pytest.fixture(scope="module")
def cpus():
    """Two allowed CPUs that are on different cores."""
    by_core = {
        Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text(): cpu
        for cpu in os.sched_getaffinity(0)
    }
    if len(by_core) < 2:
        pytest.skip("needs two cores")
    return sorted(by_core.values())[:2]


def on_cpus(prefix, cpus):
    return jobs.Mpiexec(prefix, ["taskset", "-c", ",".join(map(str, cpus))])


def masks(prefix, cpus, *flags):
    lines = sorted(on_cpus(prefix, cpus)(*flags, *SHOW_CPUS).stdout.splitlines())
    return [[int(cpu) for cpu in line.split()[1:]] for line in lines]


def test_by_default_there_is_a_rank_on_each_core(prefix, cpus):
    assert sorted(masks(prefix, cpus)) == [[cpus[0]], [cpus[1]]]


def test_one_rank_keeps_every_core_for_its_threads_and_for_other_jobs(prefix, cpus):
    assert masks(prefix, cpus, "-n", 1) == [cpus]


def test_ranks_that_outnumber_the_cores_are_not_bound(prefix, cpus):
    assert masks(prefix, cpus, "-n", 3) == [cpus] * 3


def test_the_inherited_mask_is_kept(prefix, cpus):
    assert masks(prefix, cpus[1:]) == [cpus[1:]]
    assert masks(prefix, cpus[1:], "-n", 2, "-bind-to", "core") == [cpus[1:]] * 2


def test_flags_choose_the_binding(prefix, cpus):
    assert masks(prefix, cpus, "-n", 2, "--bind-to", "none") == [cpus] * 2
    assert masks(prefix, cpus, "--map-by", "slot:PE=2") == [cpus]
    first, second, third = masks(prefix, cpus, "-n", 3, "--bind-to", "core")
    assert sorted(first + second) == cpus and third == first


def test_bindings_are_reported(prefix, cpus):
    report = on_cpus(prefix, cpus)("--report-bindings", "true").stderr
    assert all(f"(CPU {cpu})" in report for cpu in cpus)
    report = on_cpus(prefix, cpus)("--report-bindings", "-n", 3, "true").stderr
    assert report.count("not bound") == 3


def test_more_cores_than_the_host_has_are_refused(prefix, cpus):
    result = on_cpus(prefix, cpus)("-n", 2, "--map-by", "slot:PE=2", "echo", "ran", check=False)
    assert result.returncode != 0 and result.stdout == ""
    assert "testhost" in result.stderr and "need 4 cores" in result.stderr
