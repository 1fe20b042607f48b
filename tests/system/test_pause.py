"""Pausing, resuming and notifying a job across hosts, judged by what the kernel and the program
see."""

import array
import re

import pytest

from harness import holdings, jobs

# Rank 0 hears from rank 2 by shared memory, and from ranks 3 and 4 by TCP.
HOSTS = ["-hosts", "node1:3,node2:1,node3:1"]
RANKS = 5


@pytest.fixture
def stream(site):
    job = site.start(*HOSTS, site.program("stream"))
    job.wait_for("is ready", RANKS)
    return job


def counters(job):
    received, laps, *sent = array.array("q", (job.site.folder / "counters").read_bytes())
    return received, laps, sent


def all_received(job):
    received, _, sent = counters(job)
    return received == sum(sent)


def wait_for_traffic(job):
    before = counters(job)[2]
    job.wait_until(lambda: all(new > old + 100 for old, new in zip(before, counters(job)[2])))


def ways_to_peers(pid):
    """A rank needs one Unix socket, for its daemon."""
    rings = [line for line in holdings.mappings(pid) if "memfd:" in line]
    return holdings.tcp_sockets(pid) + holdings.unix_sockets(pid)[1:] + rings


def test_a_pause_leaves_no_channel_and_no_listener(stream):
    pids = stream.ranks("pid")
    for _ in range(5):
        wait_for_traffic(stream)
        assert all(map(ways_to_peers, pids))
        stream.shoal("pause")
        assert [ways_to_peers(pid) for pid in pids] == [[]] * RANKS
        assert stream.ranks("channels") == [0] * RANKS
        stream.shoal("resume")
    stream.stop()


def test_what_was_sent_before_a_pause_needs_no_network_to_arrive(stream, hosts):
    for _ in range(3):
        wait_for_traffic(stream)
        stream.shoal("pause")
        hosts.cut(hosts[0])
        stream.wait_until(lambda: all_received(stream))
        hosts.mend(hosts[0])
        stream.shoal("resume")
    stream.stop()


def test_computation_goes_on_in_a_pause_and_messaging_does_not(stream):
    wait_for_traffic(stream)
    stream.shoal("pause")
    assert stream.shoal("status")["job"]["state"] == "paused"
    stream.wait_until(lambda: stream.ranks("pending_sends")[2:] == [1] * (RANKS - 2))
    stream.wait_until(lambda: all_received(stream))
    received, laps, sent = counters(stream)
    stream.wait_until(lambda: counters(stream)[1] > laps + 100_000)
    assert counters(stream)[::2] == (received, sent)
    stream.shoal("resume")
    wait_for_traffic(stream)
    stream.stop()


def test_a_pause_holds_a_rank_that_calls_mpi_init_later(site):
    steady = site.program("steady")
    late = f"until [ -e go ]; do sleep 0.02; done; exec {steady}"
    job = site.start("-hosts", "node1,node2", "-n", 1, steady, ":", "-n", 1, "sh", "-c", late)
    job.wait_for("rank 0 on")
    job.shoal("pause")
    (site.folder / "go").touch()
    job.wait_for("rank 1 on")
    job.wait_until(lambda: job.ranks("pending_sends") == [1, 1])
    assert [ways_to_peers(pid) for pid in job.ranks("pid")] == [[], []]
    job.shoal("resume")
    job.advance()
    job.stop()


@pytest.mark.parametrize("paused", [False, True])
def test_notices_that_race_reach_every_rank_once_and_in_one_order(stream, paused):
    if paused:
        stream.shoal("pause")
    texts = [f"text{number}" for number in range(8)]
    for command in [stream.site.start_shoal("notify", stream.pid, 7, text) for text in texts]:
        assert f"on {RANKS} of {RANKS} ranks" in jobs.finish(command).stdout
    stream.shoal("resume")
    output = stream.stop().stdout
    orders = [re.findall(f"rank {rank} notice (.*)", output) for rank in range(RANKS)]
    assert sorted(orders[0]) == texts
    assert orders == [orders[0]] * RANKS
