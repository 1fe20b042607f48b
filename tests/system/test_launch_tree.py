"""Daemons that start each other, and what happens when they cannot."""

import collections
import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness import jobs, sandbox

HOSTS = [f"h{number}" for number in range(40)]
NARROW = {"SHOAL_LAUNCH_FANOUT": "3"}


@pytest.fixture
def launcher(tmp_path):
    """launcher(body) gives flags for one that logs "FROM TO", runs `body`, and starts it here.
    A host is known by $HOST, which a deputy does not take over from mpiexec."""

    def write(body=""):
        path = tmp_path / "launcher"
        path.write_text(f'#!/bin/sh\nto=$1\nshift\necho "${{HOST:-top}} $to" >>"$LAUNCH_LOG"\n'
                        f'{body}\nexec env -i HOST="$to" PATH="$PATH" ASAN_OPTIONS="$ASAN_OPTIONS" '
                        'sh -c "$*"\n')
        path.chmod(0o755)
        return ["-launcher-exec", "./launcher"]

    return write


@pytest.fixture
def options(tmp_path, monkeypatch):
    """The launcher needs mpiexec's folder and variables, wherever it runs."""
    monkeypatch.delenv("HOST", raising=False)
    return {"cwd": tmp_path, "env": {"LAUNCH_LOG": str(tmp_path / "log"), **NARROW}}


def launches(tmp_path):
    return [tuple(line.split()) for line in (tmp_path / "log").read_text().splitlines()]


def processes_called(name):
    def is_called(pid):
        try:
            return Path(f"/proc/{pid}/comm").read_text() == name + "\n"
        except OSError:
            return False

    return [pid for pid in sandbox.processes() if is_called(pid)]


def test_no_host_starts_more_than_the_fanout(mpiexec, launcher, options, tmp_path):
    before = sandbox.processes()
    result = mpiexec(*launcher(), "-hosts", ",".join(HOSTS), "printenv", "HOST", **options)
    assert (sorted(result.stdout.split()), result.stderr) == (sorted(HOSTS), "")
    assert sorted(to for _, to in launches(tmp_path)) == sorted(HOSTS)
    assert max(collections.Counter(source for source, _ in launches(tmp_path)).values()) == 3
    sandbox.wait_until(lambda: sandbox.processes() == before)


@pytest.mark.parametrize("fault", ["exit 255", "sleep 100"])
def test_mpiexec_starts_the_hosts_that_others_cannot_reach(mpiexec, launcher, options, tmp_path,
                                                           fault):
    before = sandbox.processes()
    options["env"]["SHOAL_OPERATION_TIMEOUT"] = "2"
    result = mpiexec(*launcher(f'[ -z "$HOST" ] || {fault}'), "-hosts", ",".join(HOSTS[:12]),
                     "printenv", "HOST", **options)
    assert (sorted(result.stdout.split()), result.stderr) == (sorted(HOSTS[:12]), "")
    assert any(source != "top" for source, _ in launches(tmp_path))
    sandbox.wait_until(lambda: sandbox.processes() == before)


def test_a_bad_host_deep_in_the_tree_gets_one_message(mpiexec, launcher, options):
    before = sandbox.processes()
    result = mpiexec(*launcher('[ "$to" != h30 ] || { echo no such host >&2; exit 255; }'),
                     "-hosts", ",".join(HOSTS), "echo", "ran", check=False, **options)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == ("mpiexec: cannot start on host h30: ./launcher exited with status "
                             "255:\n  no such host\n")
    sandbox.wait_until(lambda: sandbox.processes() == before)


def test_nothing_outlives_a_killed_mpiexec(mpiexec, launcher, options):
    before = sandbox.processes()
    job = mpiexec.start(*launcher(), "-hosts", ",".join(HOSTS[:12]), "sh", "-c",
                        "echo up; exec sleep 100", **options)
    assert [job.stdout.readline() for _ in range(12)] == ["up\n"] * 12
    assert processes_called("shoal-deputy")
    job.kill()
    jobs.finish(job)
    sandbox.wait_until(lambda: sandbox.processes() == before)


CHAIN = {"SHOAL_LAUNCH_FANOUT": "1"}  # node1 starts node2, which starts node3


def test_a_host_that_started_another_can_be_drained(site, hosts):
    node2 = hosts[1]
    before = node2.processes()
    job = site.start("-hosts", "node2,node3", site.program("steady"), env=CHAIN)
    job.advance()
    assert set(processes_called("shoal-deputy")) & node2.processes()
    job.shoal("drain", "node2")
    sandbox.wait_until(lambda: node2.processes() == before)
    job.advance()
    assert job.ranks("host") == ["node3", "node3"]
    job.stop()


def test_a_host_outlives_the_one_that_started_it(site, hosts):
    node2 = hosts[1]
    before = node2.processes()
    job = site.start("-hosts", "node2,node3", site.program("steady"), env=CHAIN)
    job.move(0, to="node3")
    victims = node2.processes() - before
    assert set(processes_called("shoal-deputy")) & victims
    for pid in victims:
        with contextlib.suppress(ProcessLookupError):  # it may have died with its parent
            os.kill(pid, signal.SIGKILL)
    job.wait_until(lambda: job.shoal("status")["hosts"][0]["state"] == "gone")
    job.advance()
    job.stop()
