"""The collectives' tests in communicators that are large enough for every algorithm.

A test host counts as having the machine's cores to itself, so a job with at most two ranks on each
is not crowded, and gets the algorithms of a real cluster.
"""

import contextlib

import pytest

from harness.hosts import Cluster

PROGRAMS = ["movement", "reductions", "requests"]


@pytest.fixture
def programs(prefix):
    return prefix / "tests/mpi/coll"


@pytest.mark.parametrize("name", PROGRAMS)
def test_crowded_with_no_credit(mpiexec, programs, name):
    mpiexec("-n", 19, programs / name, env={"SHOAL_RECV_POOL_MAX": "0"}, deadline=180)


def test_wide_trees_with_two_levels(mpiexec, programs):
    mpiexec("-n", 35, programs / "reductions", "world", deadline=180)


def test_vectors_of_several_segments(mpiexec, programs):
    mpiexec("-n", 17, programs / "reductions", "long", deadline=180)


@pytest.mark.parametrize("name", PROGRAMS)
def test_nine_hosts(prefix, programs, sanitized, name):
    # The smaller communicators of `reductions` are left to the crowded job.
    part = ["world"] if sanitized else []
    with contextlib.closing(Cluster(9)) as cluster:
        hosts = ",".join(f"{host}:2" for host in cluster.names)
        cluster.mpiexec(prefix)("-hosts", hosts, "-n", 17, programs / name, *part, deadline=180)


@pytest.mark.parametrize("ranks, env", [(2, {}), (6, {"SHOAL_RECV_POOL_MAX": "0"}), (19, {})])
def test_survivors_of_a_lost_member(mpiexec, program, ranks, env):
    result = mpiexec("--on-failure", "continue", "-n", ranks, program("lost_member"),
                     env=env, check=False)
    assert result.stdout.splitlines() == ["survived"] * (ranks - 1), result.stderr
