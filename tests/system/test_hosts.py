"""Growing a job onto hosts, and draining them."""

import contextlib
import json
import os
import re
import signal

import pytest

from harness import sandbox, sites
from harness.hosts import Cluster


def shoal_on(host):
    names = {pid: sandbox.name_of(pid) or "" for pid in host.processes()}
    return {name: pid for pid, name in names.items()
            if name.startswith(("shoal", "steady", "poisson", "relay"))}


def host_states(job):
    return {host["name"]: host["state"] for host in job.shoal("status")["hosts"]}


def checksum(result):
    assert "The answer is right." in result.stdout
    return re.search(r"^checksum +(\w+)$", result.stdout, re.MULTILINE)[1]


def test_a_job_leaves_its_hosts_for_others_and_ends_with_the_same_bits(prefix, users_prefix,
                                                                       sanitized):
    with contextlib.closing(Cluster(5)) as hosts:
        hosts.start_sshd(sites.USER)
        site = sites.Site(prefix, users_prefix, hosts.wrapper)
        solver = [site.example("poisson"), 200 if sanitized else 400]
        undisturbed = site.mpiexec("-n", 4, *solver)

        gate = 'until [ -e go ]; do sleep 0.02; done; exec "$@"'
        job = site.start("-hosts", "node2:2,node3:2", "sh", "-c", gate, "sh", *solver)
        job.wait_until(lambda: site.shoal("grow", job.pid, "node4:2", "node5:2",
                                          check=False).returncode == 0)
        assert not shoal_on(hosts[3]) and not shoal_on(hosts[4])
        (site.folder / "go").touch()
        job.wait_for("^residual")
        job.shoal("pause")  # so that it cannot end too soon
        assert job.shoal("drain", "node2", "node3")["moved"] == [0, 1, 2, 3]
        assert job.ranks("host") == ["node4", "node4", "node5", "node5"]
        for host in hosts[1], hosts[2]:
            assert not shoal_on(host) and not host.shm_files()
            hosts.cut(host)
        job.shoal("resume")
        result = job.wait()
        assert checksum(result) == checksum(undisturbed) and result.stderr == ""
        assert result.stdout.count("went from process") == 4
        site.close()


def test_rebalancing_draining_and_adding_again(site, hosts):
    job = site.start("-hosts", "node2:4", site.program("steady"))
    job.advance()
    assert job.shoal("grow", "node3:2", "node1:2", "--rebalance")["moved"] == [2, 3]
    assert job.ranks("host") == ["node2", "node2", "node1", "node3"]
    pids = job.ranks("pid")

    assert job.shoal("drain", "node2", "--dry-run")["moved"] == [0, 1]
    assert job.ranks("pid") == pids
    job.shoal("drain", "NODE2")
    assert job.ranks("pid")[2:] == pids[2:] and not shoal_on(hosts[1])
    assert host_states(job) == {"node2": "drained", "node3": "up", "node1": "up"}
    assert job.shoal("drain", "node2")["moved"] == []
    assert "has been drained" in job.shoal("move", 0, "--to", "node2", ok=False)["causes"][0]
    job.advance()

    # mpiexec stays on its host.
    job.shoal("grow", "node2")
    job.shoal("drain", "node1", "node3")
    assert job.ranks("host") == ["node2"] * 4 and not shoal_on(hosts[0])
    job.advance()
    assert job.stop().stderr == ""


def test_what_cannot_be_met_changes_nothing(site):
    job = site.start("-hosts", "node2:2", site.program("steady"))
    job.advance()
    before = job.ranks("pid"), host_states(job)
    for words, cause in [
        (["drain", "node2"], "no other host of the job can take rank 0"),
        (["drain", "node3"], "'node3' is not a host of the job, which has node2"),
        (["grow", "nowhere", "--rebalance"], "cannot start on host nowhere"),
        (["shrink", "node2"], "has not called Shoal_Resize_init"),
        (["replace", 2], "the job has no rank 2"),
    ]:
        assert cause in job.shoal(*words, ok=False)["causes"][0]
        assert (job.ranks("pid"), host_states(job)) == before
    for words in ["grow", job.pid, "a:none"], ["drain", job.pid], ["resize", job.pid, 0]:
        assert site.shoal(*words, check=False).returncode == 2

    job.shoal("grow", "nowhere")
    assert "cannot start on host nowhere" in job.shoal("drain", "node2", ok=False)["causes"][0]
    assert job.ranks("pid") == before[0]
    job.advance()
    job.stop()


def test_sigterm_to_a_daemon_drains_its_host(site, hosts):
    job = site.start("-hosts", "node2:2,node3", site.program("steady"))
    job.advance()
    os.kill(shoal_on(hosts[1])["shoal-daemon"], signal.SIGTERM)
    job.wait_until(lambda: not shoal_on(hosts[1]))
    assert job.ranks("host") == ["node3"] * 3

    os.kill(shoal_on(hosts[2])["shoal-keeper"], signal.SIGTERM)
    job.wait_until(lambda: "got SIGTERM, but the host is kept" in job.stderr)
    job.advance()
    job.stop()


def test_a_host_is_given_back_while_another_is_still_joining(site, hosts):
    job = site.start("-hosts", "node2:2", site.program("steady"), env={"SHOAL_STEP_DELAY": "100"})
    job.advance()
    growing = site.start_shoal("grow", job.pid, "node3:2", "--rebalance", "--json", "--progress")
    while json.loads(growing.stderr.readline())["step"] != "launch":
        pass
    assert job.shoal("drain", "node2")["moved"] == [0]
    assert json.loads(growing.communicate()[0])["moved"] == [1]
    assert job.ranks("host") == ["node3"] * 2 and not shoal_on(hosts[1])
    job.stop()


@pytest.mark.parametrize("words", [["drain", "a"], ["grow", "d:4", "--rebalance"]])
def test_ranks_that_share_a_host_stay_together(local_site, mpicc, words):
    source = """
        #include <mpi.h>
        #include <stdio.h>
        int main(int argc, char** argv) {
          MPI_Comm half, shared;
          int rank;
          MPI_Init(&argc, &argv);
          MPI_Comm_rank(MPI_COMM_WORLD, &rank);
          MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
          MPI_Comm_split_type(half, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared);
          puts("ready");
          fflush(stdout);
          MPI_Recv(0, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }"""
    job = local_site.start("-hosts", "a:4,b:2,c:3", "-n", 4, local_site.copy(mpicc(source)))
    job.wait_for("ready", 4)
    job.shoal(*words)
    assert job.ranks("host") == list("bcbc" if words[0] == "drain" else "adad")


def test_a_program_grows_and_drains_its_own_job(site):
    result = site.mpiexec("-hosts", "node2:2", site.program("family"), "grow_and_drain", "node3",
                          "node2")
    assert "grow_and_drain went right" in result.stdout
