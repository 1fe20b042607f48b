"""Ranks find each other on hosts with several interfaces, and keep strangers out."""

import random
import socket

import pytest

from harness import jobs

HOSTS = ["-hosts", "node1,node2,node3"]
# all_pairs sends more than this to each other rank.
BYTES_PER_PAIR = 4 << 20


def add_dead_end(host, interface, address):
    """An interface that is up and swallows every packet, so that a dial gets no answer at all."""
    host.ip(f"link add {interface} type veth peer name {interface}-end",
            f"address add {address} dev {interface}",
            f"link set {interface} arp off up", f"link set {interface}-end up")


def test_the_path_that_works_is_found(prefix, program, cluster):
    # The real network is made again last, so that it is nobody's first guess.
    for number, host in enumerate(cluster.hosts, 1):
        host.ip("link delete eth0")
        add_dead_end(host, "docker0", "172.17.0.1/16")
        add_dead_end(host, "ib0", f"10.9.0.{number}/24")
    cluster.add_network("eth1", "10.0.0")
    # Linux gives up on a silent address after two minutes, which is far past this deadline.
    result = cluster.mpiexec(prefix)(*HOSTS, "-n", 3, program("all_pairs"), deadline=30)
    assert (result.stdout, result.stderr) == ("3 ranks traded\n", "")


@pytest.mark.parametrize("setting, mask, used, unused", [
    ("SHOAL_NETMASK", "10.0.0.0/24", "eth0", "eth1"),
    ("SHOAL_NETMASK", "10.1.0.0/24", "eth1", "eth0"),
    ("MPICH_NETMASK", "10.1.0.0/255.255.255.0", "eth1", "eth0"),
])
def test_the_netmask_picks_the_network(prefix, program, cluster, setting, mask, used, unused):
    cluster.add_network("eth1", "10.1.0")
    cluster.mpiexec(prefix)("-env", setting, mask, *HOSTS, "-n", 3, program("all_pairs"))
    for host in cluster.hosts:
        assert host.bytes_sent(used) > 2 * BYTES_PER_PAIR
        assert host.bytes_sent(unused) < BYTES_PER_PAIR / 16


def test_a_netmask_that_fits_no_interface_is_named(prefix, program, cluster):
    result = cluster.mpiexec(prefix)(*HOSTS, "-n", 3, program("all_pairs"), check=False,
                                     env={"SHOAL_NETMASK": "10.5.0.0/24"})
    assert result.returncode != 0
    assert "10.5.0.0" in result.stderr


def listeners(pid):
    """The family and address of each socket that the process listens on."""
    found = []
    for line in jobs.run(["ss", "-Hlnp", "--tcp", "--unix"]).stdout.splitlines():
        if f"pid={pid}," not in line:
            continue
        kind, place = line.split()[0], line.split()[4]
        if kind == "tcp":
            found.append((socket.AF_INET, ("127.0.0.1", int(place.rpartition(":")[2]))))
        else:
            found.append((socket.AF_UNIX, place.replace("@", "\0", 1)))
    return found


def call(family, address):
    stranger = socket.socket(family)
    stranger.settimeout(20)
    stranger.connect(address)
    return stranger


def is_hung_up_on(stranger, words):
    """A listener may answer with a greeting or a refusal, but then it must close."""
    try:
        stranger.sendall(words)
        return any(not stranger.recv(4096) for _ in range(8))
    except ConnectionError:
        return True


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_a_rank_refuses_strangers_and_goes_on(mpiexec, start_paused, transport):
    job, pids = start_paused(mpiexec, 4, env={"SHOAL_TRANSPORTS": transport})
    silent = []
    for pid in pids:
        assert listeners(pid)
        for listener in listeners(pid):
            for words in (b"GET / HTTP/1.0\r\n" * 100, bytes(4096), b"\xff" * 4096,
                          random.Random(1).randbytes(4096)):
                with call(*listener) as stranger:
                    assert is_hung_up_on(stranger, words)
            call(*listener).close()
            silent += [call(*listener), call(*listener)]
            silent[-1].sendall(b"S")
    # Ranks 0 and 2 have yet to connect, and do so while the silent strangers are still there.
    result = jobs.finish(job)
    assert (result.returncode, result.stdout) == (0, "4 ranks traded\n"), result.stderr
