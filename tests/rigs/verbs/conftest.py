"""Fixtures of the verbs rig, beside those of the system tests. They run in the guest."""

import contextlib
import tempfile
from pathlib import Path

import pytest

from harness import jobs, sites
from system.conftest import *  # noqa: F401, F403

# All hosts share the guest's network and its one device, but those called bare* cannot see that.
LAUNCHER = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1
shift
exec unshare --uts --mount sh -ec '
  hostname "$0"
  case $0 in bare*) mount -t tmpfs tmpfs /dev/infiniband ;; esac
  exec sh -c "$1"' "$host" "$*"
"""


class Device:
    """Counts from its making."""

    def __init__(self):
        self._before = self._sent()

    @staticmethod
    def _sent():
        return int(Path("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts").read_text())

    def packets(self):
        return self._sent() - self._before


@pytest.fixture
def count_packets():
    """count_packets().packets() is what the device has sent in between."""
    Path("/sys/class/infiniband/rxe0/ports/1/hw_counters/lifespan").write_text("0")
    return Device


@pytest.fixture
def device(count_packets, record_property):
    counted = count_packets()
    yield counted
    record_property("packets", counted.packets())


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("packets sent by rxe0")
    for report in terminalreporter.getreports(""):
        for _, packets in report.user_properties if report.when == "teardown" else []:
            terminalreporter.line(f"{packets:>10} {report.head_line}")


@pytest.fixture(scope="session")
def launcher_flags():
    launcher = Path(tempfile.mkdtemp()) / "launcher"
    launcher.write_text(LAUNCHER)
    launcher.chmod(0o755)
    return ["-launcher-exec", launcher]


@pytest.fixture
def mpiexec(prefix, launcher_flags):
    return jobs.Mpiexec(prefix, flags=launcher_flags)


@pytest.fixture
def site(prefix, launcher_flags):
    """Root's, for the launcher makes namespaces."""
    with contextlib.closing(sites.Site(prefix, prefix, flags=launcher_flags)) as made:
        made.wrapper = ["env", "-C", made.folder, f"PWD={made.folder}"]
        yield made


def pytest_runtest_logreport(report):
    """At once, for the summary may be half an hour away."""
    if report.failed:
        print(f"\n{report.longreprtext}", flush=True)
