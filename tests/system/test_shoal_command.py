"""The shoal command: finding jobs, what it prints, and the frozen protocol."""

import contextlib
import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import jobs
from harness.sandbox import process_state, wait_until

NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


class Command:
    def __init__(self, prefix, **options):
        self.path, self.options = prefix / "bin/shoal", options

    def __call__(self, *words, **options):
        return jobs.run([self.path, *words], **self.options, **options)

    def start(self, *words, **options):
        return jobs.start([self.path, *words], **self.options, **options)

    def json(self, *words, **options):
        result = self("--json", *words, check=False, **options)
        document = json.loads(result.stdout)
        assert (result.returncode == 0, result.stderr) == (document["ok"], "")
        return document

    def jobs(self, count):
        return wait_until(lambda: len(found := self.json("ps")["jobs"]) == count and found)


@pytest.fixture
def command(prefix):
    return Command(prefix)


@pytest.fixture
def start_target(mpiexec, program):
    """Three ranks of programs/command_target.c, on the hosts a and b; c has none."""

    def start(**options):
        job = mpiexec.start("-launcher", "local", "-hosts", "a:2,b:1,c:4", "-n", 3,
                            program("command_target"), stdin=subprocess.PIPE, **options)
        assert job.stdout.readline() == "ready\n"
        return job

    return start


def start_idle(mpiexec, name, **options):
    return mpiexec.start("--name", name, "-n", 1, "cat", stdin=subprocess.PIPE, **options)


def job_sockets():
    lines = Path("/proc/net/unix").read_text(errors="replace").splitlines()
    return {line.split("@")[1] for line in lines if "@shoal-job." in line}


@contextlib.contextmanager
def acting_as_nobody():
    os.seteuid(NOBODY["user"])
    try:
        yield
    finally:
        os.seteuid(0)


@pytest.fixture
def public_prefix(prefix):
    """A copy of the build that every user can reach."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        for part in "bin", "lib", "libexec":
            shutil.copytree(prefix / part, Path(folder) / part, symlinks=True)
        jobs.run(["chmod", "-R", "a+rX", folder])
        yield Path(folder)


class FakeCoordinator:
    """Speaks protocol 1 as docs/shoal.md has it, with some fields and messages from the future."""

    JOB = {"name": "old", "state": "running", "size": 4096, "hosts": 128, "operation": None,
           "queued_operations": 0, "started": "2020-02-03T04:05:06.007Z", "arguments": ["old"],
           "colour": "blue"}

    def __init__(self, command):
        self.command = command
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(f"\0shoal-job.{os.geteuid()}.{1:016x}.{2:016x}")
        self.listener.listen()
        self.listener.settimeout(60)

    def serve(self, name, words, messages, **options):
        """Gives the request and the command's result."""
        process = self.command.start(name, os.getpid(), *words, **options)
        with self.listener.accept()[0] as link, link.makefile("rw") as stream:
            hello = {"type": "hello", "protocol": 1, "version": "0.1.0", "job": self.JOB}
            print(json.dumps(hello), file=stream, flush=True)
            request = json.loads(stream.readline())
            for message in {"type": "weather"}, *messages:
                print(json.dumps(message), file=stream)
        return request, jobs.finish(process)


@pytest.fixture
def fake(command):
    coordinator = FakeCoordinator(command)
    with coordinator.listener:
        yield coordinator


DONE = {"type": "result", "ok": True, "bytes": 3 << 20, "stall_us": 12000, "callbacks": 0, "x": 1}


def test_ps_and_status_show_hosts_ranks_and_queues(command, start_target):
    job = start_target()
    [listed] = command.jobs(1)
    assert [listed[field] for field in ("id", "pid", "name", "state", "size", "hosts")] == [
        str(job.pid), job.pid, "command_target", "running", 3, 2]
    assert command("ps").stdout.splitlines()[1].split()[:5] == [
        str(job.pid), "command_target", "running", "3", "2"]

    def settled_status():
        status = command.json("status", "command_target")
        return [rank["posted_receives"] for rank in status["ranks"]] == [0, 1, 1] and status

    status = wait_until(settled_status)
    assert [(host["name"], host["slots"], host["state"], host["ranks"])
            for host in status["hosts"]] == [
        ("a", 2, "up", [0, 1]), ("b", 1, "up", [2]), ("c", 4, "unused", [])]
    assert [rank["unmatched_messages"] for rank in status["ranks"]] == [6, 0, 0]
    assert status["ranks"][0]["unmatched_bytes"] >= 600
    rows = [line.split()[:4] for line in command("status", job.pid).stdout.splitlines()]
    for rank in status["ranks"]:
        assert Path(f"/proc/{rank['pid']}/comm").read_text() == "command_target\n"
        assert [str(rank["rank"]), rank["host"], str(rank["pid"]), "running"] in rows
    assert jobs.finish(job).returncode == 0


def test_pause_resume_and_their_events(command, start_target):
    job = start_target()
    follower = command.start("events", job.pid, "--follow", "--json")
    assert json.loads(follower.stdout.readline())["kind"] == "started"
    paused = command("pause", job.pid, "--progress")
    assert paused.stdout == "paused command_target\n"
    assert paused.stderr == "pause: wait\npause: pause\n"
    assert json.loads(follower.stdout.readline())["kind"] == "paused"
    assert command.jobs(1)[0]["state"] == "paused"
    wait_until(lambda: all(
        rank["channels"] == 0 for rank in command.json("status", job.pid)["ranks"]))
    assert command.json("resume", job.pid) == {
        "ok": True, "command": "resume",
        "job": {"id": str(job.pid), "pid": job.pid, "name": "command_target"}}
    assert [line.split()[2] for line in command("events", job.pid).stdout.splitlines()] == [
        "started", "paused", "resumed"]
    assert jobs.finish(job).returncode == 0
    rest = jobs.finish(follower)
    assert rest.returncode == 0
    assert json.loads(rest.stdout.splitlines()[0])["kind"] == "resumed"


def test_a_notice_arrives_byte_for_byte(command, start_target):
    job = start_target()
    for data in b"", b"++", b"{}", b"[a,b]", b"pause", b"--json", b' "a"\n\x1b\xff\xc3\xa9\\ ':
        result = command("notify", job.pid, 7, "--", os.fsdecode(data))
        assert result.stdout == "notice 7 ran a callback on 3 of 3 ranks\n"
        assert [job.stdout.readline() for _ in range(3)] == [f"notice {data.hex()}\n"] * 3
    assert command.json("notify", job.pid, 8)["callbacks"] == 0
    assert jobs.finish(job).returncode == 0


def test_a_move_names_what_the_job_lacks(command, start_target):
    job = start_target()
    for words, cause in [(("1-2000000000", "--to", "b"), "no rank 3"),
                         ((0, "--to", "mars"), "'mars' is not a host")]:
        failure = command.json("move", job.pid, *words)
        assert failure["error"] == "bad-request"
        assert cause in failure["causes"][0]
    assert command("move", job.pid, "0", "1", "--to", "a").stdout == "ranks 0-1 are on a already\n"
    assert jobs.finish(job).returncode == 0


def test_an_interrupted_operation_goes_on(command, start_target):
    job = start_target()
    stopped = command.json("status", job.pid)["ranks"][1]["pid"]
    os.kill(stopped, signal.SIGSTOP)
    wait_until(lambda: process_state(stopped) == "T")
    pausing = command.start("pause", job.pid, "--json", "--progress")
    assert [json.loads(pausing.stderr.readline())["step"] for _ in range(2)] == ["wait", "pause"]
    pausing.terminate()
    result = jobs.finish(pausing)
    assert result.returncode == -signal.SIGTERM
    assert json.loads(result.stdout)["error"] == "interrupted"
    assert "the pause goes on" in result.stdout
    os.kill(stopped, signal.SIGCONT)
    wait_until(lambda: command.jobs(1)[0]["state"] == "paused")
    command("resume", job.pid)
    assert jobs.finish(job).returncode == 0


def test_names_and_ids(command, mpiexec):
    twins = [start_idle(mpiexec, "twin", env={"HOME": "/a", "XDG_RUNTIME_DIR": "/b"})
             for _ in range(2)]
    command.jobs(2)
    ambiguous, unknown = command.json("status", "twin"), command.json("pause", "tiwn")
    assert (ambiguous["error"], unknown["error"]) == ("ambiguous", "no-job")
    for twin in twins:
        assert str(twin.pid) in ambiguous["causes"][0]
        assert f"twin (id {twin.pid})" in unknown["causes"][0]
        bare = jobs.run(["env", "-u", "HOME", "-u", "XDG_RUNTIME_DIR", command.path, "status",
                         twin.pid])
        assert bare.stdout.startswith(f"twin (id {twin.pid})")


def test_a_killed_job_leaves_nothing(command, mpiexec):
    job = start_idle(mpiexec, "doomed")
    command.jobs(1)
    follower = command.start("events", "doomed", "--follow")
    assert "started" in follower.stdout.readline()
    job.kill()
    result = jobs.finish(follower)
    assert (result.returncode, "lost the connection" in result.stderr) == (1, True)
    job.wait()
    assert command.json("ps")["jobs"] == []
    assert job_sockets() == set()


def test_a_stopped_mpiexec_holds_up_no_other_job(command, mpiexec):
    stopped, running = start_idle(mpiexec, "stopped"), start_idle(mpiexec, "running")
    command.jobs(2)
    stopped.send_signal(signal.SIGSTOP)
    wait_until(lambda: process_state(stopped.pid) == "T")
    wait_until(lambda: {job["pid"]: job["state"] for job in command.jobs(2)} == {
        stopped.pid: "unresponsive", running.pid: "running"})
    assert command.json("status", "running")["job"]["pid"] == running.pid


def test_a_name_stays_text(command, mpiexec):
    name = os.fsdecode(b'a "b" \xff\xc2\x9b2J \xc3\xa9')
    start_idle(mpiexec, name)
    assert command.jobs(1)[0]["name"] == 'a "b" \ufffd\x9b2J \xe9'
    assert command("ps", "--json").stdout.isascii()
    shown = command("status", name, text=False).stdout
    assert shown.startswith('a "b" \ufffd\\u009b2J \xe9 (id'.encode())


@needs_root
def test_users_are_kept_apart(command, mpiexec, public_prefix):
    theirs = start_idle(jobs.Mpiexec(public_prefix), "job", **NOBODY)
    their_command = Command(public_prefix, **NOBODY)
    their_command.jobs(1)
    [their_socket] = job_sockets()
    ours = start_idle(mpiexec, "job")
    command.jobs(1)
    [our_socket] = job_sockets() - {their_socket}
    with socket.socket(socket.AF_UNIX) as caller, socket.socket(socket.AF_UNIX) as impostor:
        with acting_as_nobody():
            caller.connect("\0" + our_socket)
            impostor.bind(f"\0shoal-job.0.{1:016x}.{2:016x}")
            impostor.listen()
        caller.settimeout(60)
        assert caller.recv(1) == b""
        assert [job["pid"] for job in command.json("ps")["jobs"]] == [ours.pid]
    assert their_command.json("status", "job")["job"]["pid"] == theirs.pid
    assert their_command.json("pause", ours.pid)["error"] == "no-job"


def test_the_requests_of_protocol_one(fake, tmp_path):
    request, result = fake.serve("move", ["8", "--to", "b", "0-2,1", "--json"], [DONE])
    assert request == {"protocol": 1, "command": "move", "ranks": "8,0-2,1", "host": "b",
                       "dry_run": False}
    assert json.loads(result.stdout)["ranks"] == [0, 1, 2, 8]

    request, result = fake.serve("checkpoint", [os.fsdecode(b"./a \x1b\xe9/"), "--stop"], [DONE],
                                 cwd=tmp_path)
    assert request == {"protocol": 1, "command": "checkpoint", "stop": True, "dry_run": False,
                       "folder_hex": (bytes(tmp_path.resolve()) + b"/a \x1b\xe9").hex()}
    assert result.stdout.endswith("/a \\x1b\ufffd (3.0 MiB) and stopped it\n")

    refusal = {"type": "result", "ok": False, "error": "refused", "causes": ["one", "two\x1b"]}
    request, result = fake.serve("move", [1, "--to=b", "--dry-run"], [refusal])
    assert request["dry_run"] is True
    assert (result.returncode, result.stdout, result.stderr) == (
        1, "", "shoal: one\nshoal: two\\x1b\n")


def test_progress_shows_on_a_terminal_or_on_demand(fake):
    steps = [{"type": "progress", "step": "copy", "bytes": size} for size in (0, 2048)] + [DONE]
    words = [1, "--to", "b"]
    assert fake.serve("move", words, steps)[1].stderr == ""
    assert fake.serve("move", [*words, "--progress"], steps)[1].stderr == "move: copy\n"
    screen, terminal = pty.openpty()
    result = fake.serve("move", words, steps, stderr=terminal)[1]
    os.close(terminal)
    drawn = b""
    with contextlib.suppress(OSError):
        while piece := os.read(screen, 4096):
            drawn += piece
    os.close(screen)
    assert drawn == b"\rmove: copy\x1b[K\rmove: copy (2.0 KiB)\x1b[K\r\x1b[K"
    assert result.stdout == "moved rank 1 to b (3.0 MiB, stalled for 12 ms)\n"


def test_the_status_of_a_large_job_fits_a_screen(fake):
    hosts = [{"name": f"n{host}", "slots": 32, "state": "up", "ranks": [*range(host, 4096, 128)]}
             for host in range(128)]
    ranks = [{"rank": rank, "host": f"n{rank % 128}", "pid": 5, "state": "running", "moves": 0,
              "channels": 2, "posted_receives": 1, "unmatched_messages": 0, "unmatched_bytes": 0,
              "pending_sends": 0, "pool_buffers": 8, "pool_buffers_free": 8}
             for rank in range(4096)]
    ranks[3000]["unmatched_messages"] = 999
    ranks[4000]["state"] = "lost"
    status = [{"type": "result", "ok": True, "job": fake.JOB, "hosts": hosts, "ranks": ranks}]
    lines = fake.serve("status", [], status)[1].stdout.splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 100
    assert {"3000", "4000"} <= {line.split()[0] for line in lines if line}
    assert lines[-1].endswith("1 lost, 4095 running.")
    assert len(fake.serve("status", ["--all"], status)[1].stdout.splitlines()) > 4096 + 128


@pytest.mark.parametrize("words, cause", [
    ([], "a command is needed"),
    (["puase", "j"], "did you mean 'pause'"),
    (["pause"], "JOB is required"),
    (["pause", "j", "--dry-run"], "--dry-run"),
    (["move", "j", "1"], "--to is required"),
    (["move", "j", "3-1", "--to", "b"], "'3-1' runs backwards"),
    (["notify", "j", "seven"], "'seven'"),
    (["notify", "j", "7", "two", "words"], "words"),
    (["checkpoint", "j", ""], "empty"),
])
def test_bad_usage(command, words, cause):
    result = command(*words, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert command.json(*words)["error"] == "usage"


def test_info(command):
    info = command.json("info", env={"SHOAL_TRANSPORTS": "tcp", "MPICH_NETMASK": "10.0.0.0/8"})
    assert [(each["name"], each["allowed"]) for each in info["transports"]] == [
        ("shm", False), ("tcp", True), ("ofi", False)]
    values = {setting["name"]: setting["value"] for setting in info["settings"]}
    assert (values["SHOAL_NETMASK"], values["SHOAL_RECV_POOL"]) == ("10.0.0.0/8", "128")
    assert f"Shoal {info['version']}\n" in command("info").stdout
    assert "SHOAL_RECV_POOL" in command.json("info", env={"SHOAL_RECV_POOL": "x"})["causes"][0]
    with open("/dev/full", "w") as full:
        result = command("info", "--json", stdout=full, check=False)
    assert (result.returncode, "No space left" in result.stderr) == (1, True)
