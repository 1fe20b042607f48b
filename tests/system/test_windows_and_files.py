"""Windows and open files, through moves and a restart."""

import fcntl
import subprocess
from pathlib import Path

import pytest

from harness import jobs, sandbox

NAMES = ["node1", "node2", "node3"]

HDF5 = r"""
#include <hdf5.h>
#include <stdio.h>
#include <unistd.h>

enum { ROWS = 500 };

// Each rank has one column. Rank 0 waits for the file `go` between writing and reading.
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, size, column[ROWS], wrong = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  hid_t opening = H5Pcreate(H5P_FILE_ACCESS), together = H5Pcreate(H5P_DATASET_XFER);
  H5Pset_fapl_mpio(opening, MPI_COMM_WORLD, MPI_INFO_NULL);
  H5Pset_dxpl_mpio(together, H5FD_MPIO_COLLECTIVE);
  hid_t file = H5Fcreate("table.h5", H5F_ACC_TRUNC, H5P_DEFAULT, opening);
  hid_t table = H5Screate_simple(2, (hsize_t[]){ROWS, size}, NULL);
  hid_t own = H5Screate_simple(1, (hsize_t[]){ROWS}, NULL);
  hid_t set = H5Dcreate(file, "table", H5T_NATIVE_INT, table, H5P_DEFAULT, H5P_DEFAULT,
                        H5P_DEFAULT);
  for (int i = 0; i < ROWS; ++i) column[i] = i * size + rank;
  H5Sselect_hyperslab(table, H5S_SELECT_SET, (hsize_t[]){0, rank}, 0, (hsize_t[]){ROWS, 1}, 0);
  wrong |= H5Dwrite(set, H5T_NATIVE_INT, own, table, together, column) < 0;
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) puts("written"), fflush(stdout);
  while (rank == 0 && access("go", F_OK) != 0) usleep(1000);
  MPI_Barrier(MPI_COMM_WORLD);

  const int next = (rank + 1) % size;
  H5Sselect_hyperslab(table, H5S_SELECT_SET, (hsize_t[]){0, next}, 0, (hsize_t[]){ROWS, 1}, 0);
  wrong |= H5Dread(set, H5T_NATIVE_INT, own, table, together, column) < 0;
  for (int i = 0; i < ROWS; ++i) wrong |= column[i] != i * size + next;
  H5Dclose(set);
  wrong |= H5Fclose(file) < 0;
  MPI_Finalize();
  return wrong;
}
"""


def lent_windows(pid):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return {line.split()[4] for line in lines if "mpi-lent-window" in line}


def test_they_survive_moves_and_a_restart(site, sanitized):
    job = site.start("-hosts", "node1:3,node2,node3", "-n", 3, site.program("windows_and_files"))
    job.advance()
    # Each has two windows of its own, and comes to map those of the two others.
    job.wait_until(lambda: [len(lent_windows(pid)) for pid in job.ranks("pid")] == [6, 6, 6])
    job.move(0, to="node2")
    assert len(lent_windows(job.ranks("pid")[0])) == 2
    for _ in range(3):
        job.advance()
        job.tour(3 if sanitized else 10, range(3), NAMES)
    job.shoal("checkpoint", "saved")
    job.advance()
    job.stop()

    restarted = site.restart("saved", "-hosts", "node3:3")
    restarted.advance()
    restarted.wait_until(lambda: len(lent_windows(restarted.ranks("pid")[1])) == 6)
    restarted.stop()


def test_a_window_in_shared_memory_keeps_its_ranks_where_they_are(site):
    program = site.program("windows_and_files")
    job = site.start("-hosts", "node1:2,node2", "-n", 2, program, "shared")
    job.advance()
    for words in ["move", 0, 1, "--to", "node2"], ["checkpoint", "saved"]:
        assert "in a window from MPI_Win_allocate_shared" in str(job.shoal(*words, ok=False))
        job.advance()
    job.stop()


def test_shared_memory_across_hosts_is_refused(site):
    job = site.start("-hosts", "node1,node2", site.program("windows_and_files"), "shared")
    result = job.wait(None)
    assert result.returncode != 0 and "ranks 0 and 1 are on different hosts" in result.stderr


def test_on_nfs_a_write_locks_its_bytes_and_no_others(mpiexec, mpicc, tmp_path):
    program = mpicc("""
        #include <mpi.h>
        int main(int argc, char** argv) {
          MPI_Init(&argc, &argv);
          MPI_File file;
          MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
          MPI_File_open(MPI_COMM_SELF, argv[1], MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
          MPI_File_write(file, "ab", 2, MPI_CHAR, MPI_STATUS_IGNORE);
          MPI_File_write(file, "cd", 2, MPI_CHAR, MPI_STATUS_IGNORE);
          MPI_File_close(&file);
          return MPI_Finalize();
        }""")
    path = tmp_path / "data"
    with path.open("w+b", buffering=0) as file:
        fcntl.lockf(file, fcntl.LOCK_EX, 1, 2)
        job = mpiexec.start("-n", 1, program, f"nfs:{path}")
        awaited = f":{path.stat().st_ino} 2 3"
        sandbox.wait_until(lambda: awaited in Path("/proc/locks").read_text())
        assert file.read() == b"ab"
    assert jobs.finish(job).returncode == 0
    assert path.read_bytes() == b"abcd"


def test_hdf5_reads_back_what_it_wrote_before_a_move(site, sanitized):
    if sanitized:
        pytest.skip("prebuilt programs cannot load a sanitizer's build")
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "hdf5-mpich", "mpich"],
                                    text=True).split()
    jobs.run(["gcc", "-xc", "-", "-o", site.folder / "table", *flags], input=HDF5)
    job = site.start("-hosts", "node1:2,node2", site.folder / "table")
    job.wait_for("written")
    job.move(0, to="node2")
    job.move(2, to="node1")
    (site.folder / "go").touch()
    job.wait()
