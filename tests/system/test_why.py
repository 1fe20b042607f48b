"""`shoal why`, a deadlock that is told unasked, and what --timeout says."""

import os
import re
import signal

import pytest

from harness.sources import line_with

QUIET = {"SHOAL_DEADLOCK_CHECK": "0"}
EAGER = {"SHOAL_DEADLOCK_CHECK": "1"}
DEADLOCKED = "the job is deadlocked: every rank waits, and no message is on its way"


def start(site, how, ranks=2, *flags, env=QUIET):
    job = site.start(*flags, "-n", ranks, site.program("stuck"), how, env=env)
    job.wait_for("^ready$", ranks)
    return job


def why_once(job, condition):
    """Ranks take a moment to reach their calls, and to fall asleep there."""
    def answer():
        document = job.shoal("why")
        return condition(document) and document
    return job.wait_until(answer)


def deadlock_of(job):
    return why_once(job, lambda document: document["deadlocked"])


def findings(document):
    return [(one["kind"], one["ranks"], one["culprits"]) for one in document["findings"]]


def states(document):
    return [rank["state"] for rank in document["ranks"]]


def test_a_receive_cycle_across_hosts(site):
    job = start(site, "cycle", 4, "-hosts", "node1:2,node2,node3")
    document = deadlock_of(job)
    assert findings(document) == [("cycle", [0, 1, 2, 3], [])]
    assert [group["ranks"] for group in document["groups"]] == [[0, 1, 2, 3]]
    last = document["ranks"][3]
    assert (last["rank"], last["host"], last["state"]) == (3, "node3", "waiting")
    [call] = last["calls"]
    assert call["call"] == "MPI_Recv"
    assert call["waits"] == [{"kind": "receive", "peer": 0, "peer_in_communicator": 0, "tag": 7,
                              "communicator": "MPI_COMM_WORLD", "communicator_size": 4}]
    lines = [line_with("stuck.c", "the receive"), line_with("stuck.c", "the cycle")]
    assert [(place["function"], place["line"]) for place in call["stack"][:2]] == [
        ("receive", lines[0]), ("use_messages", lines[1])]

    text = re.sub(r"\(\S*/", "(", site.shoal("why", job.pid).stdout)
    assert text.splitlines()[:5] == [
        DEADLOCKED,
        "  a cycle of 4 ranks, each waiting for the next: 0 -> 1 -> 2 -> 3 -> 0",
        "  ranks 0-3: waiting in MPI_Recv to receive from rank+1, tag 7, on MPI_COMM_WORLD",
        f"      at receive (stuck.c:{lines[0]})",
        f"      from use_messages (stuck.c:{lines[1]})"]

    job.move(0, to="node2")
    assert deadlock_of(job)["lines"] == document["lines"]
    assert job.stderr == ""


@pytest.mark.parametrize("how, ranks, expected, words", [
    ("tag", 2, [("wrong-tag", [1], [0]), ("gone", [1], [0])],
     "rank 1 waits for tag 5 from rank 0 on MPI_COMM_WORLD, but rank 0 sent it tag 6"),
    ("probe", 2, [("wrong-tag", [1], [0])], "in MPI_Probe to receive from any rank, tag 5"),
    ("communicator", 2, [("wrong-communicator", [1], [0]), ("gone", [1], [0])],
     "on other, but rank 0 sent it on MPI_COMM_WORLD"),
    ("barrier", 5, [("missing", [0, 1, 3, 4], [2])],
     "ranks 0-1,3-4 wait in MPI_Barrier on MPI_COMM_WORLD, which rank 2 has not called; "
     "it is in MPI_Finalize"),
    ("different", 2, [("different-collectives", [0, 1], [])],
     "rank 0 calls MPI_Bcast, but rank 1 calls MPI_Reduce"),
    ("crossed", 2, [("missing", [1], [0]), ("missing", [0], [1]), ("cycle", [0, 1], [])],
     "rank 0 waits in MPI_Barrier on other, which rank 1 has not called"),
    ("sends", 3, [("cycle", [0, 1, 2], [])], "in MPI_Send to send to rank+1, tag 0"),
])
def test_a_deadlocks_cause_is_named(local_site, how, ranks, expected, words):
    document = deadlock_of(start(local_site, how, ranks))
    assert findings(document) == expected
    assert words in "\n".join(document["lines"])


@pytest.mark.parametrize("detach_seed", ["0", "1"])
def test_a_full_pool_is_named(local_site, detach_seed):
    job = start(local_site, "flood",
                env={**QUIET, "SHOAL_RECV_POOL_MAX": "1M", "SHOAL_DETACH_SEED": detach_seed})
    document = deadlock_of(job)
    assert findings(document) == [("pool-full", [], [0, 1]), ("cycle", [0, 1], [])]
    assert "SHOAL_RECV_POOL_MAX" in document["findings"][0]["text"]


def test_only_the_requests_that_are_waited_for_are_listed(local_site):
    [call] = deadlock_of(start(local_site, "waitall"))["ranks"][0]["calls"]
    assert call["call"] == "MPI_Waitall"
    assert [(wait["tag"], wait["communicator"]) for wait in call["waits"]] == [
        (1, "other"), (2, "other")]


def test_each_thread_has_its_own_call(local_site):
    calls = deadlock_of(start(local_site, "threads"))["ranks"][0]["calls"]
    assert sorted([wait["tag"] for wait in call["waits"]] for call in calls) == [[1], [2]]


def test_a_rank_that_polls_is_described_but_may_go_on(local_site):
    job = start(local_site, "poll")
    document = why_once(job, lambda found: states(found) == ["polling"] * 2)
    assert not document["deadlocked"]
    [call] = document["ranks"][0]["calls"]
    assert (call["call"], [wait["tag"] for wait in call["waits"]]) == ("MPI_Testall", [0, 1, 2])


def test_a_stopped_rank_is_named_and_proves_nothing(local_site):
    job = start(local_site, "cycle")
    deadlock_of(job)
    os.kill(job.ranks("pid")[1], signal.SIGSTOP)
    document = why_once(job, lambda found: states(found) == ["waiting", "silent"])
    assert document["lines"][0] == "the job may yet go on: rank 1 does not answer"


def test_a_deadlock_is_told_once_and_left_running_while_slow_jobs_raise_no_alarm(local_site):
    slow = {how: start(local_site, how, env=EAGER) for how in ("slow", "late", "helper")}
    first = start(local_site, "barrier", 3, env=EAGER)
    first.wait_until(lambda: "left running" in first.stderr)
    # By the time that a later job has been found out, the others have had several looks.
    second = start(local_site, "tag", env=EAGER)
    second.wait_until(lambda: "left running" in second.stderr)

    *told, last = first.stderr.removeprefix("mpiexec: ").splitlines()
    assert told == first.shoal("why")["lines"] and told[0] == DEADLOCKED
    assert f"stuck.c:{line_with('stuck.c', 'the barrier')})" in first.stderr
    assert local_site.shoal("events", first.pid).stdout.count("deadlocked") == 1

    for how, doubt, expected in [
            ("slow", "rank 0 is running", [("missing", [1], [0])]),
            ("late", "rank 0 is running", []),
            ("helper", "ranks 0-1 have other threads, which may yet call MPI", [])]:
        document = why_once(slow[how], lambda found: found["lines"][0].endswith(doubt))
        assert (document["deadlocked"], findings(document)) == (False, expected)
    (local_site.folder / "go").touch()
    for job in slow.values():
        assert job.wait().stderr == ""


def test_a_message_that_the_network_holds_up_is_no_deadlock(site, hosts):
    job = start(site, "link", 2, "-hosts", "node2,node3", env={**EAGER, "SHOAL_DETACH_SEED": "0"})
    route = ["blackhole", "10.0.0.3/32"]
    hosts[1].run("ip", "route", "add", *route)
    try:
        (site.folder / "go").touch()
        document = why_once(job, lambda found: "on their way" in found["lines"][0])
        assert (document["deadlocked"], findings(document)) == (False, [])
    finally:
        hosts[1].run("ip", "route", "del", *route)
    assert job.wait().stderr == ""


def test_the_timeout_says_the_same(local_site):
    def words_at(seconds):
        job = local_site.start("--timeout", seconds, "-n", 2, local_site.program("stuck"), "tag",
                               env=QUIET)
        return job.wait(124).stderr

    # On a loaded machine the first timeout may come before the job hangs.
    told = next(words for words in map(words_at, (1, 8, 60)) if DEADLOCKED in words)
    lines = deadlock_of(start(local_site, "tag"))["lines"]
    assert told == ("mpiexec: the job reached its timeout, with ranks 0-1 still running\n"
                    "mpiexec: " + "\n".join(lines) + "\n")
