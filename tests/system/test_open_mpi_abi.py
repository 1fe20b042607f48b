"""Shoal's libraries for Open MPI's ABI, against the headers and libraries of Debian's Open MPI."""

import re
from pathlib import Path

import pytest

from harness import jobs

DEBIAN = Path("/usr/lib/x86_64-linux-gnu")
THEIR_HEADERS = DEBIAN / "openmpi/include"
PROTOTYPE = re.compile(r"^(?:int|double|MPI_\w+) P?MPIX?_\w+\([^;]*;", re.MULTILINE)


@pytest.fixture(autouse=True)
def plain_build(sanitized):
    if sanitized:
        pytest.skip("a sanitizer's build has only the C library, which the MPI tests cover")


@pytest.fixture
def ours(prefix):
    return prefix / "lib/shoal/openmpi"


@pytest.fixture
def our_headers(prefix):
    return prefix / "include/shoal/openmpi"


def output(*command, **options):
    return jobs.run(command, **options).stdout


def exports(*libraries):
    """The size of each variable, and None for each function."""
    rows = [line.split() for library in libraries
            for line in output("nm", "-DS", "--defined-only", library).splitlines()]
    return {row[-1]: None if row[-2] in "TW" else int(row[1], 16) for row in rows}


def preprocessed(headers):
    return output("gcc", "-E", "-dD", "-I", headers, "-", input="#include <mpi.h>\n")


def objects(headers):
    return dict(re.findall(r"#define (MPI_\w+) .*\b(ompi_(?:mpi|request|message)_\w+)\)",
                           preprocessed(headers)))


def test_predefined_handles_have_the_same_symbols_and_sizes(ours, our_headers):
    theirs = objects(THEIR_HEADERS)
    assert len(theirs) > 90 and theirs.items() <= objects(our_headers).items()
    our_sizes, their_sizes = (exports(folder / "libmpi.so.40") for folder in (ours, DEBIAN))
    shared = our_sizes.keys() & their_sizes.keys()
    assert set(theirs.values()) <= shared
    # Its Fortran libraries have the size of these that programs use.
    shared -= {"mpi_fortran_status_ignore_", "mpi_fortran_statuses_ignore_"}
    assert {name for name in shared if our_sizes[name] != their_sizes[name]} == set()


def test_constants_and_layouts_are_the_same(our_headers, tmp_path):
    def values(headers):
        jobs.run(["gcc", "-xc", "-w", "-I", headers, "-o", tmp_path / "values", "-"], input=source)
        return output(tmp_path / "values").splitlines()

    ours, theirs = (set(re.findall(r"\b(?:MPI|OMPI_COMM_TYPE)_[A-Z0-9_]+\b", preprocessed(headers)))
                    for headers in (our_headers, THEIR_HEADERS))
    assert theirs - ours == set()
    fields = {"MPI_SOURCE", "MPI_TAG", "MPI_ERROR"}
    addresses = objects(our_headers).keys() | {
        name for name in ours if re.search("(DUP|COPY|DELETE)_FN|F_STATUS(ES)?_IGNORE", name)}
    unlike = {name for name in ours if re.search("COMBINER_.*_INTEGER$", name)}
    constants = sorted(theirs - fields - addresses - unlike)
    assert len(constants) > 200
    facts = [*constants, *(f"sizeof(MPI_{name})" for name in ("Aint", "Count", "Offset", "Status")),
             *(f"offsetof(MPI_Status, {name})" for name in sorted(fields))]
    prints = "".join(f'printf("{fact} %ld\\n", (long)({fact}));\n' for fact in facts)
    source = f"#include <mpi.h>\n#include <stdio.h>\nint main() {{{prints}}}"
    assert values(our_headers) == values(THEIR_HEADERS)


def test_prototypes_are_the_same(our_headers):
    """A declaration that differs from Open MPI's own is an error in C."""
    known = set(re.findall(r"\b(P?MPI_\w+) *\(", preprocessed(THEIR_HEADERS)))
    # Macros there, and calls that MPI 3.0 removed.
    unlike = re.compile("Aint_|_Address|Errhandler_(create|get|set)"
                        "|Type_(extent|hindexed|hvector|lb|struct|ub)$")
    ours = [each for each in PROTOTYPE.findall((our_headers / "mpi.h").read_text())
            if (name := re.search(r"(\w+)\(", each)[1]) in known and not unlike.search(name)]
    assert len(ours) > 800
    jobs.run(["gcc", "-xc", "-fsyntax-only", "-I", THEIR_HEADERS, "-"],
             input="\n".join(["#include <mpi.h>", *ours]))


def test_fortrans_handles_are_the_same_and_those_of_c(mpiexec, tmp_path):
    text = "".join(path.read_text() for path in THEIR_HEADERS.glob("mpif-*handles.h"))
    integers = dict(re.findall(r"parameter \((MPI_\w+)=(\d+)\)", text))
    names = sorted(integers.keys() & objects(THEIR_HEADERS).keys())
    assert len(names) > 90
    kinds = "Comm Datatype Errhandler File Group Info Message Op Request Win".split()

    def convert(way):
        return ", ".join(f"MPI_{kind}: MPI_{kind.replace('Datatype', 'Type')}_{way}"
                         for kind in kinds)

    checks = "".join(f"CHECK({name}, {integers[name]})\n" for name in names)
    source = f"""
        #include <mpi.h>
        #include <stdio.h>
        #define CHECK(H, I) if (_Generic(H, {convert("c2f")})(H) != I || \\
                                _Generic(H, {convert("f2c")})(I) != H) puts(#H);
        int main() {{ {checks} puts("checked"); }}"""
    for placement in "-pie", "-no-pie":
        jobs.run(["mpicc.openmpi", placement, "-xc", "-", "-o", tmp_path / "handles"], input=source)
        assert mpiexec("-n", 1, tmp_path / "handles").stdout == "checked\n"


@pytest.mark.parametrize("names, pattern, least", [
    (["mpi"], r"P?MPIX?_[A-Z][a-z_].*|OMPI_(C_|Aff).*|mpi_fortran_.*", 800),
    (["mpi_mpifh", "mpi_usempi_ignore_tkr", "mpi_usempif08"],
     r"p?mpix?_.*|P?MPIX?_[A-Z0-9_]+|__mpi_.*|ompi_f08_.*", 4000),
    (["mpi_cxx"], r"ompi_mpi_cxx_(op|grequest)_.*|_ZN3MPI\d+[A-Z0-9_]+E", 70),
])
def test_what_programs_can_ask_for_is_there(ours, names, pattern, least):
    theirs = {name for name in exports(*(DEBIAN / f"lib{name}.so.40" for name in names))
              if re.fullmatch(pattern, name)}
    assert len(theirs) > least
    assert theirs - exports(*ours.glob("*.so.40")).keys() == set()


def test_the_classes_have_the_same_objects_members_and_virtual_functions(ours):
    def virtual_tables(library):
        slots = dict(re.findall(r"^(\w+) +\w+ R_X86_64_64 +\w+ (\w+)",
                                output("readelf", "-rW", library), re.MULTILINE))
        tables = re.findall(r"(\w+) (\w+) . (_ZTVN3MPI\w+)", output("nm", "-DS", library))
        return {name: [slots.get(f"{int(start, 16) + offset:016x}")
                       for offset in range(0, int(size, 16), 8)] for start, size, name in tables}

    our_library, their_library = (folder / "libmpi_cxx.so.40" for folder in (ours, DEBIAN))
    our_tables, their_tables = virtual_tables(our_library), virtual_tables(their_library)
    # Only a program makes a generalized request.
    assert their_tables.keys() - our_tables.keys() == {"_ZTVN3MPI8GrequestE"}
    for name, slots in our_tables.items():
        assert slots == their_tables[name], name

    our_sizes = exports(our_library)
    their_sizes = exports(their_library)
    strong = re.findall(r" [BT] (_ZN3MPI\w+)", output("nm", "-D", their_library))
    assert len(strong) > 90
    assert {name for name in strong if our_sizes.get(name, "absent") != their_sizes[name]} == set()


def test_the_classes_of_the_library_work(mpiexec, tmp_path):
    hide = tmp_path / "hide"
    hide.write_text("{ local: _ZTVN3MPI*; _ZNK3MPI*; };")
    jobs.run(["mpicxx.openmpi", "-w", Path(__file__).parent / "programs/classes.cc",
              f"-Wl,--version-script={hide}", "-o", tmp_path / "classes"])
    assert mpiexec("-n", 2, tmp_path / "classes").stdout == "right\n" * 2


def test_its_extensions_and_limits(mpiexec, mpicc):
    program = mpicc("""
        #include <assert.h>
        #include <mpi.h>
        #include <string.h>
        static int sharing(int level) {
          MPI_Comm made;
          MPI_Comm_split_type(MPI_COMM_WORLD, level, 0, MPI_INFO_NULL, &made);
          MPI_Comm_size(made, &level);
          MPI_Comm_free(&made);
          return level;
        }
        int main(void) {
          char key[MPI_MAX_INFO_KEY], before[1024], now[1024], all[1024];
          int number, found, *tolerant;
          MPI_Info hints;
          MPI_Init(0, 0);
          assert(sharing(OMPI_COMM_TYPE_HOST) == 2 && sharing(OMPI_COMM_TYPE_CORE) == 1);
          MPI_Type_size(MPI_2DOUBLE_COMPLEX, &number);
          assert(number == 32);
          MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_FT, &tolerant, &found);
          assert(found && *tolerant == 1);
          assert(!OMPI_Affinity_str(0, before, now, all) && !strncmp(now, "CPUs ", 5));
          MPI_Comm_get_info(MPI_COMM_WORLD, &hints);
          for (MPI_Info_get_nkeys(hints, &number); number-- > 0;) {
            int length;
            MPI_Info_get_nthkey(hints, number, key);
            MPI_Info_get_valuelen(hints, key, &length, &found);
            assert(found);
          }
          return MPI_Finalize();
        }""", "-mpi-abi=openmpi")
    mpiexec("-n", 2, program)
