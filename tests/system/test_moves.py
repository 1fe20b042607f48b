"""What the daemons do for a move: processes, standard streams, signals and CPUs."""

import os
import random
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import holdings, sites
from harness.sandbox import wait_until
from test_core_binding import cpus  # noqa: F401 (a fixture)


def start(site, *flags, hosts="a:2,b:1,c:1", ranks=3, program="steady", **options):
    job = site.start("-hosts", hosts, "-n", ranks, *flags, site.program(program), **options)
    job.advance()
    return job


def is_gone(pid):
    return not Path(f"/proc/{pid}").exists()


def daemon_of(pid):
    return holdings.status_number(pid, "PPid")


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def test_a_rank_goes_on_in_a_new_process_on_another_host(site):
    job = start(site, hosts="node1:1,node2:1,node3:1", ranks=2)
    before = job.ranks("pid")
    job.move(1, to="node3")
    job.wait_for("^rank 1 on node3$")
    after = job.ranks("pid")
    assert job.ranks("host") == ["node1", "node3"]
    assert after[0] == before[0] and after[1] != before[1]
    wait_until(lambda: is_gone(before[1]))
    assert job.stop().stderr == ""


def test_ranks_of_several_hosts_move_together_and_an_empty_host_takes_them_back(local_site):
    job = start(local_site)
    for host in "cab":
        job.move(0, 1, 2, to=host)
        job.advance()
        assert job.ranks("host") == [host] * 3
    assert job.ranks("moves") == [3] * 3
    assert job.stop().stderr == ""


def test_a_rank_that_moves_during_a_pause_stays_paused(local_site):
    job = start(local_site)
    job.shoal("pause")
    job.move(1, to="c")
    assert job.shoal("status")["job"]["state"] == "paused"
    assert [holdings.tcp_sockets(pid) for pid in job.ranks("pid")] == [[]] * 3
    job.shoal("resume")
    job.advance()
    job.stop()


def test_a_dry_run_changes_nothing(local_site):
    job = start(local_site)
    pids = job.ranks("pid")
    job.shoal("move", 0, "--to", "b", "--dry-run")
    assert (job.ranks("pid"), job.ranks("host")) == (pids, ["a", "a", "b"])
    assert children_of(daemon_of(pids[2])) == [pids[2]]
    job.move(0, to="b")
    job.stop()


def test_a_script_that_waits_is_named_and_one_that_execs_is_no_obstacle(local_site):
    steady = local_site.program("steady")
    job = local_site.start("-hosts", "a:2,b:1", "-n", 1, "bash", "-c", f"{steady}; exit", ":",
                           "-n", 1, "bash", "-c", f"exec {steady}")
    job.advance()
    refusal = str(job.shoal("move", 0, 1, "--to", "b", ok=False))
    assert re.search(r"rank 0 runs under .*bash.* with exec", refusal) and "rank 1" not in refusal
    job.move(1, to="b")
    job.stop()


@pytest.fixture
def own_site(local_site):
    """With a copy of the product to spoil."""
    local_site.prefix = sites.install(local_site.build)
    yield local_site
    shutil.rmtree(local_site.prefix)


def replace_restorer(site, script):
    restorer = site.prefix / "libexec/shoal-restorer"
    restorer.write_text(f"#!/bin/sh\n{script}\n")
    return restorer


def test_without_a_working_restorer_the_rank_stays(own_site):
    job = start(own_site)
    restorer = replace_restorer(own_site, "kill -SEGV $$")
    assert "new process was killed by SIGSEGV" in str(job.shoal("move", 0, "--to", "b", ok=False))
    restorer.unlink()
    assert re.search("cannot run .*shoal-restorer.*: No such file",
                     str(job.shoal("move", 0, "--to", "b", ok=False)))
    job.advance()
    shutil.copy(own_site.build / "libexec/shoal-restorer", restorer)
    job.move(0, to="b")
    job.stop()


def test_a_half_built_process_ends_with_its_daemon(own_site):
    job = start(own_site)
    replace_restorer(own_site, "echo $$ >restorer.new; mv restorer.new restorer; exec sleep 600")
    move = own_site.start_shoal("move", job.pid, 0, "--to", "c")
    note = own_site.folder / "restorer"
    job.wait_until(note.exists)
    restorer = int(note.read_text())
    os.kill(daemon_of(restorer), signal.SIGKILL)
    wait_until(lambda: is_gone(restorer))
    assert move.wait() == 1
    job.stop()


def test_output_keeps_its_order_and_its_unfinished_lines(local_site):
    job = start(local_site, "--output-filename", "copies", program="talker")
    job.tour(12, ranks=[0, 2], hosts="abc")
    result = job.stop()
    rounds = [str(n) for n in range(int(re.search(r"right after (\d+)", result.stdout)[1]))]
    assert result.stderr.split("\n") == ["", *rounds]
    for rank in range(3):
        copy = (local_site.folder / f"copies/1/rank.{rank}/stdout").read_text()
        for output in (result.stdout, copy):
            assert re.findall(rf"^line {rank} (\d+)$", output, re.MULTILINE) == rounds


@pytest.mark.parametrize("size, readers", [(5000, "0"), (400_000, "0"), (400_000, "all")])
def test_input_follows_its_reader(local_site, size, readers):
    source = local_site.folder / "source"
    source.write_bytes(random.Random(1).randbytes(size))
    with source.open() as stdin:
        job = start(local_site, "--stdin", readers, program="talker", stdin=stdin)
        job.tour(6, ranks=[0], hosts="abc")
        assert os.lseek(stdin.fileno(), 0, os.SEEK_CUR) <= 192 << 10  # moves do not pile it up
    (local_site.folder / "read").touch()
    job.tour(8, ranks=[0, 2], hosts="abc")
    job.wait_for("has read all", count=3)
    for rank in range(3):
        expected = source.read_bytes() if readers in ("all", str(rank)) else b""
        assert (local_site.folder / f"input.{rank}").read_bytes() == expected
    job.stop()


def test_input_that_comes_after_a_move_finds_the_rank(local_site):
    job = start(local_site, program="talker", stdin=subprocess.PIPE)
    (local_site.folder / "read").touch()
    job.move(0, to="c")
    job.process.stdin.write("late\n")
    job.process.stdin.close()
    job.process.stdin = None
    job.wait_for("^rank 0 has read all$")
    assert (local_site.folder / "input.0").read_text() == "late\n"
    job.stop()


def test_signals_reach_the_new_process_and_its_end_is_reported(local_site):
    job = start(local_site, program="talker")
    job.move(1, to="c")
    os.kill(job.pid, signal.SIGUSR1)
    assert sorted(job.wait_for(r"^rank (\d) got a signal$", count=3)) == ["0", "1", "2"]
    os.kill(job.ranks("pid")[1], signal.SIGKILL)
    assert re.search(r"rank 1 .*\bc\b.* killed by signal 9", job.wait(status=137).stderr)


def masks(job):
    """For each rank, the CPUs on which all of its threads agree."""
    found = []
    for pid in job.ranks("pid"):
        [mask] = {tuple(sorted(os.sched_getaffinity(int(task))))
                  for task in os.listdir(f"/proc/{pid}/task")}
        found.append(mask)
    return found


def test_ranks_are_bound_again_as_they_come_and_go(local_site, cpus):  # noqa: F811
    local_site.wrapper += ["taskset", "-c", ",".join(map(str, cpus))]
    both, job = tuple(cpus), start(local_site)
    first, second, alone = masks(job)
    assert ({first, second}, alone) == ({both[:1], both[1:]}, both)
    job.move(0, to="b")
    assert masks(job) == [second, second, first]  # rank 1 keeps its core
    job.move(1, to="b")
    assert masks(job) == [both] * 3
    job.move(2, to="a")
    assert masks(job) == [first, second, first]
    job.stop()


def test_a_host_that_cannot_bind_as_asked_takes_the_rank_and_warns(local_site, cpus):  # noqa: F811
    local_site.wrapper += ["taskset", "-c", ",".join(map(str, cpus))]
    job = start(local_site, "--map-by", "slot:PE=2", hosts="a:1,b:1", ranks=2)
    job.move(0, to="b")
    assert re.search("b: 2 rank.* PE=2 .* so its ranks are not bound", job.stop().stderr)


def test_daemons_keep_nothing_of_a_move(local_site):
    job = start(local_site, hosts="a:2,b:1")
    daemons = [daemon_of(pid) for pid in job.ranks("pid")[1:]]

    def held():
        return [(len(holdings.descriptors(pid)), holdings.status_number(pid, "Threads"),
                 len(children_of(pid))) for pid in daemons]

    before = held()
    job.tour(20, ranks=[0], hosts="ab")
    job.shoal("move", 0, "--to", "b", "--dry-run")
    job.shoal("checkpoint", "saved")
    wait_until(lambda: held() == before)
    job.stop()
