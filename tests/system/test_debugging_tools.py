"""gdb, valgrind, the sanitizers and PMPI_ profilers, on ranks."""

import subprocess

import pytest

from harness import jobs, sandbox

# With an argument, rank 1 reads past its buffer.
SOURCE = """#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int look(const int* values, int place) { return values[place]; }
int main(int argc, char** argv) {
  int rank, *values = malloc(4 * sizeof(int));
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) for (int i = 0; i < 4; ++i) values[i] = 40 + i;
  MPI_Bcast(values, 4, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 1) printf("got %d\\n", look(values, argc > 1 ? 4 : 2));
  free(values);
  return MPI_Finalize();
}
"""
PROFILER = """#include <mpi.h>
#include <stdio.h>
static int calls;
int MPI_Reduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, int root,
               MPI_Comm comm) {
  ++calls;
  return PMPI_Reduce(in, out, count, type, op, root, comm);
}
int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  ++calls;
  return PMPI_Bcast(data, count, type, root, comm);
}
int MPI_Finalize(void) {
  printf("profiled %d\\n", calls);
  return PMPI_Finalize();
}
"""
GDB = ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off"]


@pytest.fixture(autouse=True)
def only_for_a_plain_build(sanitized):
    if sanitized:
        pytest.skip("these tools do not run with a sanitizer's build")


def test_gdb_runs_a_rank_and_stops_it(mpiexec, mpicc):
    program = mpicc(SOURCE, "-g")
    result = mpiexec("-n", 1, program, ":", "-n", 1, *GDB, "-ex", "break look", "-ex", "run",
                     "-ex", "print values[3]", "-ex", "continue", program)
    assert all(words in result.stdout for words in ("$1 = 43", "got 42", "exited normally"))


def test_gdb_attaches_to_a_rank_that_has_moved(local_site):
    program = local_site.program("command_target")
    job = local_site.start("-hosts", "a:2,b", "-n", 2, program, stdin=subprocess.PIPE)
    job.wait_for("ready")
    job.wait_until(lambda: job.ranks("posted_receives") == [0, 1])
    for _ in range(2):
        stack = jobs.run([*GDB, "-iex", "set exec-file-mismatch off", "-ex", "backtrace", program,
                          job.ranks("pid")[1]]).stdout
        assert "MPI_Recv" in stack and " main " in stack, stack
        job.move(1, to="b")
    job.wait()


def test_valgrind_finds_the_programs_mistake_and_none_of_shoals(mpiexec, mpicc):
    command = ["-n", 2, "valgrind", "-q", "--error-exitcode=9", "--leak-check=full",
               "--show-leak-kinds=definite", "--errors-for-leak-kinds=definite",
               mpicc(SOURCE, "-g")]
    result = mpiexec(*command, deadline=300)
    assert (result.stdout, result.stderr) == ("got 42\n", "")
    result = mpiexec(*command, "overrun", deadline=300, check=False)
    assert result.returncode == 9
    assert "Invalid read of size 4" in result.stderr and "look (program.c:4)" in result.stderr


@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread", "leak"])
def test_a_sanitizer_has_nothing_to_say_of_a_good_program(mpiexec, mpicc, sanitizer):
    result = mpiexec("-n", 2, mpicc(SOURCE, "-g", f"-fsanitize={sanitizer}"))
    assert (result.stdout, result.stderr) == ("got 42\n", "")


def test_the_address_sanitizer_finds_the_mistake(mpiexec, mpicc):
    result = mpiexec("-n", 2, mpicc(SOURCE, "-g", "-fsanitize=address"), "overrun", check=False)
    assert result.returncode != 0
    assert "heap-buffer-overflow" in result.stderr and "program.c:4" in result.stderr


def test_a_profiler_sees_c_and_fortran(prefix, mpiexec, mpicc, tmp_path):
    profiler = mpicc(PROFILER, "-shared", "-fPIC", name="profiler")
    jobs.run([prefix / "bin/mpifort", sandbox.ROOT / "examples/hello.f90"], cwd=tmp_path)
    for program in (mpicc(SOURCE), tmp_path / "a.out"):
        result = mpiexec("-n", 2, "-x", f"LD_PRELOAD={profiler}", program)
        assert result.stdout.count("profiled 1\n") == 2
