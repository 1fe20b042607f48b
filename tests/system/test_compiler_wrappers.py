"""mpicc and mpicxx, in an installation that was moved to a path with a space."""

import shlex

import pytest

from harness import jobs, sandbox

SOURCE = sandbox.ROOT / "tests/system/programs/which_mpi.c"


def run_on_two_ranks(moved, program):
    return jobs.Mpiexec(moved)("-n", 2, program).stdout


def libraries_of(program):
    return jobs.run(["ldd", program]).stdout


@pytest.mark.parametrize("wrapper, flags, library", [
    ("mpicc", [], "lib/libmpi_abi.so.1"),
    ("mpicc", ["-mpi-abi=mpich"], "lib/shoal/mpich/libmpi.so.12"),
    ("mpicxx", [], "lib/libmpi_abi.so.1"),
    ("mpic++", ["-mpi-abi=mpich"], "lib/shoal/mpich/libmpi.so.12"),
])
def test_a_program_runs_with_or_without_mpiexec(moved, tmp_path, wrapper, flags, library):
    compiler = [moved / "bin" / wrapper, *flags, "-Wall", "-Wextra"]
    assert jobs.run([*compiler, "-c", SOURCE], cwd=tmp_path).stderr == ""
    assert jobs.run([*compiler, "which_mpi.o"], cwd=tmp_path).stderr == ""
    assert f"{moved}/{library}" in libraries_of(tmp_path / "a.out")
    assert jobs.run([tmp_path / "a.out"]).stdout == "Shoal 1\n"
    assert run_on_two_ranks(moved, tmp_path / "a.out") == "Shoal 2\n"


def test_a_shell_can_run_what_show_prints(moved, tmp_path):
    (tmp_path / "link").symlink_to(moved / "bin/mpicc")
    command = jobs.run([tmp_path / "link", "-show", SOURCE, "-o", "a $b"]).stdout
    assert f"-I{moved}/include" in shlex.split(command)
    jobs.run(["sh", "-c", command], cwd=tmp_path)
    assert run_on_two_ranks(moved, tmp_path / "a $b") == "Shoal 2\n"


def test_the_loader_uses_the_installation_of_the_mpiexec(moved, program):
    result = jobs.Mpiexec(moved)("-n", 1, "ldd", program("which_mpi"))
    assert f"{moved}/lib/libmpi_abi.so.1" in result.stdout


def test_a_missing_compiler_is_named(moved):
    result = jobs.run([moved / "bin/mpicc", SOURCE], env={"MPICH_CC": "absent-cc"}, check=False)
    assert result.returncode == 1
    assert result.stderr.startswith("mpicc: cannot run the compiler 'absent-cc': No such file")
