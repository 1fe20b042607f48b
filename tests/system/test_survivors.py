"""Programs that know nothing of moves go through a hundred, and a checkpoint with a restart."""

import json
import re
import signal
from pathlib import Path

import pytest

NAMES = ["node1", "node2", "node3"]
HOSTS = ["-hosts", ",".join(NAMES)]


@pytest.fixture
def moves(sanitized):
    return 12 if sanitized else 100


@pytest.fixture
def foreign_programs_load(sanitized):
    if sanitized:
        pytest.skip("prebuilt programs cannot load a sanitizer's build")


def restart_elsewhere(job, hosts):
    job.shoal("checkpoint", "saved", "--stop")
    job.wait(75)
    return job.site.restart("saved", "-hosts", hosts)


def survive(job, ranks, moves):
    for _ in range(4):
        job.advance()
        job.tour(moves // 4, range(ranks), NAMES)
    restarted = restart_elsewhere(job, "node3,node2")
    restarted.advance()
    restarted.tour(ranks, range(ranks), NAMES[1:])
    restarted.advance()
    restarted.stop()


def test_openmp(site, moves):
    survive(site.start(*HOSTS, "-n", 2, site.program("openmp")), 2, moves)


def test_python_with_numpy(site, moves, foreign_programs_load):
    script = site.copy(Path(__file__).parent / "programs/with_numpy.py")
    survive(site.start(*HOSTS, "-n", 2, "/usr/bin/python3", script), 2, moves)


IMB_BENCHMARKS = ["Sendrecv", "Exchange", "Allreduce", "Reduce_scatter", "Alltoall", "Bcast"]
IMB_SIZES = [8, 4096, 1 << 19]


def imb_command(site, imb, laps):
    (site.folder / "sizes").write_text("".join(f"{size}\n" for size in IMB_SIZES))
    return [site.copy(imb), "-npmin", 3, "-iter", 4, "-msglen", "sizes", *IMB_BENCHMARKS * laps]


def imb_table(output):
    """The titles and sizes of its rows, in order."""
    return re.findall(r"(?:^# Benchmarking|^ +(?=\d+ +\d+ +\d+\.\d\d)) ?(\w+)", output,
                      re.MULTILINE)


def whole_imb_table(laps):
    return [str(word) for name in IMB_BENCHMARKS for word in (name, *IMB_SIZES)] * laps


def test_imb(site, imb, moves, foreign_programs_load):
    """IMB cannot be told when to end, so this one has more work than it can finish."""
    laps = 2000
    job = site.start(*HOSTS, *imb_command(site, imb, laps))
    for _ in range(4):
        job.wait_for("# Benchmarking", job.stdout.count("# Benchmarking") + 2)
        job.tour(moves // 4, range(3), NAMES)
    restarted = restart_elsewhere(job, "node3:2,node2:1")
    restarted.wait_for("# Benchmarking", len(IMB_BENCHMARKS) + 1)
    restarted.process.terminate()
    table = imb_table(job.stdout + restarted.wait(128 + signal.SIGTERM).stdout)[:-1]
    assert len(table) > len(whole_imb_table(2))
    assert table == whole_imb_table(laps)[:len(table)]


def test_imb_is_moved_from_its_start_to_its_end(site, imb, foreign_programs_load):
    gate = 'until [ -e go ]; do sleep 0.02; done; exec "$@"'
    job = site.start(*HOSTS, "sh", "-c", gate, "sh", *imb_command(site, imb, 2))
    job.shoal("pause")
    (site.folder / "go").touch()
    job.tour(3, range(3), NAMES)
    job.shoal("resume")
    turn = 0
    while (answer := json.loads(site.shoal("move", job.pid, turn % 2, "--to", NAMES[turn % 3],
                                           "--json", check=False).stdout))["ok"]:
        turn += 1
    output = job.wait().stdout
    assert re.search("ending|ended|finishing|no job|was lost", answer["causes"][0]), answer
    assert imb_table(output) == whole_imb_table(2)
    assert "All processes entering MPI_Finalize" in output


def share_arrived(job):
    """Of the large message of programs/half_done.c."""
    reports = job.stdout.count("arrived")
    job.shoal("notify", 7)
    arrived, words = job.wait_for(r"^arrived (\d+) of (\d+)$", reports + 1)[-1]
    return int(arrived) / int(words)


def queues(job):
    fields = ["posted_receives", "pending_sends", "unmatched_messages", "unmatched_bytes"]
    ranks = job.shoal("status")["ranks"]
    return {field: [rank[field] for rank in ranks] for field in fields}


def test_unmatched_messages_a_half_sent_one_and_half_done_collectives(site, hosts, moves):
    job = site.start(*HOSTS, site.program("half_done"), 16)
    job.wait_for("is ready", 3)
    with hosts[0].throttled(megabytes_per_second=1):
        (site.folder / "send").touch()
        job.wait_for("stands", 3)
        job.move(1, to="node3")
        share = share_arrived(job)
        job.wait_until(lambda: share_arrived(job) > share)
        job.shoal("pause")
    share, before = share_arrived(job), queues(job)
    assert 0 < share < 1
    # Beyond the program's own messages, rank 2 holds those of the collectives that it is late for.
    assert min(before["unmatched_messages"]) >= 12 < before["unmatched_messages"][2]
    assert min(before["unmatched_bytes"]) > 0
    assert min(before["posted_receives"][:2]) > 0
    assert before["pending_sends"][0] > before["pending_sends"][2] == 2

    job.tour(moves, range(3), NAMES)
    assert (share_arrived(job), queues(job)) == (share, before)
    restarted = restart_elsewhere(job, "node2:2,node1:1")
    restarted.wait_until(lambda: restarted.ranks("state") == ["running"] * 3)
    restarted.tour(3, range(3), NAMES[:2])
    assert min(restarted.ranks("unmatched_messages")) >= 12
    restarted.stop()
