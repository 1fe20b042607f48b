"""The sandbox and the test hosts are what the other tests take them for."""

import signal
import socket
import sys

import pytest

from harness import jobs, sandbox, sites


def test_loopback_is_the_only_interface_with_an_address():
    lines = jobs.run(["ip", "-oneline", "address"]).stdout.splitlines()
    assert {line.split()[1] for line in lines} == {"lo"}
    assert socket.gethostname() == "testhost"


def test_commands_start_with_no_signal_blocked_or_ignored():
    status = jobs.run(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]).stdout
    wanted = 1 << (signal.SIGINT - 1) | 1 << (signal.SIGTERM - 1)
    assert [int(line.split()[1], 16) & wanted for line in status.splitlines()] == [0, 0]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_a_killed_sandbox(ending):
    before = sandbox.processes()
    script = "setsid sleep 100 & echo started; wait"
    process = jobs.start([sandbox.ROOT / "tools/sandbox", "sh", "-c", script])
    assert process.stdout.readline() == "started\n"
    process.send_signal(ending)
    sandbox.wait_until(lambda: sandbox.processes() <= before)


def test_a_program_started_in_a_sandbox_gets_one_of_its_own():
    script = "from harness import sandbox; sandbox.enter(); print(sorted(sandbox.processes()))"
    pids = jobs.run([sys.executable, "-c", script], cwd=sandbox.ROOT / "tests").stdout
    assert len(pids.split(",")) == 2  # the sandbox's first process, and the program


def test_a_missed_deadline_shows_the_output():
    with pytest.raises(jobs.DeadlineMissed, match="so far"):
        jobs.run(["sh", "-c", "echo so far; sleep 100"], deadline=2)


def test_hosts_have_their_own_name_memory_and_clock(cluster):
    assert [host.run("hostname").stdout.strip() for host in cluster.hosts] == cluster.names
    cluster[1].run("touch", "/dev/shm/mine")
    assert [host.shm_files() for host in cluster.hosts] == [[], ["mine"], []]
    clock = [sys.executable, "-c", "import time; print(time.monotonic())"]
    assert float(cluster[1].run(*clock).stdout) > float(cluster[0].run(*clock).stdout) + 3600


def test_the_quick_launcher_behaves_like_ssh(cluster):
    words = ["-x", "10.0.0.3", "echo", "$(hostname)", "${KEPT:-dropped}"]
    assert cluster[0].run(cluster.launcher, *words, env={"KEPT": "1"}).stdout == "node3 dropped\n"
    assert cluster[0].run(cluster.launcher, "node9", "true", check=False).returncode == 255


def test_ssh_crosses_the_network(ssh_cluster):
    before = ssh_cluster[1].packets_sent("eth0")
    assert ssh_cluster[0].run(ssh_cluster.ssh, "node2", "hostname").stdout == "node2\n"
    assert ssh_cluster[1].packets_sent("eth0") > before + 5


def test_at_a_site_ranks_have_no_privileges(site):
    script = "echo $(hostname) $(id -u) $PWD $(grep ^CapEff /proc/self/status)"
    lines = site.mpiexec("-hosts", "node1,node2", "sh", "-c", script).stdout.splitlines()
    assert sites.USER.pw_uid != 0
    assert sorted(lines) == [f"{host} {sites.USER.pw_uid} {site.folder} CapEff: {0:016}"
                             for host in ("node1", "node2")]


@pytest.mark.parametrize("where", ["site", "local_site"])
def test_a_job_runs_until_it_is_told_to_stop(request, users_cluster, users_prefix, where):
    site = request.getfixturevalue(where)
    job = site.start("-hosts", "node1,node2:2", site.program("steady"))
    job.advance()
    assert sandbox.name_of(job.pid) == "mpiexec"
    assert job.stop().stderr == ""


def test_a_cut_link_carries_nothing_until_it_is_mended(site, hosts):
    hosts.cut(hosts[1])
    assert site.run("ssh", "-oConnectTimeout=1", "node2", "true", check=False).returncode == 255
    hosts.mend(hosts[1])
    assert site.run("ssh", "node2", "hostname").stdout == "node2\n"
