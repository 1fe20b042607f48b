"""Programs that others built for MPICH's ABI, unmodified."""

import re

import pytest

BENCHMARKS = {
    "PingPong", "PingPing", "Sendrecv", "Exchange", "Allreduce", "Reduce", "Reduce_local",
    "Reduce_scatter", "Reduce_scatter_block", "Allgather", "Allgatherv", "Gather", "Gatherv",
    "Scatter", "Scatterv", "Alltoall", "Alltoallv", "Bcast", "Barrier", "PingPongAnySource",
    "PingPingAnySource", "Uniband", "Biband",
}


@pytest.fixture
def run_on_shoal(prefix, sanitized, tmp_path):
    """Runs a job, and checks in the dynamic linker's log that each rank started only our MPI."""
    if sanitized:
        pytest.skip("prebuilt programs cannot load a sanitizer's build")

    def run(mpiexec, ranks, *words, env=None):
        result = mpiexec("-genv", "LD_BIND_NOW", "1", "-genv", "LD_DEBUG", "libs",
                         "-genv", "LD_DEBUG_OUTPUT", tmp_path / "linker", *words,
                         cwd=tmp_path, env=env, deadline=240)
        log = "".join(path.read_text() for path in tmp_path.glob("linker.*"))
        started = re.findall(r"calling init: (.*/lib(?:mpi|fabric|ucp)[^/\n]*)\n", log)
        assert started == [f"{prefix}/lib/shoal/mpich/libmpi.so.12"] * ranks
        return result

    return run


def test_netpipe_passes_its_integrity_check(run_on_shoal, mpiexec):
    result = run_on_shoal(mpiexec, 2, "-n", 2, "NPmpich2", "-i", "-n", 5, "-u", 4 << 20)
    checks = re.findall(r"(\d+) bytes .*Integrity check (\w+)", result.stdout + result.stderr)
    assert {verdict for _, verdict in checks} == {"passed"}
    assert max(int(size) for size, _ in checks) > 3 << 20


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_imb_finishes_all_its_benchmarks(run_on_shoal, mpiexec, imb, ranks):
    output = run_on_shoal(mpiexec, ranks, "-n", ranks, imb, "-npmin", ranks, "-iter", 5,
                          "-msglog", "0:18", *sorted(BENCHMARKS)).stdout
    assert set(re.findall(r"# Benchmarking (\w+)", output)) == BENCHMARKS
    assert f"#processes = {ranks}" in output
    assert "All processes entering MPI_Finalize" in output


@pytest.mark.parametrize("growth", ["0", "32"])
def test_imb_reduce_scatter_on_three_hosts(run_on_shoal, prefix, ssh_cluster, imb, growth):
    output = run_on_shoal(
        ssh_cluster.mpiexec(prefix), 3, "-env", "MPICH_NETMASK", "10.0.0.0/255.255.255.0",
        "-hosts", 3, "10.0.0.1", "10.0.0.2", "10.0.0.3", imb, "reduce_scatter",
        env={"SHOAL_RECV_POOL": "128", "SHOAL_RECV_POOL_GROWTH": growth}).stdout
    assert re.search(r"^ +4194304 +\d+ ", output.split("#processes = 3")[1], re.MULTILINE)
    assert "All processes entering MPI_Finalize" in output
    assert all(host.bytes_sent("eth0") > 4 << 20 for host in ssh_cluster.hosts)
