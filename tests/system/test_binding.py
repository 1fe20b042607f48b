"""The MPI libraries and their headers, as compilers, linkers and loaders see them."""

import re
import shutil
import signal
import sys

import pytest

from harness import jobs, sandbox

ABIS = {
    "standard": ("include", "lib/libmpi_abi.so.1"),
    "mpich": ("include/shoal/mpich", "lib/shoal/mpich/libmpi.so.12"),
    "openmpi": ("include/shoal/openmpi", "lib/shoal/openmpi/libmpi.so.40"),
}
PROTOTYPE = re.compile(r"^(?:int|double|MPI_\w+) (P?MPIX?_\w+)\([^;]*;", re.MULTILINE)
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def header(prefix, abi):
    return (prefix / ABIS[abi][0] / "mpi.h").read_text()


def output(*command, **options):
    return jobs.run(command, **options).stdout


@pytest.fixture(scope="module")
def debian_flags():
    return output("pkg-config", "--cflags-only-I", "mpich").split()


@pytest.mark.parametrize("abi", ABIS)
def test_a_library_exports_what_its_header_declares_and_nothing_else(prefix, abi):
    rows = map(str.split, output("nm", "-D", "--defined-only", prefix / ABIS[abi][1]).splitlines())
    symbols = {name: (address, kind) for address, kind, name in rows}
    text = header(prefix, abi)
    functions = set(PROTOTYPE.findall(text))
    others = set(re.findall(r"^extern [^(\n]*?(\w+);", text, re.MULTILINE))
    others |= set(re.findall(r"^(?:int|void) ((?:MPI[RI]|OMPI|ompi)_\w+)", text, re.MULTILINE))
    own_header = (prefix / ABIS[abi][0] / "shoal.h").read_text()
    others |= set(re.findall(r"^int (Shoal_\w+)", own_header, re.MULTILINE))
    assert {"MPI_Send", "PMPI_Iallreduce_c"} <= functions
    assert set(symbols) == functions | others
    for name in functions:
        if name.startswith("PMPI"):
            address, kind = symbols[name]
            assert kind == "T" and symbols[name[1:]] == (address, "W")


def test_every_function_of_the_standard_is_there(prefix, debian_flags):
    """Debian's MPICH has those of MPI 4.0, and the standard ABI of MPI 5.0 has 662."""
    def functions(text):
        return {name for name in PROTOTYPE.findall(text) if name.startswith("MPI_")}

    theirs = output("gcc", "-E", *debian_flags, "-", input="#include <mpi.h>\n")
    standard, mpich, openmpi = (functions(header(prefix, abi)) for abi in ABIS)
    assert len(functions(theirs)) > 600 and functions(theirs) - mpich == set()
    assert len(standard) == 662 and standard - mpich == standard - openmpi == set()


@pytest.mark.parametrize("abi", ABIS)
def test_a_library_brings_no_dependencies_and_cannot_be_unloaded(prefix, sanitized, abi):
    dynamic = output("readelf", "-d", prefix / ABIS[abi][1])
    assert "NODELETE" in dynamic
    assert f"soname: [{ABIS[abi][1].rpartition('/')[2]}]" in dynamic
    if not sanitized:
        needed = set(re.findall(r"Shared library: \[(\w+)", dynamic))
        assert needed <= {"libc", "libm", "libgcc_s", "ld"}


@pytest.mark.parametrize("abi", ABIS)
@pytest.mark.parametrize("standard", ["c89", "c17", "c++98", "c++20"])
def test_every_constant_compiles_in_old_and_new_languages(prefix, abi, standard):
    names = re.findall(r"^#define (MPI_[A-Z0-9_]+) ", header(prefix, abi), re.MULTILINE)
    uses = "".join(f"  (void){name};\n" for name in names)
    jobs.run(["gcc", "-x", "c++" if "+" in standard else "c", f"-std={standard}", *STRICT,
              "-fsyntax-only", "-I", prefix / ABIS[abi][0], "-"],
             input=f"#include <mpi.h>\nint main(void) {{\n{uses}  return 0;\n}}\n")


def test_constants_and_layouts_are_those_of_mpich(prefix, debian_flags, tmp_path):
    def preprocess(flags):
        return output("gcc", "-E", "-dD", *flags, "-", input="#include <mpi.h>\n")

    def values(flags):
        jobs.run(["gcc", "-xc", *flags, "-o", tmp_path / "values", "-"], input=source)
        return output(tmp_path / "values").splitlines()

    our_flags = ["-I", prefix / ABIS["mpich"][0]]
    ours, theirs = (set(re.findall(r"\bMPI_[A-Z0-9_]+\b", preprocess(flags)))
                    for flags in (our_flags, debian_flags))
    fields = {"MPI_SOURCE", "MPI_TAG", "MPI_ERROR"}
    symbols = {name for name in ours if re.search(
        "DUP_FN|F(08)?_STATUS(ES)?_IGNORE|WEIGHT|ALL_HANDLES", name)}
    # Debian's MPICH is of MPI 4.0, and built without the types that its compilers lack.
    newer = {"MPI_VERSION", "MPI_SUBVERSION", "MPI_INTEGER16"}
    constants = sorted(ours & theirs - fields - symbols - newer)
    assert len(constants) > 300
    types = "Aint Count Offset Fint Status F08_status Comm Datatype Request File Op Info".split()
    facts = [*constants, *(f"sizeof(MPI_{name})" for name in types),
             *(f"offsetof(MPI_Status, {name})" for name in sorted(fields))]
    prints = "".join(f'printf("{fact} %ld\\n", (long)({fact}));\n' for fact in facts)
    source = f"#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\nint main() {{{prints}}}"
    assert values(our_flags) == values(debian_flags)


def test_prototypes_are_those_of_mpich(prefix, debian_flags):
    """A declaration that differs from MPICH's own is an error in C."""
    # MPICH has macros for the first, leaves `const` out of the next, and Debian's lacks the last.
    unlike = re.compile("_(c2f|f2c)$|_(Address|Type_struct|Type_hindexed|Pready_list)$|MPIX_")
    ours = [match[0] for match in PROTOTYPE.finditer(header(prefix, "mpich"))
            if not unlike.search(match[1])]
    assert len(ours) > 600
    jobs.run(["gcc", "-xc", "-fsyntax-only", *debian_flags, "-"],
             input="\n".join(["#include <mpi.h>", *ours]))


@pytest.mark.parametrize("way, words", [
    ("call-before", "MPI_Comm_rank: it was called before MPI_Init"),
    ("abort-before", "MPI_Abort: called with error code 256"),
    ("call-after", "MPI_Barrier on rank 0: it was called after MPI_Finalize"),
    ("init-after", "MPI_Init on rank 0: MPI cannot start again after MPI_Finalize"),
])
def test_a_call_outside_init_and_finalize_says_so(program, way, words):
    result = jobs.run([program("fatal"), way], check=False)
    assert result.returncode > 0
    assert words in result.stderr
    assert result.stdout == "still in the buffer\n"


def test_a_fatal_error_names_the_call_the_rank_and_the_cause(mpiexec, program):
    result = mpiexec("-n", 2, program("fatal"), "bad-rank", check=False)
    assert result.returncode > 0
    cause = "MPI_Send on rank 1: dest is 9, but the communicator has ranks 0 to 1"
    assert result.stderr.count(cause) == 1


@pytest.mark.parametrize("level", [[], ["multiple"]], ids=["single", "multiple"])
@pytest.mark.parametrize("way, status", [("signal", signal.SIGALRM), ("thread", 33)])
def test_abort_works_while_a_call_is_under_way(mpiexec, program, way, status, level):
    assert mpiexec("-n", 2, program("fatal"), way, *level, check=False).returncode == status


def test_what_an_error_handler_throws_reaches_the_program(prefix, sanitized, tmp_path):
    if sanitized:
        pytest.skip("the program would need the sanitizer's runtime")
    source = """
        #include <mpi.h>
        #include <stdexcept>
        static void handler(MPI_Comm*, int*, ...) { throw std::runtime_error("mine"); }
        int main() {
          MPI_Errhandler made;
          MPI_Init(nullptr, nullptr);
          MPI_Comm_create_errhandler(handler, &made);
          MPI_Comm_set_errhandler(MPI_COMM_WORLD, made);
          int caught = 0;
          for (int i = 0; i < 2; ++i) {
            try {
              MPI_Send(&i, 1, MPI_INT, 5, 0, MPI_COMM_WORLD);
            } catch (const std::runtime_error&) {
              ++caught;
            }
          }
          MPI_Finalize();
          return caught == 2 && std::uncaught_exceptions() == 0 ? 0 : 1;
        }"""
    jobs.run([prefix / "bin/mpicxx", "-xc++", "-", "-o", tmp_path / "throws"], input=source)
    jobs.run([tmp_path / "throws"])


@pytest.mark.parametrize("entry, cause", [
    ("Broken(x: nonsense)\n    f()", "there is no kind 'nonsense'"),
    ("Broken(x: ints)\n    f()", "the kind 'ints' takes (length)"),
    ("Broken(comm) huge\n    f()", "there is no flag 'huge'"),
    ("other:Broken(comm)\n    f()", "expected [ABI:]NAME[=VARIANT], not 'other:Broken'"),
    ("Broken(comm)", "expected NAMES(PARAMETERS) FLAGS, and an indented body"),
])
def test_a_mistake_in_a_table_is_reported_with_its_line(tmp_path, entry, cause):
    api = shutil.copytree(sandbox.ROOT / "api", tmp_path / "api")
    (api / "functions/broken.txt").write_text(f"# A comment\n{entry}\n")
    result = jobs.run([sys.executable, "-m", "generator", "standard", tmp_path / "mpi.h", tmp_path],
                      cwd=api, check=False)
    assert result.returncode == 1
    assert result.stderr.endswith(f"broken.txt:2: {cause}\n")
