"""Debian's LAMMPS, which is built for Open MPI."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import jobs

CASE = Path(__file__).parent / "programs/liquid.lammps"
LAMMPS = ["lmp", "-log", "none"]
ONE_THREAD = {"OMP_NUM_THREADS": "1"}
SAVE = "write_dump all custom {} id x y z vx vy vz modify sort id format float %.17g\n"


@pytest.fixture(autouse=True)
def plain_build(sanitized):
    if sanitized:
        pytest.skip("prebuilt programs cannot load a sanitizer's build")


def figures(output):
    rows = re.findall(r"^ *\d+((?: +-?\d\S*){4}) *$", output, re.MULTILINE)
    return [float(word) for row in rows for word in row.split()]


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_it_agrees_with_open_mpi(mpiexec, ranks):
    script = f"include {CASE}\ninfo communication\n"
    ours = mpiexec("-n", ranks, *LAMMPS, input=script, env=ONE_THREAD).stdout
    theirs = jobs.run(["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "pml",
                       "ob1", "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1",
                       "-n", ranks, *LAMMPS, "-in", CASE], env=ONE_THREAD).stdout
    assert "MPI version: Shoal" in ours and f"on {ranks} procs" in ours
    assert len(figures(ours)) == 12
    # Only the order of a sum over the ranks may differ.
    assert figures(ours) == pytest.approx(figures(theirs), rel=0 if ranks <= 2 else 1e-11, abs=0)


def test_it_ends_with_the_same_bits_after_moves_and_a_restart_on_other_hosts(site):
    """It reads its commands from a pipe, so each operation begins while it has work to do."""
    def command(job, words):
        job.process.stdin.write(words)
        job.process.stdin.flush()

    start, more = f"include {site.copy(CASE)}\n", "run 100\n"
    site.mpiexec("-n", 4, *LAMMPS, input=start + more * 12 + SAVE.format("calm"), env=ONE_THREAD)

    job = site.start("-hosts", "node1:2,node2:2", "-n", 4, *LAMMPS, stdin=subprocess.PIPE,
                     env=ONE_THREAD)
    command(job, start)
    for done in range(1, 12):
        command(job, f"print begun file {done} screen no\n{more}")
        job.wait_until((site.folder / str(done)).exists)
        if done <= 10:
            job.tour(1, [done % 4], ["node1", "node2"])
    job.shoal("checkpoint", "saved", "--stop")
    job.wait(75)
    restarted = site.restart("saved", "-hosts", "node3:4", stdin=subprocess.PIPE)
    command(restarted, more + SAVE.format("moved"))
    restarted.wait()
    calm = (site.folder / "calm").read_text()
    assert calm.count("\n") > 864 and "TIMESTEP\n1300\n" in calm
    assert (site.folder / "moved").read_text() == calm
