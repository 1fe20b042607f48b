"""A silent host is found out, and under --on-failure restart the job ends with the same bits."""

import contextlib
import os
import random
import signal
import time

import pytest

from harness import sandbox

RESTART = ["--on-failure", "restart"]
QUICK = {"SHOAL_HOST_TIMEOUT": "2"}
ROUNDS = 300
SEEDS = range(int(os.environ.get("TEST_FAILURE_ROUNDS", 6)))


@pytest.fixture
def ledger(site):
    """Starts programs/ledger.c, with more input than a pipe holds."""
    numbers = site.folder / "numbers"
    numbers.write_text("".join(f"{1 / (3 + line):<2000}\n" for line in range(ROUNDS)))
    (site.folder / "hosts").write_text("node1:1\nnode2:3\nnode3:3 spare\n")

    def start(*flags, hold=-1, env=QUICK):
        (site.folder / "hold").write_text(str(hold))
        with numbers.open() as stdin:
            return site.start(*flags, "-n", 4, site.program("ledger"), ROUNDS, stdin=stdin, env=env)

    return start


def finish(job):
    (job.folder / "hold").write_text("-1")
    job.wait()
    return (job.folder / "sums").read_text()


@pytest.fixture
def undisturbed(ledger):
    lines = finish(ledger())
    assert lines.count("\n") == ROUNDS
    return lines


def signal_all(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def processes_of_the_job(host):
    def belongs(pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            with open(f"/proc/{pid}/comm") as name:
                return name.read().startswith(("shoal-", "ledger", "steady"))

    return set(filter(belongs, host.processes()))


def parent_of(pid):
    with open(f"/proc/{pid}/stat") as status:
        return int(status.read().rpartition(")")[2].split()[1])


def await_words(job, words, count=1):
    job.wait_until(lambda: job.stderr.count(words) >= count)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_job_loses_a_host_and_ends_with_the_same_bits(site, ledger, undisturbed, hosts, seed):
    """The seed picks the way and the moment, which may fall within a checkpoint or before any."""
    chance = random.Random(seed)
    way = ["killed", "cut", "frozen"][seed % 3]
    layout = chance.choice(["node1:1\nnode2:3\nnode3:3 spare\n", "node2:2\nnode1:1\nnode3:1\n"])
    (site.folder / "hosts").write_text(layout)
    job = ledger(*RESTART, "--checkpoint-every", f"{chance.choice([20, 50, 200])}ms",
                 "-f", "hosts", hold=ROUNDS - 1)
    job.wait_for(f"^round {chance.randrange(1, ROUNDS)}$")
    victims = processes_of_the_job(hosts[1])
    if way == "cut":
        hosts.cut(hosts[1])
    else:
        signal_all(victims, signal.SIGKILL if way == "killed" else signal.SIGSTOP)
    await_words(job, "the job goes back")
    if way == "frozen":
        time.sleep(chance.random() / 5)
        signal_all(victims, signal.SIGCONT)
    sandbox.wait_until(lambda: not victims & hosts[1].processes())
    assert finish(job) == undisturbed
    assert way == "killed" or "lost host node2, with ranks" in job.stderr


def test_a_spare_takes_the_place_and_commands_stay_attached(site, ledger, undisturbed):
    job = ledger(*RESTART, "-f", "hosts", hold=100)
    job.wait_for("^round 100$")
    job.shoal("checkpoint", "saved")
    follower = site.start_shoal("events", job.pid, "--follow")
    while "saved" not in follower.stdout.readline():
        pass
    os.kill(parent_of(job.ranks("pid")[1]), signal.SIGKILL)
    await_words(job, f"goes back to its checkpoint in {site.folder}/saved, with ranks 1-3 on node3")
    job.wait_until(lambda: job.shoal("status")["job"]["state"] == "running")
    assert job.ranks("host") == ["node1", "node3", "node3", "node3"]
    job.move(0, to="node3")
    assert finish(job) == undisturbed
    assert job.stdout.count("round 99\n") == 1
    assert "the job goes on from its checkpoint" in follower.communicate(timeout=60)[0]


def test_a_spare_that_cannot_be_reached_is_passed_over(site, ledger, undisturbed):
    (site.folder / "hosts").write_text("node1:1\nnode2:3\nnowhere:3 spare\nnode3:3 spare\n")
    job = ledger(*RESTART, "-f", "hosts", hold=10)
    job.wait_for("^round 10$")
    os.kill(parent_of(job.ranks("pid")[1]), signal.SIGKILL)
    await_words(job, "goes back to its start, with ranks 1-3 on node3")
    assert "cannot start on host nowhere" in job.stderr
    assert finish(job) == undisturbed


@pytest.mark.parametrize("victim", ["rank", "daemon"])
def test_a_job_on_one_host_goes_back_there(ledger, undisturbed, victim):
    job = ledger(*RESTART, hold=50)
    job.wait_for("^round 50$")
    job.shoal("checkpoint", "saved")
    pid = job.ranks("pid")[2]
    os.kill(pid if victim == "rank" else parent_of(pid), signal.SIGKILL)
    await_words(job, "goes back to its checkpoint")
    assert finish(job) == undisturbed


def test_repeated_failures_end_the_job(mpiexec):
    result = mpiexec(*RESTART, "-n", 2, "sh", "-c", "test $PMI_RANK = 0 || kill -SEGV $$",
                     check=False, env={"SHOAL_RESTARTS_MAX": "2"})
    assert result.returncode == 128 + signal.SIGSEGV
    assert result.stderr.count("the job goes back to its start") == 2
    assert "has failed 3 times in a row since its start" in result.stderr


def test_an_abort_is_no_failure_to_recover_from(mpiexec, mpicc):
    aborting = mpicc("#include <mpi.h>\n"
                     "int main() { MPI_Init(0, 0); MPI_Abort(MPI_COMM_WORLD, 5); }")
    result = mpiexec(*RESTART, "-n", 2, aborting, check=False)
    assert result.returncode == 5 and "goes back" not in result.stderr


def test_a_silent_host_ends_a_job_that_did_not_ask_for_more(site, hosts):
    job = site.start("-hosts", "node1,node2", site.program("steady"), env=QUICK)
    job.advance()
    victims = processes_of_the_job(hosts[1])
    hosts.cut(hosts[1])
    assert "lost host node2, with rank 1: it has been silent for 2 s" in job.wait(1).stderr
    sandbox.wait_until(lambda: not victims & hosts[1].processes())


def test_a_stopped_rank_or_mpiexec_is_not_taken_for_dead(site, hosts):
    """Each stands for longer than the timeout. Then all stand, as when Slurm suspends a job."""
    job = site.start("-hosts", "node1,node2", site.program("steady"), env=QUICK)
    job.advance()
    everything = {job.pid} | processes_of_the_job(hosts[0]) | processes_of_the_job(hosts[1])
    for pids in (job.ranks("pid"), [job.pid], everything):
        signal_all(pids, signal.SIGSTOP)
        time.sleep(2.5)
        signal_all(pids, signal.SIGCONT)
        job.advance()
    assert job.stop().stderr == ""
