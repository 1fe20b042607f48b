"""The demo's solver checks its answer, which has the same bits wherever the ranks run."""

import re

import pytest

from harness import sandbox


def checksum(result):
    assert "The answer is right." in result.stdout
    return re.search(r"^checksum +([0-9a-f]{16})$", result.stdout, re.MULTILINE)[1]


@pytest.mark.parametrize("ranks, places", [
    (3, ["node1,node2,node3", "node2:1,node1:2"]),
    (7, ["node1:3,node2:2,node3:2", "node1:1,node2:5,node3:1"]),
    (8, ["node1:4,node2:4", "node1:3,node2:3,node3:2"]),
])
def test_the_bits_do_not_depend_on_placement(prefix, mpiexec, cluster, sanitized, ranks, places):
    solver = ["-n", ranks, prefix / "examples/poisson", 11 if sanitized else 25]
    across = cluster.mpiexec(prefix)
    results = [
        mpiexec(*solver, env={"SHOAL_DETACH_SEED": "0"}),
        mpiexec(*solver, env={"SHOAL_DETACH_SEED": "11"}),
        mpiexec(*solver, env={"SHOAL_TRANSPORTS": "tcp"}),
        across("-hosts", places[0], *solver),
        across("-hosts", places[1], *solver, env={"SHOAL_DETACH_SEED": "12"}),
    ]
    assert len({checksum(result) for result in results}) == 1


def test_the_checksum_sees_a_change_in_the_order_of_sums(prefix, mpiexec):
    one, four = (mpiexec("-n", ranks, prefix / "examples/poisson", 40) for ranks in (1, 4))
    assert checksum(one) != checksum(four)


def test_the_solver_notices_lost_halos(mpiexec, mpicc):
    faulty_mpi = """
        int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag,
                      MPI_Comm comm, MPI_Request* request) {
          return PMPI_Isend(data, count - 1, type, to, tag, comm, request);
        }"""
    solver = mpicc((sandbox.ROOT / "examples/poisson.c").read_text() + faulty_mpi, "-lm")
    result = mpiexec("-n", 2, solver, 20, check=False)
    assert result.returncode == 1
    assert "The answer is WRONG." in result.stdout
