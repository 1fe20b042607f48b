"""A new process takes over a rank: programs/relay.c."""

import os
import re
import signal
import subprocess

import pytest

from harness import sandbox


def processes_of(job, rank):
    return re.findall(rf"^process (\d+) of rank {rank} on (\S+): (.*)$", job.stdout, re.MULTILINE)


def standbys(job):
    return [(one["host"], one["state"]) for one in job.shoal("status")["standbys"]]


@pytest.mark.parametrize("settings", [{}, {"SHOAL_RECV_POOL_MAX": "0"}], ids=["credit", "none"])
def test_a_stream_survives_100_replacements_of_its_receiver(site, sanitized, settings):
    count = 6 if sanitized or settings else 100
    (site.folder / "hosts").write_text("node1:2\nnode2\nnode3 spare\n")
    job = site.start("-f", "hosts", "--standby", 1, "--stdin", 1, site.program("relay"),
                     stdin=subprocess.PIPE, env=settings)
    job.process.stdin.write("".join(f"line {number}\n" for number in range(count + 1)))
    job.process.stdin.flush()
    job.advance()
    job.wait_until(lambda: standbys(job) == [("node3", "waiting")])
    [standby] = job.shoal("status")["standbys"]
    peers = job.ranks("pid")[::2]

    assert job.shoal("replace", 1)["host"] == "node3"
    assert job.ranks("pid")[1] == standby["pid"] and standbys(job) == []
    places = ["node1", "node3"] + [f"node{number % 3 + 1}" for number in range(count - 1)]
    script = "".join(f'"$0" replace {job.pid} 1 --to {host}\n' for host in places[2:])
    site.run("sh", "-ec", script, site.prefix / "bin/shoal", deadline=240)
    job.advance()
    assert job.ranks("pid")[::2] == peers
    assert job.stop().stderr == ""
    assert processes_of(job, 1) == [(str(number), host, f"line {number}")
                                    for number, host in enumerate(places)]


@pytest.mark.parametrize("habit, cause", [
    ("deaf", "rank 1 has not called Shoal_Handover within 2 s"),
    ("open", "rank 1 has a request that it has not waited for"),
    ("unnamed", "rank 1 has a communicator of 1 ranks with no name"),
])
def test_a_rank_that_does_not_hand_over_goes_on(local_site, habit, cause):
    (local_site.folder / habit).touch()
    job = local_site.start("-n", 3, "--standby", 1, local_site.program("relay"), habit)
    job.advance()
    pids = job.ranks("pid")
    patience = ["--timeout", 2] if habit == "deaf" else []
    assert cause in job.shoal("replace", 1, *patience, ok=False)["causes"][0]
    assert job.ranks("pid") == pids and standbys(job) == [("testhost", "waiting")]
    job.advance()
    (local_site.folder / habit).unlink()
    job.shoal("replace", 1)
    job.advance()
    job.stop()


def test_a_successor_that_does_not_come_changes_nothing(local_site):
    job = local_site.start("-n", 2, "--standby", 1, local_site.program("relay"))
    job.advance()
    job.wait_until(lambda: standbys(job) == [("testhost", "waiting")])
    os.kill(job.shoal("status")["standbys"][0]["pid"], signal.SIGKILL)
    job.wait_until(lambda: "a standby on testhost was killed" in job.stderr)
    for program, cause in ("./nothing", "No such file"), ("false", "status 1 before MPI_Init"):
        result = local_site.shoal("replace", job.pid, 1, "--", program, "--json", check=False)
        assert result.returncode == 1 and cause in result.stderr
    job.advance()
    job.stop()
    assert len(processes_of(job, 1)) == 1


def test_an_old_process_that_will_not_exit_is_killed(local_site):
    job = local_site.start("-n", 2, local_site.program("relay"), "clinging",
                           env={"SHOAL_OPERATION_TIMEOUT": "5"})
    job.advance()
    old = job.ranks("pid")[1]
    (local_site.folder / "clinging").touch()
    job.shoal("replace", 1)
    assert sandbox.process_state(old) is None
    (local_site.folder / "clinging").unlink()
    job.advance()
    job.stop()


def test_a_replacement_moves_and_restarts_and_standbys_follow(local_site):
    job = local_site.start("-hosts", "a:3,b,c", "-n", 3, "--standby", 2, "-l",
                           local_site.program("relay"))
    job.advance()
    job.wait_until(lambda: standbys(job) == [("b", "waiting"), ("c", "waiting")])
    assert job.shoal("replace", 2, "--to", "c")["host"] == "c"
    job.wait_for(r"^\[2\] process 1 of rank 2")
    job.move(2, to="a")
    job.shoal("drain", "b")
    job.wait_until(lambda: standbys(job) == [("c", "waiting")])
    job.shoal("checkpoint", "saved", "--stop")
    job.wait(75)

    job = local_site.restart("saved", "-hosts", "d:3,e")
    job.advance()
    assert job.shoal("replace", 2)["host"] == "e"
    job.advance()
    (local_site.folder / "stop").touch()
    assert "[2] process 2 of rank 2" in job.wait().stdout


def test_the_example_is_replaced_by_a_newer_build(local_site):
    job = local_site.start("-n", 2, local_site.example("tally"), stdin=subprocess.PIPE)
    job.wait_for("edition 1 goes on from number 1")
    local_site.example("tally2")
    said = local_site.shoal("replace", "tally", 1, "--", "./tally2").stdout
    assert said.startswith("replaced rank 1, on testhost")
    job.wait_for("edition 2 goes on")
    job.shoal("replace", 1)
    count, total = map(int, re.search(r"edition 2: the sum of (\d+) numbers is (\d+)",
                                      job.wait().stdout).groups())
    assert total == count * (count + 1) // 2 > 0
