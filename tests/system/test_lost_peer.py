"""Under --on-failure continue, the survivors of a killed rank get errors and then finalize."""

import pytest


def check_survivors(result, ranks):
    assert sorted(result.stdout.splitlines()) == [
        f"rank {rank} finalized" for rank in range(ranks - 1)
    ], result.stderr
    assert result.returncode != 0
    assert f"rank {ranks - 1}" in result.stderr


@pytest.mark.parametrize("moment", ["connected", "unconnected"])
@pytest.mark.parametrize("ranks, env", [
    (2, {}),
    (4, {}),
    (3, {"SHOAL_TRANSPORTS": "tcp"}),
    (3, {"SHOAL_DETACH_SEED": "7"}),
    (3, {"SHOAL_RECV_POOL_MAX": "0"}),
])
def test_on_one_host(mpiexec, program, ranks, env, moment):
    result = mpiexec("--on-failure", "continue", "-n", ranks, program("lost_peer"), moment,
                     env=env, check=False, deadline=30)
    check_survivors(result, ranks)


@pytest.mark.parametrize("moment", ["connected", "unconnected"])
def test_across_hosts(cluster, prefix, program, moment):
    result = cluster.mpiexec(prefix)("--on-failure", "continue", "-hosts",
                                     "10.0.0.1:2,10.0.0.2,10.0.0.3", program("lost_peer"), moment,
                                     check=False, deadline=30)
    check_survivors(result, 4)


@pytest.mark.parametrize("env", [{}, {"SHOAL_TRANSPORTS": "tcp"}])
def test_while_making_communicators(mpiexec, program, env):
    result = mpiexec("--on-failure", "continue", "-n", 5, program("lost_in_creation"),
                     env=env, check=False, deadline=30)
    check_survivors(result, 5)
