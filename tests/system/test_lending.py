"""`shoal lend`, `drain --release` and commands from other hosts, with allocations read from files.

tests/rigs has the same under real resource managers.
"""

import hashlib
import hmac
import json
import os
import signal
import socket
import struct
import time

import pytest

from harness import jobs, sandbox, sites
from system.test_resize import finish as finish_wave

CARDS = ".shoal/jobs"


def allocation(site, number, *hosts):
    """The variables of a PBS job with a slot for each of these."""
    path = site.folder / f"nodes.{number}"
    path.write_text("".join(f"{host}\n" for host in hosts))
    return {"PBS_JOBID": str(number), "PBS_NODEFILE": str(path)}


def cards(site):
    return list((site.folder / CARDS).glob("*.card"))


@pytest.fixture
def elsewhere(site, hosts):
    """The same user and home on node2."""
    with_ssh = hosts.wrapper[len(hosts[0].enter):]
    return sites.Site(site.build, site.prefix, [*hosts[1].enter, *with_ssh], folder=site.folder)


@pytest.fixture
def start(site):
    """A job in an allocation of its own on node1, once it has a card."""

    def start_job(*words):
        job = site.start("--name", "solve", *(words or [site.program("steady")]),
                         env=allocation(site, 1, *["node1"] * 4))
        job.wait_until(lambda: cards(site))
        return job

    return start_job


@pytest.fixture
def lend(site, elsewhere):
    """`shoal lend` on node2, with two slots there and on node3 unless it is given others."""

    def start_lender(*words, hosts=("node2", "node2", "node3", "node3"), number=2):
        return elsewhere.start_shoal("lend", "solve", *words, env=allocation(site, number, *hosts))

    return start_lender


def host_states(job):
    return {host["name"]: host["state"] for host in job.shoal("status")["hosts"]}


@pytest.mark.parametrize("recall", [signal.SIGUSR2, signal.SIGTERM])
def test_ranks_move_to_lent_hosts_and_back(start, lend, hosts, recall):
    before = [host.processes() for host in hosts.hosts[1:]]
    job = start()
    lender = lend()
    assert lender.stdout.readline() == "lent node2, node3 to solve; ranks 2-3 moved\n"
    assert sorted(job.ranks("host")) == ["node1", "node1", "node2", "node3"]
    assert [host["allocation"] for host in job.shoal("status")["hosts"]][:2] == [
        {"manager": "pbs", "id": "1", "lent": False}, {"manager": "pbs", "id": "2", "lent": True}]
    job.advance()
    lender.send_signal(recall)
    result = jobs.finish(lender)
    assert (result.returncode, result.stdout, result.stderr) == (
        0, "solve has given the hosts back; ranks 2-3 moved\n", "")
    assert job.ranks("host") == ["node1"] * 4
    sandbox.wait_until(lambda: [host.processes() for host in hosts.hosts[1:]] == before)
    job.advance()
    assert job.stop().stderr == ""


def test_a_lender_ends_with_the_job(start, lend):
    job = start()
    lender = lend("--json")
    job.wait_until(lambda: "node3" in job.ranks("host"))
    job.stop()
    result = jobs.finish(lender)
    report = json.loads(result.stdout)
    assert (result.returncode, report["reason"], report["hosts"]) == (
        0, "job-ended", ["node2", "node3"])
    assert report["job"] == {"id": f"node1:{job.pid}", "pid": None, "host": "node1",
                             "name": "solve"}
    assert not cards(job.site)


def test_a_lent_host_can_be_lent_again(start, lend):
    job = start()
    for _ in range(3):
        lender = lend(hosts=["node2"] * 4)
        assert lender.stdout.readline() == "lent node2 to solve; ranks 2-3 moved\n"
        lender.terminate()
        assert jobs.finish(lender).returncode == 0
    job.stop()


def test_a_malleable_program_grows_and_shrinks(start, lend, site):
    job = start(site.example("wave"))
    job.wait_for("ranks from step 0")
    lender = lend()
    assert lender.stdout.readline() == "lent node2, node3 to solve; ranks 4-7 joined\n"
    assert job.ranks("host") == ["node1"] * 4 + ["node2"] * 2 + ["node3"] * 2
    lender.send_signal(signal.SIGUSR2)
    assert jobs.finish(lender).stdout == "solve has given the hosts back; ranks 4-7 left\n"
    assert finish_wave(job) == [4, 8, 4]


def test_two_loans_at_once_add_up(start, lend, site):
    job = start("-genv", "SHOAL_STEP_DELAY", 200, site.example("wave"))
    job.wait_for("ranks from step 0")
    busy = site.start_shoal("checkpoint", job.pid, "saved")
    lenders = [lend(hosts=[f"node{number}"], number=number) for number in (2, 3)]
    assert all("joined" in lender.stdout.readline() for lender in lenders)
    assert finish_wave(job) == [4, 5, 6]
    for command in (busy, *lenders):
        jobs.finish(command)


def test_a_program_that_cannot_shrink_now_is_drained(start, lend, site):
    job = start(site.example("wave"))
    job.wait_for("ranks from step 0")
    lender = lend(hosts=["node2"])
    assert lender.stdout.readline() == "lent node2 to solve; rank 4 joined\n"
    job.shoal("pause")
    lender.send_signal(signal.SIGUSR2)
    assert jobs.finish(lender).stdout == "solve has given the hosts back; rank 4 moved\n"
    job.shoal("resume")
    assert finish_wave(job) == [4, 5]


def test_a_recall_is_tried_until_it_can_be_done(start, lend, site):
    job = start(site.program("steady"))
    lender = lend(hosts=["node2"] * 4)
    assert "moved" in lender.stdout.readline()
    job.shoal("drain", "node1")
    lender.send_signal(signal.SIGUSR2)
    assert "cannot give back node2" in lender.stderr.readline()
    job.advance()
    job.shoal("grow", "node3:4")
    assert jobs.finish(lender).returncode == 0
    assert job.ranks("host") == ["node3"] * 4
    assert job.stop().stderr.count("cannot give back") == 1


def test_the_hosts_of_a_killed_lender_are_drained(start, lend):
    job = start()
    lender = lend()
    assert "moved" in lender.stdout.readline()
    lender.kill()
    job.wait_until(lambda: host_states(job) == {"node1": "up", "node2": "drained",
                                                "node3": "drained"})
    job.advance()
    job.stop()


def test_a_host_that_the_lender_cannot_reach_is_named(start, lend):
    job = start()
    lender = lend(hosts=["node2", "nowhere"] * 2)
    assert lender.stdout.readline() == "lent node2, nowhere to solve\n"
    lender.terminate()
    result = jobs.finish(lender)
    assert "cannot start on host nowhere: ssh exited with status 255" in result.stderr
    assert result.returncode == 0
    job.stop()


def test_a_loan_ends_when_its_hosts_are_released(start, lend):
    job = start()
    lender = lend("--idle")
    assert lender.stdout.readline() == "lent node2, node3 to solve\n"
    job.move(0, to="node3")
    for hosts, cause in [(["node3"], "release all of that lender's hosts"),
                         (["node1"], "only Slurm takes back a part"), (["mars"], "nobody to")]:
        assert cause in job.shoal("drain", *hosts, "--release", ok=False)["causes"][0]
    job.shoal("drain", "node2", "node3", "--release", "--dry-run")
    assert job.ranks("host")[0] == "node3"
    assert job.shoal("drain", "NODE2", "node3", "--release")["moved"] == [0]
    assert jobs.finish(lender).returncode == 0
    events = job.site.shoal("events", job.pid, "--json").stdout.splitlines()
    kinds = [json.loads(line)["kind"] for line in events]
    assert [kind for kind in kinds if kind in ("lent", "released")] == ["lent", "released"]
    job.stop()


def test_lending_needs_an_allocation_with_a_new_host(start, lend, elsewhere):
    job = start()
    assert "not in an allocation" in elsewhere.shoal("lend", "solve", check=False).stderr
    result = jobs.finish(lend(hosts=["node1"]))
    assert result.returncode == 1 and "the job has node1 already" in result.stderr
    lender = lend("--idle", hosts=["node1", "node2"])
    assert lender.stdout.readline() == "lent node2 to solve\n"
    job.stop()
    assert "the job has node1 already" in jobs.finish(lender).stderr


def test_a_job_in_an_allocation_takes_commands_from_other_hosts(start, elsewhere, site):
    job = start()
    assert (cards(site)[0].stat().st_mode & 0o777, len(cards(site))) == (0o600, 1)
    assert json.loads(elsewhere.shoal("ps", "--json").stdout)["jobs"] == []
    for where, job_id in ((elsewhere, f"node1:{job.pid}"), (site, str(job.pid))):
        listed = json.loads(where.shoal("ps", "--all", "--json").stdout)["jobs"]
        assert [one["id"] for one in listed] == [job_id]
    assert elsewhere.shoal("pause", "solve").stdout == "paused solve\n"
    # Another batch script may have a job of the same name, which has ended.
    other = allocation(site, 2, "node2")
    assert f"(id node1:{job.pid})" in elsewhere.shoal("resume", "solve", env=other,
                                                      check=False).stderr
    elsewhere.shoal("resume", f"node1:{job.pid}", env=other)
    job.stop()


def test_other_jobs_leave_a_card_only_if_asked(site, elsewhere):
    asked = {"SHOAL_JOB_FOLDER": str(site.folder / "cards")}
    shy = {**allocation(site, 1, "node1"), "SHOAL_JOB_FOLDER": "none"}
    started = [site.start("--name", name, "-n", 1, "sleep", 100, env=env)
               for name, env in (("plain", {}), ("shy", shy))]
    for job in started:
        job.shoal("status")
    started.append(site.start("--name", "asked", "-n", 1, "sleep", 100, env=asked))
    started[-1].wait_until(lambda: list(site.folder.glob("cards/*.card")))
    elsewhere.shoal("status", "asked", env=asked)
    assert not (site.folder / ".shoal").exists()
    for job in started:
        job.process.terminate()
        job.wait(143)


def test_dead_and_damaged_cards_do_no_harm(start, elsewhere, site):
    dead = start()
    (stale,) = cards(site)
    dead.process.kill()
    dead.wait(None)
    old, folder = stale.with_name("old.card"), stale.parent
    for name, contents in (("old", stale.read_bytes()), ("empty", b""), ("list", b"[1]"),
                           ("key", stale.read_bytes().replace(b'"key_hex":"', b'"key_hex":"00'))):
        (folder / f"{name}.card").write_bytes(contents)
    os.mkfifo(folder / "pipe.card")
    os.utime(old, (time.time() - 7200,) * 2)
    sites.give_to_user(folder)
    job = start()
    job.wait_until(lambda: len(cards(site)) == 7)
    status = json.loads(elsewhere.shoal("status", "solve", "--json").stdout)
    assert status["job"]["id"] == f"node1:{job.pid}"
    assert stale.exists() and not old.exists()
    job.stop()


def knock(card, key):
    """The frozen handshake of docs/shoal.md, as a later release. Gives the job's first line."""
    def proof(role, ours, theirs):
        return hmac.digest(key, role.ljust(16, b"\0") + ours + theirs + bytes(4),
                           hashlib.sha512)[:32]

    with socket.create_connection((card["addresses"][0], card["port"]), timeout=30) as link:
        reader = link.makefile("rb")
        ours = struct.pack("<8sI36s16s", b"Shoal", 999, b"9.9.9", os.urandom(16))
        link.sendall(ours)
        theirs = reader.read(64)
        is_genuine = reader.read(32) == proof(b"shoal parent", ours, theirs)
        link.sendall(bytes(4) + proof(b"shoal daemon", ours, theirs))
        return is_genuine, reader.readline()


def test_only_the_cards_key_opens_the_job(mpiexec, tmp_path):
    job = mpiexec.start("--name", "far", "-n", 1, "cat", stdin=jobs.subprocess.PIPE,
                        env={"SHOAL_JOB_FOLDER": str(tmp_path / "cards")})
    (path,) = sandbox.wait_until(lambda: list(tmp_path.glob("cards/*.card")))
    card = json.loads(path.read_text())
    assert (bytes.fromhex(card["name_hex"]), card["pid"], card["allocation"]) == (
        b"far", job.pid, "")
    assert knock(card, bytes(32)) == (False, b"")
    is_genuine, hello = knock(card, bytes.fromhex(card["key_hex"]))
    assert is_genuine and json.loads(hello)["job"]["name"] == "far"
    assert jobs.finish(job).returncode == 0


def test_a_folder_that_others_can_write_gets_no_card(mpiexec, tmp_path):
    tmp_path.chmod(0o777)
    job = mpiexec.start("-n", 1, "cat", stdin=jobs.subprocess.PIPE,
                        env={"SHOAL_JOB_FOLDER": str(tmp_path)})
    assert "is not yours alone" in job.stderr.readline()
    assert jobs.finish(job).returncode == 0 and not list(tmp_path.iterdir())
