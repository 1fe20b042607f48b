"""Spawning as whole jobs see it: hosts, singletons, resources, moves and checkpoints."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import holdings, jobs, sandbox, sites


def children_by_host(result):
    return dict(re.findall(r"^child (\d+) on (\S+)$", result.stdout, re.MULTILINE))


def test_64_children_merge_and_reduce(mpiexec, program, sanitized):
    count = 16 if sanitized else 64
    assert len(children_by_host(mpiexec("-n", 2, program("family"), "once", count))) == count


@pytest.mark.parametrize("key", ["host", "hostfile"])
@pytest.mark.parametrize("singleton", [False, True])
def test_children_run_on_hosts_that_were_absent_at_launch(site, key, singleton):
    (site.folder / "hosts").write_bytes(b"\xef\xbb\xbfNODE2 slots=2\r\n\r\nnode3")
    command = [site.program("family"), "once", 4, key,
               "hosts" if key == "hostfile" else "node2:2,node3"]
    result = (site.run(*command, env=site.library_path) if singleton else
              site.mpiexec("-n", 2, *command))
    assert children_by_host(result) == {"0": "node2", "1": "node2", "2": "node3", "3": "node2"}


def test_children_take_free_slots_and_then_the_emptiest_host(site):
    result = site.mpiexec("-hosts", "node1:2,node2:1,node3:3", "-n", 1, site.program("family"),
                          "once", 6)
    places = children_by_host(result)
    assert [places[str(child)] for child in range(6)] == ["node1", "node2"] + ["node3"] * 4


def test_hosts_and_programs_that_do_not_come_leave_the_job_as_it_was(site):
    before = sandbox.processes()
    result = site.mpiexec("-n", 2, site.program("family"), "bad_host", "nowhere",
                          env={"SHOAL_START_TIMEOUT": "5"})
    assert result.stdout.count("bad_host went right") == 2 and result.stderr == ""
    sandbox.wait_until(lambda: sandbox.processes() <= before)


def test_a_program_without_mpiexec_spawns_and_waits_for_its_children(program, tmp_path):
    before = sandbox.processes()
    with (tmp_path / "output").open("w") as output:
        assert jobs.start([program("family"), "orphan"], stdout=output).wait(timeout=60) == 0
    assert "the orphan's last words" in (tmp_path / "output").read_text()
    sandbox.wait_until(lambda: sandbox.processes() == before)


@pytest.mark.parametrize("singleton", [False, True])
def test_a_child_that_aborts_ends_the_job(mpiexec, program, singleton):
    before = sandbox.processes()
    command = [program("family"), "child_aborts"]
    result = (jobs.run(command, check=False) if singleton
              else mpiexec("-n", 1, *command, check=False))
    assert result.returncode == (-signal.SIGTERM if singleton else 9)
    assert "rank 1 on testhost aborted the job with code 9" in result.stderr
    sandbox.wait_until(lambda: sandbox.processes() == before)


def test_a_killed_singleton_takes_its_children_along_and_cannot_be_moved(local_site):
    before = sandbox.processes()
    job = sites.Job(local_site, [*local_site.wrapper, local_site.program("family"), "steady"],
                    env=local_site.library_path)
    job.advance()
    refusal = local_site.shoal("checkpoint", "family", "saved", check=False)
    assert "rank 0" in refusal.stderr and "was not started by mpiexec" in refusal.stderr
    job.advance()
    os.kill(job.pid, signal.SIGKILL)
    job.wait(-signal.SIGKILL)
    sandbox.wait_until(lambda: sandbox.processes() <= before)
    assert "ended without calling MPI_Finalize" in job.stderr


def test_200_spawns_with_few_descriptors_leave_nothing_behind(local_site, sanitized):
    local_site.wrapper += ["prlimit", "--nofile=64"]
    job = local_site.start("-hosts", "a:2,b", "-n", 1, local_site.program("family"), "cycles",
                           stdin=subprocess.PIPE)

    def measure_after(cycles):
        done = job.stdout.count("done")
        print(cycles, file=job.process.stdin, flush=True)
        job.wait_for("^done$", done + 1)
        job.wait_until(lambda: job.ranks("channels") == [0])
        job.shoal("pause")
        pids = [pid for pid in sandbox.processes()
                if (sandbox.name_of(pid) or "").startswith(("mpiexec", "shoal-", "family"))]
        figures = {pid: (len(holdings.descriptors(pid)), holdings.status_number(pid, "RssAnon"))
                   for pid in pids}
        job.shoal("resume")
        return figures

    before = measure_after(5 if sanitized else 30)
    after = measure_after(10 if sanitized else 200)
    print(before, after)
    assert len(before) == 6 and after.keys() == before.keys()
    for pid, (descriptors, kib) in before.items():
        # mpiexec may not have closed the last command's socket yet.
        assert abs(after[pid][0] - descriptors) <= (pid == job.pid)
        # It also keeps an event for each spawn, and a line in its roster for each rank.
        assert sanitized or after[pid][1] - kib <= (256 if pid == job.pid else 64)
    job.wait()


def test_spawned_ranks_are_paused_and_moved(site):
    job = site.start("-hosts", "node1:2,node2:2,node3", "-n", 2, site.program("family"), "steady")
    job.advance()
    assert job.ranks("host") == ["node1", "node1", "node2", "node2"]
    job.tour(8, range(4), ["node1", "node2", "node3"])
    job.shoal("pause")
    assert job.ranks("channels") == [0] * 4
    job.move(1, 2, to="node2")
    job.shoal("resume")
    job.advance()
    job.stop()


def spawn_a_guest(job):
    guests = job.stdout.count("a guest")
    (job.site.folder / "spawn").touch()
    job.wait_for("^a guest of 4 ranks on Shoal$", guests + 1)


def test_a_job_with_spawned_ranks_restarts_and_spawns_again(prefix, local_site):
    site = local_site
    site.prefix = sites.install(prefix)
    job = site.start("-hosts", "a:2,b:2", "-n", 2, site.program("family"), "steady")
    spawn_a_guest(job)
    job.shoal("checkpoint", "saved", "--stop")
    job.wait(75)
    shutil.rmtree(site.prefix)
    [site.prefix] = site.folder.glob("saved/*/build-*")

    job = site.restart("saved", "-hosts", "c:3,d")
    spawn_a_guest(job)
    job.move(3, to="c")
    job.shoal("checkpoint", "saved", "--stop")
    job.wait(75)
    job = site.restart("saved")
    spawn_a_guest(job)
    events = site.shoal("events", job.pid).stdout
    assert "rank 3 has spawned rank 6" in events
    job.wait_until(lambda: job.ranks("rank") == [0, 1, 2, 3])
    job.stop()


def test_the_pool_example(prefix):
    result = jobs.run([prefix / "examples/pool", 3, 100000])
    assert result.stdout == "3 workers found 9592 primes below 100000\n"
