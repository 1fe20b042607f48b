"""Fixtures of the system tests.

pytest itself moves into a sandbox (tools/sandbox): loopback is the only interface, /dev/shm is
private, and whatever a test leaves running is killed when it ends. TEST_BUILD names the build
folder; the default is build/release.
"""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from harness import jobs, sandbox, sites
from harness.hosts import Cluster


def pytest_configure(config):
    if not sandbox.inside():
        config.pluginmanager.getplugin("capturemanager").stop_global_capturing()
        sandbox.enter()


@pytest.fixture(autouse=True)
def no_process_outlives_the_test():
    with sandbox.killing_leftovers():
        yield


@pytest.fixture(scope="session")
def prefix():
    """The build folder, which is laid out like an installation."""
    return jobs.default_build()


@pytest.fixture(scope="session")
def sanitized(prefix):
    """Whether this is a sanitizer's build, whose libraries only its own programs can load."""
    return "SHOAL_SANITIZE:STRING=\n" not in (prefix / "CMakeCache.txt").read_text()


@pytest.fixture
def mpiexec(prefix):
    """mpiexec("-n", 2, path, env={}, deadline=60, input=None, check=True), or mpiexec.start()."""
    return jobs.Mpiexec(prefix)


@pytest.fixture(scope="session")
def program(prefix):
    """program("NAME") is the path of the built programs/NAME.c."""
    return lambda name: prefix / "tests/system" / name


@pytest.fixture
def mpicc(prefix, tmp_path):
    """mpicc(source_text, *flags) compiles a program with the build's wrapper and gives its path."""

    def compile_program(source, *flags, name="program"):
        (tmp_path / f"{name}.c").write_text(source)
        jobs.run([prefix / "bin/mpicc", f"{name}.c", "-o", name, *flags], cwd=tmp_path)
        return tmp_path / name

    return compile_program


@pytest.fixture(scope="session")
def moved(prefix, tmp_path_factory):
    """An installation that was moved to a path with a space."""
    folder = tmp_path_factory.mktemp("installation")
    jobs.run(["cmake", "--install", prefix, "--prefix", folder / "first"])
    return (folder / "first").rename(folder / "my mpi")


@pytest.fixture
def start_paused(program):
    """Starts programs/all_pairs.c and gives the job and its ranks' process ids. The ranks wait
    until jobs.finish(job)."""

    def start(launcher, ranks, **options):
        job = launcher.start("-n", ranks, program("all_pairs"), "pause", stdin=subprocess.PIPE,
                             **options)
        pids = dict(map(int, job.stdout.readline().split()) for _ in range(ranks))
        return job, [pids[rank] for rank in range(ranks)]

    return start


@pytest.fixture
def cluster(no_process_outlives_the_test):
    """Three hosts. cluster.mpiexec(prefix) reaches them through a quick -launcher-exec."""
    with contextlib.closing(Cluster()) as hosts:
        yield hosts


@pytest.fixture
def ssh_cluster(cluster):
    """Three hosts with a real sshd each. ssh_cluster.mpiexec(prefix) reaches them by ssh."""
    cluster.start_sshd()
    return cluster


@pytest.fixture(scope="session")
def imb():
    """Intel's prebuilt IMB-MPI1, from the folder that TEST_IMPI_RT names."""
    path = Path(os.environ.get("TEST_IMPI_RT", sandbox.ROOT / "build/impi_rt")) / "bin/IMB-MPI1"
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} is not installed")
    return path


@pytest.fixture(scope="session")
def users_prefix(prefix):
    """A copy of the product that sites.USER can read. A test that spoils one installs its own."""
    return sites.install(prefix)


@pytest.fixture(scope="session")
def users_cluster():
    with contextlib.closing(Cluster()) as hosts:
        hosts.start_sshd(sites.USER)
        yield hosts


@pytest.fixture
def site(prefix, users_prefix, users_cluster):
    """An unprivileged user on node1, who reaches node2 and node3 by ssh. See harness/sites.py."""
    site = sites.Site(prefix, users_prefix, users_cluster.wrapper)
    with contextlib.closing(site), sandbox.killing_leftovers():
        yield site


@pytest.fixture
def hosts(site, users_cluster):
    """The hosts of `site`, for a test that looks into them or cuts their links."""
    yield users_cluster
    users_cluster.mend(*users_cluster.hosts)


@pytest.fixture
def local_site(prefix, users_prefix):
    """Like `site`, but quicker: every name in -hosts gets a daemon on this one machine."""
    site = sites.Site(prefix, users_prefix, flags=["-launcher", "local"])
    with contextlib.closing(site), sandbox.killing_leftovers():
        yield site
