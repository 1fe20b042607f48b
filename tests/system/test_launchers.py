"""Starting daemons on other hosts, and how they find and trust mpiexec."""

import json
import shutil
import socket
import struct
from pathlib import Path

import pytest

from harness import jobs, sandbox

AWKWARD = ["two words", "it's", '"q"', "$HOME", "`id`", "a\nb", "", "*", "é;&|<>\\"]
# The frozen greeting: magic, protocol, release, nonce.
GREETING = struct.Struct("<8sI36s16s")


@pytest.fixture
def launcher(tmp_path):
    """launcher(body) gives flags for a launcher that, after `body`, runs its words right here."""

    def write(body=""):
        path = tmp_path / "launcher"
        path.write_text(f'#!/bin/sh\ncd "{tmp_path}"\nhost=$1\nshift\n{body}\nexec sh -c "$*"\n')
        path.chmod(0o755)
        return ["-launcher-exec", path]

    return write


def test_awkward_words_and_paths_cross_ssh_unchanged(prefix, ssh_cluster, tmp_path):
    moved = tmp_path / "it's a $prefix"
    for folder in ("bin", "lib", "libexec"):
        shutil.copytree(prefix / folder, moved / folder, symlinks=True)
    program = moved / 'say "$it"'
    program.write_text("#!/usr/bin/python3\nimport json, os, sys\n"
                       "print(json.dumps([os.uname()[1], os.getcwd(), os.environ['V'], sys.argv]))")
    program.chmod(0o755)
    value = " ".join(AWKWARD)
    result = ssh_cluster.mpiexec(moved)("-hosts", "node1,node2,10.0.0.3", "-wdir", moved, program,
                                        *AWKWARD, env={"V": value})
    assert sorted(map(json.loads, result.stdout.splitlines())) == [
        [name, str(moved), value, [str(program), *AWKWARD]] for name in ssh_cluster.names]


def test_a_mistyped_host_gets_one_message(prefix, ssh_cluster):
    result = ssh_cluster.mpiexec(prefix)("-hosts", "node2,ndoe3", "-n", 100, "echo", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("mpiexec: cannot start on host ndoe3: ssh exited with status")
    assert result.stderr.count("mpiexec:") == 1 and "Could not resolve" in result.stderr


def test_a_job_outlives_its_ssh_but_not_mpiexec(prefix, ssh_cluster):
    job = ssh_cluster.mpiexec(prefix).start("-hosts", "node2", "sh", "-c", "echo $$; exec cat",
                                            stdin=jobs.subprocess.PIPE)
    rank = int(job.stdout.readline())
    ssh = int(Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text())
    jobs.run(["kill", "-KILL", ssh])
    sandbox.wait_until(lambda: not sandbox.process_state(ssh))
    print("still here", file=job.stdin, flush=True)
    assert job.stdout.readline() == "still here\n"
    job.kill()
    sandbox.wait_until(lambda: not sandbox.process_state(rank))


def test_only_other_hosts_need_the_launcher(mpiexec, launcher, tmp_path):
    hosts = "testhost,localhost,127.0.0.1,testhost.a,testhost.b"
    result = mpiexec(*launcher('echo "$host" >>hosts'), "-hosts", hosts, "printenv",
                     "MPI_LOCALNRANKS")
    assert result.stdout.split().count("1") >= 2
    assert sorted((tmp_path / "hosts").read_text().split()) == ["testhost.a", "testhost.b"]


def test_a_launcher_that_does_not_exist_is_named(mpiexec):
    result = mpiexec("-launcher-exec", "/no/rsh", "-hosts", "a,b", "true", check=False)
    assert result.returncode == 1
    assert "'/no/rsh'" in result.stderr and result.stderr.count("\n") == 1


def test_without_a_tree_hosts_start_64_at_a_time(mpiexec, launcher, tmp_path):
    (tmp_path / "started").touch()
    hosts = ",".join(f"h{number}" for number in range(80))
    with open(tmp_path / "gate", "w") as gate:
        jobs.run(["flock", gate.fileno()], pass_fds=[gate.fileno()])
        job = mpiexec.start(*launcher("echo >>started; flock --shared gate true"), "-hosts", hosts,
                            "printenv", "PMI_RANK", env={"SHOAL_LAUNCH_FANOUT": "0"})
        sandbox.wait_until(lambda: (tmp_path / "started").stat().st_size >= 64)
        assert len(Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()) == 64
    assert sorted(map(int, jobs.finish(job).stdout.split())) == list(range(80))


def test_a_launcher_that_hangs_is_ended_with_the_job(mpiexec, launcher):
    before = sandbox.processes()
    result = mpiexec(*launcher("sleep 100"), "--timeout", 1, "-hosts", "slow", "true", check=False)
    assert result.returncode == 124 and "no answer from slow" in result.stderr
    sandbox.wait_until(lambda: sandbox.processes() == before)


def peer_of_daemon(prefix, cluster, **options):
    result = cluster.mpiexec(prefix)("-hosts", "node2", "ss", "-Htn", "state", "established",
                                     **options)
    return result.stdout.split()[-1].partition(":")[0]


def test_a_daemon_finds_the_path_that_works(prefix, cluster):
    for host in cluster.hosts:
        host.ip("link delete eth0")
        for name, address in (("docker0", "172.17.0.1/16"), ("ib0", f"10.9.0.{host.name[-1]}/24")):
            host.ip(f"link add {name} type veth peer name {name}-end",
                    f"address add {address} dev {name}", f"link set {name} arp off up",
                    f"link set {name}-end up")
    cluster.add_network("eth1", "10.1.0")
    assert peer_of_daemon(prefix, cluster) == "10.1.0.1"


@pytest.mark.parametrize("subnet", ["10.0.0", "10.1.0"])
def test_a_daemon_keeps_to_the_netmask(prefix, cluster, subnet):
    cluster.add_network("eth1", "10.1.0")
    assert peer_of_daemon(prefix, cluster, env={"SHOAL_NETMASK": f"{subnet}.0/24"}) == f"{subnet}.1"


def test_a_daemon_that_cannot_call_back_says_where_it_tried(prefix, cluster):
    cluster[1].ip("link set eth0 down")
    result = cluster.mpiexec(prefix)("-hosts", "node2", "true", check=False)
    assert result.returncode == 1
    assert "node2" in result.stderr and "10.0.0.1 (Network is unreachable)" in result.stderr


@pytest.mark.parametrize("change, complaint", [
    ("b[8:18] = bytes([99, 0, 0, 0]) + b'9.9.9-'", "mpiexec is Shoal 9.9.9- (protocol 99), but"),
    ("b[-1] ^= 1", "lacks the job's secret"),
])
def test_a_daemon_refuses_another_build_or_another_secret(mpiexec, launcher, change, complaint):
    edit = f"import os; b = bytearray(os.read(0, 999)); {change}; os.write(1, b)"
    flags = launcher(f'/usr/bin/python3 -c "{edit}" | sh -c "$*"; exit')
    result = mpiexec(*flags, "-hosts", "far", "echo", "ran", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "host far" in result.stderr and complaint in result.stderr


def answer_to(port, words):
    """All that mpiexec says before it hangs up."""
    with socket.create_connection(("127.0.0.1", port), timeout=30) as stranger:
        stranger.sendall(words)
        return stranger.makefile("rb").read()


def test_mpiexec_refuses_strangers_and_goes_on(mpiexec, launcher, tmp_path):
    jobs.run(["mkfifo", tmp_path / "go"])
    job = mpiexec.start(*launcher("cat go"), "-hosts", "far", "ss", "-Hltn")
    listener = sandbox.wait_until(lambda: jobs.run(["ss", "-Hltn"]).stdout)
    port = int(listener.split()[3].partition(":")[2])

    magic, protocol, release, _ = GREETING.unpack(answer_to(port, bytes(64)))
    assert magic == b"Shoal\0\0\0"
    assert len(answer_to(port, GREETING.pack(magic, protocol + 1, release, b""))) == GREETING.size
    wrong_proof = GREETING.pack(magic, protocol, release, b"") + bytes(4 + 32)
    assert len(answer_to(port, wrong_proof)) == GREETING.size + 32

    silent = [socket.create_connection(("127.0.0.1", port), timeout=30) for _ in range(600)]
    assert silent[0].recv(1) == b""
    assert len(list(Path(f"/proc/{job.pid}/fd").iterdir())) < 550
    (tmp_path / "go").write_text("")
    # The rank lists the listeners: once the last daemon has called, there is none.
    result = jobs.finish(job)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    for stranger in silent:
        stranger.close()
