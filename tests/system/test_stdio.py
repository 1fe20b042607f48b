"""Standard input, output and error between mpiexec and the ranks."""

import hashlib
import os
import pty
import random
import select
import subprocess
import termios
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import jobs, sandbox

PYTHON = "/usr/bin/python3"


def read_until(fd, ending):
    seen = b""
    while not seen.endswith(ending):
        assert select.select([fd], [], [], 30)[0], f"only {seen!r} came"
        seen += os.read(fd, 1)
    return seen


@pytest.fixture
def terminal():
    master, slave = pty.openpty()
    yield master, slave
    os.close(master)
    os.close(slave)


def test_input_reaches_a_late_reader_whole_and_binary_output_comes_back(prefix, cluster):
    data = random.Random(1).randbytes(12 << 20) + bytes(4 << 20)
    result = cluster.mpiexec(prefix)("-hosts", "node2,node3", "sh", "-c", "sleep 0.5; cat",
                                     input=data)
    assert hashlib.sha256(result.stdout).digest() == hashlib.sha256(data).digest()


@pytest.mark.parametrize("who, counts", [
    ("1", [0, 300000, 0]), ("all", [300000] * 3), ("none", [0, 0, 0]),
])
def test_input_goes_to_the_ranks_named(prefix, cluster, who, counts):
    result = cluster.mpiexec(prefix)("-hosts", "node1,node2:2", "-l", "--stdin", who, "wc", "-c",
                                     input="x" * 300000)
    assert sorted(result.stdout.splitlines()) == [f"[{i}] {n}" for i, n in enumerate(counts)]


def test_input_that_nobody_reads_or_ends_holds_nothing_up(mpiexec):
    with open("/dev/zero") as endless:
        assert mpiexec("-n", 2, "echo", "hi", stdin=endless).stdout == "hi\nhi\n"
    assert mpiexec.start("-n", 2, "true", stdin=subprocess.PIPE).wait(30) == 0
    assert mpiexec("-n", 2, "cat", preexec_fn=lambda: os.closerange(0, 3)).returncode == 0


def test_lines_of_any_length_stay_whole(prefix, cluster):
    script = """import os
mark = os.environ["PMI_RANK"].encode()
for size in [10, 100, 5000] * 300 + [3_000_000]:
    for stream in (1, 2):
        with open(stream, "wb", closefd=False) as out:
            out.write(mark * (size // 2)); out.flush(); out.write(mark * (size // 2) + b"\\n")"""
    result = cluster.mpiexec(prefix)("-hosts", "node1:2,node2:2", PYTHON, "-c", script,
                                     stderr=subprocess.STDOUT)
    lines = Counter(("".join(set(line)), len(line)) for line in result.stdout.splitlines())
    assert lines == {(mark, size): count for mark in "0123"
                     for size, count in ((10, 600), (100, 600), (5000, 600), (3_000_000, 2))}


def test_a_prompt_shows_before_its_answer_is_read(mpiexec):
    job = mpiexec.start("-n", 1, "-l", "sh", "-c", 'printf "name? "; read n; echo "hi $n"',
                        stdin=subprocess.PIPE, text=False)
    assert read_until(job.stdout.fileno(), b"? ") == b"[0] name? "
    assert jobs.finish(job, input=b"you\n").stdout == b"hi you\n"


def test_labels_and_files(mpiexec, tmp_path):
    result = mpiexec("-n", 2, "--tag-output", "--output-filename", "logs", "sh", "-c",
                     'printf "a$PMI_RANK\\nb"; echo e >&2', cwd=tmp_path)
    assert sorted(result.stdout.splitlines()) == [
        "[1,0]<stdout>: a0", "[1,0]<stdout>: b", "[1,1]<stdout>: a1", "[1,1]<stdout>: b"]
    assert sorted(result.stderr.splitlines()) == ["[1,0]<stderr>: e", "[1,1]<stderr>: e"]
    assert (tmp_path / "logs/1/rank.1/stdout").read_text() == "a1\nb"
    assert (tmp_path / "logs/1/rank.0/stderr").read_text() == "e\n"


def test_output_comes_line_by_line_on_a_terminal(mpiexec, terminal):
    master, slave = terminal
    termios.tcsetwinsize(slave, (30, 111))
    # sed leaves its buffering to C's stdio.
    job = mpiexec.start("-n", 1, "sh", "-c", "stty size <&1; sed s/a/b/", stdin=subprocess.PIPE,
                        stdout=slave)
    job.stdin.write("a\n")
    job.stdin.flush()
    assert read_until(master, b"b\r\n") == b"30 111\r\nb\r\n"
    assert jobs.finish(job).returncode == 0


def test_in_the_background_of_a_terminal_it_goes_on_and_reads_later(prefix, terminal, tmp_path):
    master, slave = terminal
    os.mkfifo(tmp_path / "go")
    os.write(master, b"typed\n")  # input that is waiting is what gets a background reader stopped
    script = """set -m
                "$0" -n 2 sh -c 'sleep 0.3; echo ran'  & wait $!; echo "status $?"
                "$0" -n 1 sh -c 'echo >go; read word; echo "read $word"' &
                read <go; fg >/dev/null"""
    shell = jobs.start(["setsid", "--ctty", "bash", "-c", script, prefix / "bin/mpiexec"],
                       stdin=slave, stderr=slave, cwd=tmp_path)
    assert jobs.finish(shell).stdout == "ran\nran\nstatus 0\nread typed\n"


@pytest.mark.parametrize("blocking", [True, False])
def test_shared_descriptors_are_left_as_they_were(mpiexec, terminal, blocking):
    reader, writer = os.pipe()
    for fd in (terminal[1], writer):
        os.set_blocking(fd, blocking)
    job = mpiexec.start("-n", 1, "head", "-c", 1 << 20, "/dev/zero", stdin=terminal[1],
                        stdout=writer, stderr=terminal[1])
    assert jobs.run(["head", "-c", 1 << 20], stdin=reader, text=False).stdout == bytes(1 << 20)
    assert job.wait(30) == 0
    assert [os.get_blocking(terminal[1]), os.get_blocking(writer)] == [blocking] * 2
    os.close(reader)
    os.close(writer)


def test_the_job_ends_when_its_reader_does(mpiexec):
    job = mpiexec.start("-n", 2, "yes")
    assert job.stdout.readline() == "y\n"
    job.stdout.close()
    assert (job.wait(30), job.stderr.read()) == (141, "")


def test_output_that_cannot_be_written_is_an_error(mpiexec):
    with open("/dev/full", "w") as full:
        result = mpiexec("-n", 2, "seq", 500000, stdout=full, check=False)
    assert result.returncode == 1
    assert result.stderr.count("No space left on device") == 1


def test_a_stalled_reader_stops_the_writers_but_not_signals(mpiexec):
    before = sandbox.processes()
    job = mpiexec.start("-n", 4, "sh", "-c", "echo $$ >&2; exec yes")
    ranks = [int(job.stderr.readline()) for _ in range(4)]

    def bytes_written():
        return sum(int(Path(f"/proc/{pid}/io").read_text().split()[3]) for pid in ranks)

    def settled():
        first = bytes_written()
        time.sleep(0.3)
        return first > 1 << 20 and bytes_written() == first

    sandbox.wait_until(settled)
    assert bytes_written() < 4 << 20
    job.terminate()
    assert job.wait(30) == 143
    assert sandbox.processes() == before
