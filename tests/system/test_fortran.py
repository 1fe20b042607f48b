"""Fortran's three interfaces: built with Shoal for each ABI, and prebuilt with Debian's MPIs."""

import re
from pathlib import Path

import pytest

from harness import jobs

PROGRAMS = Path(__file__).parent / "programs"
INTERFACES = {
    "mpif.h": ["-DWITH_HEADER", PROGRAMS / "fortran_old.F90"],
    "mpi": [PROGRAMS / "fortran_old.F90"],
    "mpi_f08": [PROGRAMS / "fortran_f08.F90"],
}


@pytest.fixture
def build(prefix, sanitized, tmp_path):
    def build_with(abi, *words, **options):
        compiler = [prefix / "bin/mpifort", f"-mpi-abi={abi}", "-DWITH_ULFM"]
        if abi.startswith("prebuilt"):
            if sanitized:
                pytest.skip("prebuilt programs cannot load a sanitizer's build")
            compiler = ["mpifort.openmpi" if "openmpi" in abi else "mpifort.mpich",
                        "-fallow-argument-mismatch"]
        jobs.run([*compiler, "-ffree-line-length-none", *words, "-o", "program"], cwd=tmp_path,
                 **options)
        return tmp_path / "program"

    return build_with


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize("abi", ["standard", "mpich", "prebuilt"])
def test_a_program_runs(build, mpiexec, tmp_path, abi, interface):
    assert mpiexec("-n", 3, build(abi, *INTERFACES[interface]), cwd=tmp_path).stdout == "right\n"


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_program_for_open_mpi_runs(build, mpiexec, tmp_path, interface):
    """Its mpi_f08 has neither array sections nor large counts."""
    words = [PROGRAMS / "fortran_f08_plain.F90"] if "f08" in interface else INTERFACES[interface]
    program = build("prebuilt-openmpi", "-DOPEN_MPI", *words)
    assert mpiexec("-n", 3, program, cwd=tmp_path, env={"LD_BIND_NOW": "1"}).stdout == "right\n"


def test_under_random_moves(build, prefix, cluster, tmp_path):
    program = build("standard", *INTERFACES["mpi_f08"])
    result = cluster.mpiexec(prefix)("-hosts", "node1,node2,node3", program, cwd=tmp_path,
                                     env={"SHOAL_MOVE_SEED": "5"})
    assert result.stdout == "right\n"


def test_the_header_suits_fixed_form_and_strict_compilers(build, mpiexec, tmp_path):
    lines = ["program p", "implicit none", "include 'mpif.h'", "integer e", "call MPI_INIT(e)",
             "call MPI_BARRIER(MPI_COMM_WORLD, e)", "call MPI_FINALIZE(e)", "end"]
    (tmp_path / "fixed.f").write_text("".join(f"      {line}\n" for line in lines))
    mpiexec("-n", 2, build("standard", "-std=f2008", "-Werror", "-fsecond-underscore", "fixed.f"))


def test_constants_are_those_of_mpich(prefix):
    def constants(path):
        text = re.sub(r"\s", "", path.read_text().upper())
        return dict(re.findall(r"PARAMETER\((MPI_\w+)=(-?\d+)\)", text))

    ours = constants(prefix / "include/shoal/mpich/mpif.h")
    theirs = constants(Path("/usr/include/x86_64-linux-gnu/mpich/mpif.h"))
    # Debian's is of MPI 4.0. MPICH's predefined keys are one higher than in C, and both work.
    unlike = {"MPI_VERSION", "MPI_INTEGER16"}
    differences = {name: int(theirs[name]) - int(ours[name])
                   for name in ours.keys() & theirs.keys() - unlike if ours[name] != theirs[name]}
    assert len(ours.keys() & theirs.keys()) > 200
    keys = ("TAG_UB IO HOST WTIME_IS_GLOBAL APPNUM LASTUSEDCODE UNIVERSE_SIZE WIN_BASE WIN_SIZE "
            "WIN_DISP_UNIT WIN_CREATE_FLAVOR WIN_MODEL")
    assert differences == {f"MPI_{key}": 1 for key in keys.split()}


def test_every_routine_of_mpichs_library_is_there(prefix):
    """But for three from a draft of MPI 4.1."""
    def routines(path):
        symbols = jobs.run(["nm", "-D", "--defined-only", path]).stdout
        return set(re.findall(r" [TW] (mpi_\w*[^_\s]_(?:large_)?)$", symbols, re.MULTILINE))

    theirs = routines("/usr/lib/x86_64-linux-gnu/libmpichfort.so.12")
    assert len(theirs) > 900
    missing = theirs - routines(prefix / "lib/shoal/mpich/libmpifort.so.12")
    assert missing == {f"mpi_delete_error_{what}_f08_" for what in ("class", "code", "string")}


@pytest.mark.parametrize("call, complaint", [
    ("Psend_init(values(::2), 5, 1_8, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, request)",
     "buf of MPI_Psend_init is an array section with gaps, which this call does not take"),
    ("Isend(values(::2), 3, swapped, 0, 0, MPI_COMM_WORLD, request)", "shorter than its count"),
    ("Put(values(::2), 1, swapped, 0, 0_8, 2, MPI_INTEGER, win)", "its datatype has gaps or jumps"),
])
def test_a_section_that_cannot_be_described_is_refused(build, mpiexec, tmp_path, call, complaint):
    (tmp_path / "gaps.f90").write_text(f"""
        use mpi_f08
        integer :: values(9) = 0, cells(2)
        type(MPI_Request) :: request
        type(MPI_Datatype) :: swapped
        type(MPI_Win) :: win
        call MPI_Init()
        call MPI_Type_indexed(2, [1, 1], [1, 0], MPI_INTEGER, swapped)
        call MPI_Type_commit(swapped)
        call MPI_Win_create(cells, 8_8, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
        call MPI_Win_fence(0, win)
        call MPI_{call}
        end""")
    result = mpiexec("-n", 1, build("standard", "gaps.f90"), check=False)
    assert result.returncode != 0
    assert complaint in result.stderr
