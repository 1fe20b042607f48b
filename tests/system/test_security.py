"""Every listener of a running job refuses those who lack its key, and another user gets nothing.

The callers are this test, within the sandbox, and they call only what its own job listens on. It
learns the keys as their rightful holders do, so that it can make true handshakes and replay them.
"""

import base64
import contextlib
import hmac
import json
import os
import random
import re
import resource
import signal
import socket
import struct
from pathlib import Path

import pytest

from harness import jobs, sandbox, sites

GARBAGE = [bytes(4096), b"\xff" * 4096, random.Random(1).randbytes(4096), b"Shoal" * (4 << 20)]
DESCRIPTORS = 256
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
OTHER_USER = [*sites.AS_USER, "env", "-C", "/"]


def prove(key, words):
    return hmac.digest(key, words, "sha512")[:32]


@contextlib.contextmanager
def as_other_user():
    os.seteuid(sites.USER.pw_uid)
    try:
        yield
    finally:
        os.seteuid(0)


def listeners(pid, kind):
    """The addresses on which the process listens; `kind` is tcp or unix."""
    lines = jobs.run(["ss", "-Hlnp", f"--{kind}"]).stdout.splitlines()
    places = [line.split()[3 if kind == "tcp" else 4] for line in lines if f"pid={pid}," in line]
    if kind == "unix":
        return [place.replace("@", "\0", 1) for place in places]
    return [("127.0.0.1", int(place.rpartition(":")[2])) for place in places]


def call(address):
    caller = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
    caller.settimeout(60)
    caller.connect(address)
    return caller


def read(caller, count):
    """That many bytes, or fewer if the listener hangs up."""
    got = b""
    with contextlib.suppress(ConnectionError):
        while len(got) < count and (piece := caller.recv(count - len(got))):
            got += piece
    return got


def all_that_it_says(address, words):
    with call(address) as caller:
        with contextlib.suppress(ConnectionError):
            caller.sendall(words)
        return read(caller, 1 << 16)


class Guarded:
    """programs/guarded.c with four ranks on the hosts a and b. The launcher keeps each daemon's
    input, and for the host `slow` waits until it is let go."""

    def __init__(self, prefix, program, **settings):
        self.prefix = prefix
        self.folder = sites.new_folder()
        os.chown(self.folder, os.geteuid(), -1)
        self.folder.chmod(0o755)
        launcher = self.folder / "launcher"
        launcher.write_text("""#!/bin/sh
            host=$1; shift; (umask 077; dd bs=64k count=1 of=input.$host 2>/dev/null)
            while [ $host = slow ] && [ ! -e go ]; do sleep 0.1; done
            exec sh -c "$*" < input.$host""")
        launcher.chmod(0o755)
        self.env = {"SHOAL_JOB_FOLDER": str(self.folder / "cards"),
                    "SHOAL_OPERATION_TIMEOUT": "300", "SHOAL_DETACH_SEED": "0", **settings}
        self.process = jobs.Mpiexec(prefix).start(
            "-launcher-exec", launcher, "-hosts", "a:2,b:2,slow", "-n", 4, program("guarded"),
            cwd=self.folder, env=self.env, umask=0,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS,) * 2))
        self.pid = self.process.pid
        assert [self.process.stdout.readline() for _ in range(4)] == ["ready\n"] * 4
        self.ranks = [rank["pid"] for rank in self.ask("status")["ranks"]]
        self.daemons = [self.parent_of(self.ranks[rank]) for rank in (0, 2)]

        self.secret = (self.folder / "input.a").read_bytes()[-32:]
        _, job, key, _, port, _ = (self.folder / "port").read_text().split(":")
        self.id, self.port_key, self.embassy = int(job, 16), bytes.fromhex(key), int(port)
        [card] = sandbox.wait_until(lambda: list(self.folder.glob("cards/*.card")))
        self.card = json.loads(card.read_text())
        self.card_key = bytes.fromhex(self.card["key_hex"])

    @staticmethod
    def parent_of(pid):
        return int(re.search(r"PPid:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])

    def start_shoal(self, command, *words):
        return jobs.start([self.prefix / "bin/shoal", command, self.pid, *words, "--json"])

    def ask(self, *words):
        document = json.loads(jobs.finish(self.start_shoal(*words), 120).stdout)
        assert document["ok"], document
        return document

    def processes(self):
        return [self.pid, *self.daemons, *self.ranks]

    def finish(self):
        (self.folder / "stop").touch()
        result = jobs.finish(self.process, 120)
        assert (result.returncode, result.stdout, result.stderr) == (0, "all traded\n", "")


@pytest.fixture
def guarded(prefix, program):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    return lambda **settings: Guarded(prefix, program, **settings)


def check_door(address, keys, number=0):
    """A listener of mpiexec or a daemon, which holds one of the keys. See io/handshake.hpp."""
    for words in GARBAGE:
        assert len(all_that_it_says(address, words)) <= 64
    greeting = all_that_it_says(address, bytes(64))[:48] + os.urandom(16)
    name = struct.pack(">I", number)

    def proof(key, role, answer, caller_name):
        return prove(key, role.ljust(16, b"\0") + greeting + answer + caller_name)

    with call(address) as caller:
        caller.sendall(greeting)
        answer, its_proof = read(caller, 64), read(caller, 32)
        [key] = [key for key in keys if proof(key, b"shoal parent", answer, bytes(4)) == its_proof]
        true_proof = name + proof(key, b"shoal daemon", answer, name)
        caller.sendall(name + proof(bytes(32), b"shoal daemon", answer, name))
        assert read(caller, 1) == b""
    for replayed in (true_proof, name + its_proof):
        assert len(all_that_it_says(address, greeting + replayed)) == 64 + 32


def check_rank(job, rank, address):
    """See engine/greeting.hpp. The caller passes for a rank that has no channel to this one."""
    for words in GARBAGE:
        assert all_that_it_says(address, words) == b""
    preamble = all_that_it_says(address, b"ShoalMPI".ljust(104, b"\0"))
    assert len(preamble) == 32

    def greeting(key, kind=0, answered=bytes(16)):
        words = preamble + struct.pack("<6I", kind, 1, job.id, rank ^ 2, job.id, rank)
        words += os.urandom(16)
        return words + prove(key, words + bytes(32) + answered)

    assert all_that_it_says(address, greeting(bytes(32))) == b""
    hello = greeting(job.secret)
    with call(address) as caller:
        caller.sendall(hello)
        welcome = read(caller, 104)
        assert welcome[32:36] == struct.pack("<I", 1)
        caller.sendall(greeting(bytes(32), 3, welcome[56:72]))
        assert read(caller, 1) == b""
    assert all_that_it_says(address, hello + greeting(job.secret, 3, welcome[56:72])) == b""
    # If this were welcomed, the true rank would be kept out for as long as it stays silent.
    assert all_that_it_says(address, hello) == b""


def test_mpiexecs_listeners(guarded):
    job = guarded()
    known = set(listeners(job.pid, "tcp"))
    assert {port for _, port in known} == {job.embassy, job.card["port"]}
    check_door(("127.0.0.1", job.embassy), [job.port_key])
    check_door(("127.0.0.1", job.card["port"]), [job.card_key])

    # While a daemon is expected. It is the third, and calls by that number.
    move = job.start_shoal("move", 2, 3, "--to", "slow")
    [door] = sandbox.wait_until(lambda: set(listeners(job.pid, "tcp")) - known, 60)
    check_door(door, [job.secret], 3)
    (job.folder / "go").touch()
    assert json.loads(jobs.finish(move, 120).stdout)["ok"]

    [commands] = listeners(job.pid, "unix")
    for words in GARBAGE:
        assert b'"error":"bad-request"' in all_that_it_says(commands, words + b"\n")
    job.finish()


def test_a_daemons_listeners(guarded):
    job = guarded(SHOAL_STEP_DELAY="400", SHOAL_HOST_TIMEOUT="0")
    source, target = job.daemons
    [for_ranks] = listeners(target, "unix")
    assert all_that_it_says(for_ranks, b"\xff" * 4096) == b""
    assert all_that_it_says(for_ranks, struct.pack("<I", 4092) + GARBAGE[2][:4092]) == b""

    # While an image is expected. The source is stopped, and so cannot call yet.
    move = job.start_shoal("move", 0, "--to", "b", "--progress")
    assert any(json.loads(line)["step"] == "expect" for line in move.stderr)
    os.kill(source, signal.SIGSTOP)
    [door] = sandbox.wait_until(lambda: listeners(target, "tcp"), 60)
    check_door(door, [prove(job.secret, f"shoal image of rank 0 in {operation}".encode())
                      for operation in range(20)])
    os.kill(source, signal.SIGCONT)
    assert json.loads(jobs.finish(move, 120).stdout)["ok"]
    job.finish()


def test_a_ranks_listeners(guarded):
    job = guarded()
    for rank, pid in enumerate(job.ranks):
        addresses = listeners(pid, "tcp") + listeners(pid, "unix")
        assert len(addresses) == 2
        for address in addresses:
            check_rank(job, rank, address)
    job.finish()


def test_a_ranks_listener_for_the_fabric(guarded):
    job = guarded(SHOAL_TRANSPORTS="ofi")

    def is_shoals(address):
        with call(address) as caller, contextlib.suppress(TimeoutError):
            caller.settimeout(5)
            caller.sendall(b"ShoalMPI".ljust(104, b"\0"))
            return read(caller, 8) == b"ShoalMPI"
        return False

    # The other is the provider's.
    [address] = sandbox.wait_until(lambda: list(filter(is_shoals, listeners(job.ranks[1], "tcp"))))
    check_rank(job, 1, address)
    job.finish()


def test_silent_callers_get_little_time_and_few_descriptors(guarded):
    job = guarded()
    doors = [address for pid in (job.pid, job.ranks[0]) for address in listeners(pid, "tcp")]
    assert len(doors) == 3

    def crowd():
        callers = [call(address) for address in doors for _ in range(DESCRIPTORS + 50)]
        for caller in callers[::2]:
            with contextlib.suppress(ConnectionError):
                caller.send(b"S")
        return callers

    for caller in crowd():
        with caller:
            assert read(caller, 1) == b""
    with contextlib.ExitStack() as stack:
        for caller in crowd():
            stack.enter_context(caller)
        job.ask("status")
        job.finish()


@needs_root
def test_another_user_can_neither_see_command_join_nor_read(guarded, users_prefix):
    job = guarded()
    (job.folder / "open").mkdir(mode=0o755)
    job.ask("checkpoint", job.folder / "open")

    def theirs(*words):
        return jobs.run([*OTHER_USER, *words], env=job.env, check=False)

    shoal = users_prefix / "bin/shoal"
    assert json.loads(theirs(shoal, "ps", "--all", "--json").stdout)["jobs"] == []
    assert json.loads(theirs(shoal, "pause", job.pid, "--json").stdout)["error"] == "no-job"
    assert "another user" in theirs(shoal, "restart", job.folder / "open").stderr

    # These would each get an answer from the job's own user: a hello, a refusal and a preamble.
    join = struct.pack("<I", 4) + bytes([0x83, 0, 1, 0])
    for pid, words in zip(job.processes(), [b"\n", join, join] + [b"ShoalMPI" + bytes(96)] * 4):
        [address] = listeners(pid, "unix")
        assert all_that_it_says(address, words) != b""
        with as_other_user():
            assert all_that_it_says(address, words) == b""

    private = [path for path in job.folder.rglob("*")
               if path.is_file() and path.relative_to(job.folder).parts[0] in ("open", "cards")]
    assert len(private) > 10
    memory_files = [link for link in Path(f"/proc/{job.ranks[0]}/fd").iterdir()
                    if "memfd:" in os.readlink(link)]
    assert memory_files
    private += memory_files + [Path(f"/proc/{pid}/{name}") for pid in job.processes()
                               for name in ("mem", "environ")]
    script = 'for file; do if true < "$file"; then echo "$file"; fi; done'
    assert theirs("sh", "-c", script, "-", job.folder / "launcher", *private).stdout == (
        f"{job.folder}/launcher\n")
    assert list(Path("/dev/shm").iterdir()) == []
    job.finish()


def test_no_key_is_in_a_command_line_a_variable_or_an_answer(guarded):
    before = sandbox.processes()
    job = guarded()
    job.ask("move", 0, "--to", "b")
    seen = b""
    for pid in sandbox.processes() - before:
        with contextlib.suppress(OSError):
            seen += Path(f"/proc/{pid}/cmdline").read_bytes()
            seen += Path(f"/proc/{pid}/environ").read_bytes()
    for command in ("status", "events", "why"):
        seen += jobs.finish(job.start_shoal(command)).stdout.encode()
    assert b"shoal-daemon" in seen and b"SHOAL_DAEMON=" in seen and b"moved" in seen
    for key in (job.secret, job.port_key, job.card_key):
        for form in (key[:12], key[:12].hex().encode(), base64.b64encode(key[:12])):
            assert form.lower() not in seen.lower()
    job.finish()
