"""Moves to a host with other files, or with an older processor."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import jobs, sites
from harness.hosts import LOCAL_FOLDER

HOSTS = ["-hosts", "node1:2,node2,node3", "-n", 2]
TABLE_BYTES = 4 << 20
LIBRARY = """
    const char table[BYTES] = "DIGITS";
    long table_sum(void) {
      long sum = 0;
      for (int i = 0; i < BYTES; ++i) sum += ((const volatile char*)table)[i];
      return sum + EDITION;
    }"""


@pytest.fixture(scope="module")
def editions(tmp_path_factory):
    """Two builds of a library, which only their contents tell apart."""
    paths = {edition: tmp_path_factory.mktemp("edition") / "libtable.so" for edition in (1, 2)}
    for edition, path in paths.items():
        source = LIBRARY.replace("DIGITS", str(edition) * TABLE_BYTES)
        jobs.run(["cc", "-shared", "-fPIC", f"-DBYTES={TABLE_BYTES}", f"-DEDITION={edition}",
                  "-xc", "-", "-o", path], input=source)
        os.utime(path, (0, 0))
    assert paths[1].stat().st_size == paths[2].stat().st_size
    return paths


@pytest.fixture
def install(hosts):
    """Copies a file to a folder that each host has to itself, and gives its path there."""
    def install_on(host, path):
        shutil.copy2(path, host.path(LOCAL_FOLDER))
        return LOCAL_FOLDER / path.name

    yield install_on
    for host in hosts.hosts:
        for path in host.path(LOCAL_FOLDER).iterdir():
            path.unlink()


def check_first_edition_ran(job):
    assert re.findall(r"sum (\d+)", job.stop().stdout) == [str(ord("1") * TABLE_BYTES + 1)] * 2


@pytest.mark.parametrize("on_target", ["missing", "different"])
def test_a_library_travels_with_the_rank(site, hosts, editions, install, on_target):
    library = install(hosts[0], editions[1])
    if on_target == "different":
        install(hosts[1], editions[2])
    job = site.start(*HOSTS, site.program("uses_library"), library)
    job.advance()
    for host in "node2", "node3", "node1", "node2":
        job.move(1, to=host)
        job.advance()
    job.shoal("checkpoint", "saved", "--stop")
    job.wait(75)
    check_first_edition_ran(site.restart("saved", "-hosts", "node2,node3"))
    if on_target == "different":
        assert hosts[1].path(library).read_bytes() == editions[2].read_bytes()


def test_a_library_that_the_target_has_is_not_sent(site, hosts, editions, install):
    library = install(hosts[0], editions[1])
    install(hosts[1], editions[1])
    job = site.start(*HOSTS, site.program("uses_library"), library)
    job.advance()
    spared, sent = job.move(0, to="node2")["bytes"], job.move(1, to="node3")["bytes"]
    assert sent - spared > TABLE_BYTES // 2
    check_first_edition_ran(job)


def test_the_program_itself_travels(site, hosts, install):
    job = site.start(*HOSTS, install(hosts[0], site.program("steady")))
    job.advance()
    job.move(0, 1, to="node2")
    job.move(1, to="node3")
    job.wait_for("rank 1 on node3")
    job.stop()


@pytest.fixture
def old_node3(site):
    """Flags for mpiexec, with which the daemon on node3 sees a processor without AVX2."""
    if " avx2 " not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this processor has no AVX2 to hide")
    launcher = site.folder / "launcher"
    launcher.write_text("""#!/bin/sh
        host=$1
        shift
        [ "$host" != node3 ] || set -- export GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2 ";" "$@"
        exec ssh "$host" "$@"
        """)
    launcher.chmod(0o755)
    return ["-launcher-exec", sites.give_to_user(launcher)]


def test_a_target_with_fewer_cpu_features_is_refused_by_name(site, old_node3):
    job = site.start(*old_node3, *HOSTS, site.program("steady"))
    job.advance()
    job.move(1, to="node2")
    pids = job.ranks("pid")
    for flags in [], ["--dry-run"]:
        result = site.shoal("move", job.pid, 1, "--to", "node3", "--progress", *flags, check=False)
        assert result.returncode == 1
        assert all(word in result.stderr for word in ("node3", "AVX2", "--cpu-baseline"))
        assert "move: check" in result.stderr and "move: freeze" not in result.stderr
    assert job.shoal("move", 1, "--to", "node3", ok=False)["error"] == "refused"
    job.advance()
    assert job.ranks("pid") == pids
    job.stop()


def test_a_cpu_baseline_lets_the_rank_go_there(site, old_node3):
    job = site.start(*old_node3, "--cpu-baseline", "x86-64-v2", *HOSTS, site.program("steady"))
    job.advance()
    job.tour(4, [1], ["node1", "node2", "node3"])
    job.wait_for("rank 1 on node2")
    job.stop()


def test_a_baseline_above_the_target_does_not(site, old_node3):
    job = site.start(*old_node3, "--cpu-baseline", "x86-64-v3", *HOSTS, site.program("steady"))
    assert "AVX2" in job.shoal("move", 1, "--to", "node3", ok=False)["causes"][0]
    job.stop()
