"""The ofi transport, on libfabric's tcp provider. tests/rigs/verbs has the tests with a device."""

import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from harness import holdings, jobs, sandbox, sites
from harness.runner import libfabric_2

ALONE = {"SHOAL_TRANSPORTS": "ofi"}
BESIDE_TCP = {"SHOAL_OFI_PROVIDER": "tcp"}
TWO_HOSTS = ["-hosts", "node1,node2,node3", "-n", 2]


@pytest.fixture(autouse=True)
def no_random_detaching(monkeypatch):
    """These tests count connections, and watch ranks sleep."""
    monkeypatch.delenv("SHOAL_DETACH_SEED", raising=False)


@pytest.fixture(scope="session")
def users_libfabric_2():
    if not (libfabric_2() / "libfabric.so.1").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{libfabric_2()} has no libfabric")
    folder = sites.new_folder()
    for name in ("fabric", "efa", "ibverbs", "rdmacm", "nl-3", "nl-route-3", "atomic"):
        for library in libfabric_2().glob(f"lib{name}.so.*"):
            shutil.copy(library, folder, follow_symlinks=False)
    return sites.give_to_user(folder)


@pytest.fixture(params=["1", "2"])
def alone(request):
    """The environment for ofi alone, on each release."""
    if request.param == "1":
        return ALONE
    return ALONE | {"LD_LIBRARY_PATH": str(request.getfixturevalue("users_libfabric_2"))}


@pytest.fixture
def without_libfabric(tmp_path):
    (tmp_path / "libfabric.so.1").touch()
    return {"LD_LIBRARY_PATH": str(tmp_path)}


@pytest.fixture
def with_a_dead_device():
    """Words before a command, whose /dev then has a name that libfabric can do nothing with."""
    script = ("mkdir -p /run/dev; mount --rbind /dev /run/dev; mount -t tmpfs tmpfs /dev; "
              "ln -s /run/dev/* /dev; rm -f /dev/infiniband; mkdir /dev/infiniband; "
              'touch /dev/infiniband/uverbs0; exec "$@"')
    return ["unshare", "--mount", "sh", "-ec", script, "sh"]


def connections(job):
    """Of each rank. On the fabric a peer has the lifeline and the provider's."""
    return [sum(line.split()[3] == "01" for line in holdings.tcp_sockets(pid))
            for pid in job.ranks("pid")]


def fabric_info(prefix, env, wrapper=()):
    result = jobs.run([*wrapper, prefix / "bin/shoal", "info", "--json"], env=env)
    return json.loads(result.stdout)["transports"][-1]


def test_info(prefix, alone):
    fabric = fabric_info(prefix, alone)
    assert (fabric["name"], fabric["used"]) == ("ofi", True)
    assert fabric["provider"].startswith("tcp")
    assert fabric["libfabric"].startswith("2." if "LD_LIBRARY_PATH" in alone else "1.")
    text = jobs.run([prefix / "bin/shoal", "info"], env=alone).stdout
    assert re.search(r"^fabric +tcp\S* on lo, by libfabric \d", text, re.MULTILINE)


@pytest.mark.skipif(Path("/dev/infiniband").exists(), reason="this host has an RDMA device")
def test_without_a_device_nothing_is_loaded(site, prefix):
    job = site.start(*TWO_HOSTS, site.program("hoard"))
    job.advance()
    assert not any(map(holdings.has_libfabric, job.ranks("pid")))
    assert connections(job) == [1, 1]
    job.stop()
    assert fabric_info(prefix, {})["cause"] == "this host has no RDMA device"


def test_a_device_that_cannot_be_opened_leaves_tcp(prefix, program, with_a_dead_device):
    mpiexec = jobs.Mpiexec(prefix, with_a_dead_device, ["-launcher", "local"])
    result = mpiexec("-hosts", "a,b", program("all_pairs"))
    assert (result.stdout, result.stderr) == ("2 ranks traded\n", "")
    assert "has no provider" in fabric_info(prefix, {}, with_a_dead_device)["cause"]


def test_a_missing_library_or_provider(mpiexec, program, without_libfabric):
    for env, cause in [(ALONE | without_libfabric, "cannot load libfabric"),
                       (ALONE | {"SHOAL_OFI_PROVIDER": "verbz"}, "provider 'verbz'")]:
        result = mpiexec("-n", 2, program("all_pairs"), env=env, check=False)
        assert result.returncode != 0
        assert re.search(f"SHOAL_TRANSPORTS leaves only ofi, which fails: .*{cause}", result.stderr)
    result = mpiexec("-launcher", "local", "-hosts", "a,b", program("all_pairs"),
                     env=BESIDE_TCP | without_libfabric)
    assert result.stdout == "2 ranks traded\n"
    assert re.search("cannot load libfabric.*; TCP is used", result.stderr)


def test_a_peer_without_a_fabric_is_reached_by_tcp(site):
    hoard = site.program("hoard")
    job = site.start("-hosts", "node1,node2,node3", "-n", 2, "-env", "SHOAL_OFI_PROVIDER", "tcp",
                     hoard, ":", "-n", 1, hoard)
    job.advance()
    assert list(map(holdings.has_libfabric, job.ranks("pid"))) == [True, True, False]
    job.wait_until(lambda: connections(job) == [3, 3, 2])
    job.stop()


def test_a_fabric_that_does_not_reach_the_peer_leaves_tcp(cluster, prefix, program):
    cluster.add_network("fabric0", "10.1.0")
    cluster[1].ip("address flush dev fabric0", "address add 10.2.0.2/24 dev fabric0")
    result = cluster.mpiexec(prefix)("-hosts", "node1,node2", program("all_pairs"),
                                     env=BESIDE_TCP | {"FI_TCP_IFACE": "fabric0",
                                                       "SHOAL_OPERATION_TIMEOUT": "4"})
    assert result.stdout == "2 ranks traded\n"
    assert re.search(r"on fabric0 does not reach the host at 10.0.0.\d, so TCP is", result.stderr)


def test_pause_move_and_restart_on_other_transports(site, alone):
    job = site.start(*TWO_HOSTS, site.program("hoard"), env=alone)
    job.advance()
    job.wait_until(lambda: connections(job) == [2, 2])
    job.shoal("pause")
    held = [sorted(map(without_number, holdings.descriptors(pid))) for pid in job.ranks("pid")]
    for pid in job.ranks("pid"):
        assert holdings.tcp_sockets(pid) == []
        assert sorted(holdings.thread_names(pid)) == ["hoard", "shoal-control"]
    job.shoal("resume")
    job.tour(3, [0, 1], ["node1", "node2", "node3"])
    job.advance()

    for transports, count in ("tcp", 1), ("ofi", 2):
        job.shoal("checkpoint", transports, "--stop")
        job.wait(75)
        job = site.restart(transports, "-hosts", "node3,node1",
                           env={"SHOAL_TRANSPORTS": transports})
        job.advance()
        job.wait_until(lambda: connections(job) == [count, count])
    job.stop()

    plain = site.start(*TWO_HOSTS, site.program("hoard"), env={"SHOAL_TRANSPORTS": "tcp"})
    plain.advance()
    plain.shoal("pause")
    assert held == [sorted(map(without_number, holdings.descriptors(pid)))
                    for pid in plain.ranks("pid")]


def without_number(name):
    return re.sub(r"\d+", "", name)


def test_two_jobs_connect_across_hosts(site, alone):
    liaison = site.program("liaison")
    server = site.start("-hosts", "node1", liaison, "steady", "accept", env=alone)
    server.wait_until((site.folder / "port").exists)
    client = site.start("-hosts", "node2,node3", "-n", 1, liaison, "steady", "connect", env=alone)
    server.advance()
    client.move(0, to="node3")
    server.advance()
    server.stop()
    assert "right after" in client.wait().stdout


@pytest.mark.parametrize("moment", ["connected", "unconnected"])
def test_a_lost_peer(mpiexec, program, alone, moment):
    result = mpiexec("--on-failure", "continue", "-n", 3, program("lost_peer"), moment, env=alone,
                     check=False)
    assert sorted(result.stdout.splitlines()) == ["rank 0 finalized", "rank 1 finalized"], (
        result.stderr)


def test_a_waiting_rank_sleeps_and_holds_nothing_for_strangers(mpiexec, start_paused, alone):
    job, pids = start_paused(mpiexec, 5, env=alone)

    def switches():
        return [holdings.status_number(int(task.name), f"{kind}_ctxt_switches")
                for task in Path(f"/proc/{pids[1]}/task").iterdir()
                for kind in ("voluntary", "nonvoluntary")]

    def is_asleep():
        before = switches()
        time.sleep(0.2)
        return switches() == before and sandbox.process_state(pids[1]) == "S"

    sandbox.wait_until(is_asleep)
    # Two listeners, and two connections for each of its two neighbours.
    assert len(holdings.tcp_sockets(pids[1])) == 6
    assert jobs.finish(job).stdout == "5 ranks traded\n"
