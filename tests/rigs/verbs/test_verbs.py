"""Jobs over real verbs. No test asks for ofi alone: Shoal must find the device by itself."""

import json
import re

import pytest

from harness import holdings, jobs, plan
from harness.runner import libfabric_2

DEADLINE = 800
# Soft-RoCE's packets carry at most this.
MTU = 1024
# Without this Shoal loads libfabric twice, for the device refuses the first size of queue.
OPENS_AT_ONCE = {"FI_UNIVERSE_SIZE": "64"}
SUITE = [test for area in ("p2p", "coll", "dynamic") for test in plan.find_tests(area)
         if not test.heavy]


@pytest.fixture(params=["1", "2"])
def libfabric(request):
    """The environment for each release."""
    if request.param == "1":
        return {}
    if not (libfabric_2() / "libfabric.so.1").exists():
        pytest.skip(f"{libfabric_2()} has no libfabric")
    return {"LD_LIBRARY_PATH": str(libfabric_2())}


def hosts(count):
    return ["-hosts", ",".join(f"node{number + 1}" for number in range(count))]


def packets_in_a_round(job, count_packets):
    job.advance()
    counted = count_packets()
    job.advance()
    assert job.stderr == "", "it may have fallen back on TCP"
    return counted.packets()


def test_pause_and_move(site, device, count_packets, libfabric):
    job = site.start("-hosts", "node1,node2,node3,bare1", "-n", 2, site.program("hoard"),
                     env=libfabric)
    assert packets_in_a_round(job, count_packets) > 0
    pids = job.ranks("pid")
    assert all(map(holdings.of_rdma_devices, pids))
    assert all("shoal-unmaps" in holdings.thread_names(pid) for pid in pids)
    job.shoal("pause")
    for pid in pids:
        assert holdings.of_rdma_devices(pid) == holdings.tcp_sockets(pid) == []
        assert holdings.status_number(pid, "VmPin") == 0
        assert sorted(holdings.thread_names(pid)) == ["hoard", "shoal-control"]
    job.shoal("resume")

    for host, by_device in ("node3", True), ("bare1", False), ("node2", True):
        job.move(1, to=host)
        assert (packets_in_a_round(job, count_packets) > 0) == by_device
        assert bool(holdings.of_rdma_devices(job.ranks("pid")[1])) == by_device
    job.stop()


def test_a_restart_on_other_transports(site, device, count_packets):
    job = site.start(*hosts(2), site.program("hoard"), env=OPENS_AT_ONCE)
    assert packets_in_a_round(job, count_packets) > 0
    for folder, names, by_device in ("a", "bare1,bare2", False), ("b", "node3,node1", True):
        job.shoal("checkpoint", folder, "--stop")
        job.wait(75)
        job = site.restart(folder, "-hosts", names)
        assert (packets_in_a_round(job, count_packets) > 0) == by_device
    job.stop()


def test_imb_reduce_scatter(mpiexec, imb, device):
    output = mpiexec(*hosts(3), imb, "reduce_scatter", "-iter", 20, deadline=DEADLINE,
                     env={"SHOAL_RECV_POOL": "128", "SHOAL_RECV_POOL_GROWTH": "0",
                          **OPENS_AT_ONCE}).stdout
    assert re.search(r"^ +4194304 +\d+ ", output.split("#processes = 3")[1], re.MULTILINE)
    assert "All processes entering MPI_Finalize" in output
    assert device.packets() > 3 * (4 << 20) // MTU


def test_fork_and_system(mpiexec, program, device, libfabric):
    result = mpiexec(*hosts(2), program("forking"), deadline=DEADLINE, env=libfabric)
    assert result.stdout == "done\n" * 2
    assert device.packets() > 18 * (1 << 20) // MTU


@pytest.mark.parametrize("test", SUITE, ids=lambda test: test.name)
def test_suite(mpiexec, prefix, device, test):
    ranks = min(count for count in test.ranks if count > 1)
    mpiexec(*hosts(ranks), prefix / "tests/mpi" / test.name, deadline=DEADLINE,
            env={"TEST_SEED": "1", **OPENS_AT_ONCE})
    assert device.packets() > 0


def test_info(prefix, libfabric):
    info = json.loads(jobs.run([prefix / "bin/shoal", "info", "--json"], env=libfabric).stdout)
    fabric = info["transports"][-1]
    assert (fabric.get("provider"), fabric.get("domain")) == ("verbs;ofi_rxm", "rxe0"), fabric
    assert fabric["libfabric"].startswith("2." if libfabric else "1.")


def test_the_data_itself_goes_through_the_device(mpiexec, program, device, libfabric):
    result = mpiexec(*hosts(3), program("all_pairs"), deadline=DEADLINE, env=libfabric)
    assert (result.stdout, result.stderr) == ("3 ranks traded\n", "")
    assert device.packets() > 6 * (4 << 20) // MTU


def test_one_host_leaves_the_device_alone(mpiexec, program, device):
    mpiexec("-n", 2, program("all_pairs"), deadline=DEADLINE)
    assert device.packets() == 0


def test_a_lost_peer(mpiexec, program, device):
    result = mpiexec("--on-failure", "continue", *hosts(3), program("lost_peer"), "connected",
                     check=False, deadline=DEADLINE)
    assert sorted(result.stdout.splitlines()) == ["rank 0 finalized", "rank 1 finalized"], (
        result.stderr)
    assert device.packets() > 0


def test_two_jobs_connect(site, device, count_packets):
    """Each has one rank, so all packets are between the two."""
    server = site.start("-hosts", "node1", site.program("liaison"), "steady", "accept")
    server.wait_until((site.folder / "port").exists)
    client = site.start("-hosts", "node2", site.program("liaison"), "steady", "connect",
                        env={"SHOAL_TRANSPORTS": "tcp,ofi"})
    assert packets_in_a_round(server, count_packets) > 0
    server.stop()
    assert "right after" in client.wait().stdout
