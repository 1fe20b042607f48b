"""Programs built for another MPI run on Shoal, or are refused by name."""

import re

import pytest

from harness import jobs, sandbox

WHICH_MPI = (sandbox.ROOT / "tests/system/programs/which_mpi.c").read_text()
DEBIAN = "/usr/lib/x86_64-linux-gnu"
MPICH_HEADERS = "-I/usr/include/x86_64-linux-gnu/mpich"
LINK_MPICH = [MPICH_HEADERS, "-lmpich"]
ANNOUNCE = '#include <stdio.h>\n__attribute__((constructor)) static void f() { puts("ran"); }\n'
OPENER = """
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int argc, char** argv) {
      static char version[8192];
      void* library = dlopen(argv[1], RTLD_NOW);
      if (!library) return puts("running alone") < 0;
      int (*get)(char*, int*) = dlsym(library, "MPI_Get_library_version");
      get(version, &argc);
      printf("%.5s\\n", version);
    }"""


@pytest.fixture(autouse=True)
def plain_build(sanitized):
    if sanitized:
        pytest.skip("other MPIs' programs cannot load a sanitizer's build")


@pytest.fixture
def cc(tmp_path):
    def build(source, *flags, name="program", compiler="cc", language="c"):
        command = [compiler, f"-x{language}", "-", "-xnone", "-o", name, "-Wl,--no-as-needed"]
        jobs.run([*command, *flags], input=source, cwd=tmp_path)
        return tmp_path / name

    return build


@pytest.fixture
def library(cc):
    """A stand-in for another MPI's library, which says so if any of its code runs."""
    return lambda name, source="", *flags: cc(
        ANNOUNCE + source, "-shared", "-fPIC", f"-Wl,-soname,{name}", *flags, name=name)


def refusal(mpiexec, *command):
    result = mpiexec("-n", 2, *command, check=False)
    assert result.returncode != 0 and result.stdout == ""
    return result.stderr


@pytest.mark.parametrize("tags", ["--disable-new-dtags", "--enable-new-dtags"])
def test_an_rpath_to_another_mpi_is_overruled(mpiexec, cc, tags):
    program = cc(WHICH_MPI, *LINK_MPICH, f"-Wl,{tags},-rpath,{DEBIAN}")
    assert mpiexec("-n", 3, program, env={"LD_LIBRARY_PATH": DEBIAN}).stdout == "Shoal 3\n"


def test_it_works_through_a_script_and_on_other_hosts(prefix, cluster, cc):
    program = cc(WHICH_MPI, *LINK_MPICH)
    result = cluster.mpiexec(prefix)("-genvnone", "-hosts", "node2,node3", "sh", "-c", program)
    assert result.stdout == "Shoal 2\n"


def test_dlopen_gets_shoal_by_any_name_or_path(mpiexec, cc):
    opener = cc(OPENER)
    for name in ["libmpi.so", "libmpi.so.12", "libmpi.so.0", "libmpi.so.40", "libmpi_abi.so",
                 "/a/libmpi_abi.so.1.0", f"{DEBIAN}/libmpi.so", f"{DEBIAN}/libmpich.so.12.2.2"]:
        assert mpiexec("-n", 1, opener, name).stdout == "Shoal\n", name
    for name in ["libmpi.so.bak", "libmpir.so.12", "/libmpi.so/libother.so"]:
        assert mpiexec("-n", 1, opener, name).stdout == "running alone\n", name


def test_the_plain_name_gives_open_mpis_abi_to_whoever_counts_on_it(mpiexec, cc, tmp_path):
    source = OPENER.replace('printf("%.5s\\n", version)', "puts(version)")
    opener, linked = cc(source), cc(source, f"{DEBIAN}/libmpi.so.40", name="linked")
    (tmp_path / "libmpi.so").symlink_to(f"{DEBIAN}/libmpi.so.40")
    assert "(MPICH ABI)" in mpiexec("-n", 1, opener, "libmpi.so").stdout
    assert "(Open MPI ABI)" in mpiexec("-n", 1, opener, tmp_path / "libmpi.so").stdout
    assert "(Open MPI ABI)" in mpiexec("-n", 1, linked, "libmpi.so").stdout


def test_no_library_of_open_mpi_is_loaded(prefix, mpiexec, cc):
    names = "mpi_cxx mpi_usempif08 mpi_usempi_ignore_tkr mpi_mpifh mpi open-rte open-pal".split()
    program = cc(WHICH_MPI, *(f"-l:lib{name}.so.40" for name in names), f"-Wl,-rpath,{DEBIAN}",
                 compiler="mpicc.openmpi")
    result = mpiexec("-n", 2, "-genv", "LD_DEBUG", "files", program)
    assert result.stdout == "Shoal 2\n"
    started = re.findall(r"calling init: (.*/lib(?:mpi|open-).*)", result.stderr)
    assert set(started) == {f"{prefix}/lib/shoal/openmpi/lib{name}.so.40"
                            for name in ("mpi", "mpi_cxx", "mpi_mpifh")}


def test_open_mpis_own_tools_keep_their_libraries(mpiexec):
    assert "Open RTE" in mpiexec("-n", 1, "orte-info").stdout


def test_unused_fortran_and_cxx_libraries_do_no_harm_and_do_not_run(mpiexec, cc, library, tmp_path):
    others = [library(name) for name in ("libmpifort.so.12", "libmpicxx.so.12", "libmpi.so.12")]
    program = cc(WHICH_MPI, *others, *LINK_MPICH, "-lmpichcxx", f"-Wl,-rpath,{tmp_path},-z,now")
    assert mpiexec("-n", 2, program).stdout == "Shoal 2\n"


@pytest.mark.parametrize("name", ["libmpi.so.20", "libmpi.so.80", "libmpi_mpifh.so.20",
                                  "liboshmem.so.40", "libmpi_abi.so.0"])
def test_another_abi_is_refused_by_name(mpiexec, cc, library, tmp_path, name):
    cause = "was built for an MPI ABI that Shoal lacks"
    program = cc("int main() {}", library(name), f"-Wl,-rpath,{tmp_path}")
    assert f"{program} {cause} ({name})" in refusal(mpiexec, program)
    assert cause in refusal(mpiexec, cc(OPENER, name="opener"), tmp_path / name)


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_an_mpi_under_another_name_is_refused_but_not_a_profiler(mpiexec, cc, library, hash_style):
    opener = cc(OPENER)
    style = f"-Wl,--hash-style={hash_style}"
    source = 'void PMPI_Init() {} void MPI_Get_library_version(char* v) { sprintf(v, "Tool"); }'
    assert mpiexec("-n", 1, opener, library("libtool.so", source, style)).stdout == "ran\nTool\n"
    bundled = library("libmpi-3f2a.so.12", source + "void MPIR_Err_create_code() {}", style)
    assert f"brings its own MPI ({bundled})" in refusal(mpiexec, opener, bundled)


def test_a_statically_linked_mpich_does_not_run_as_separate_jobs(mpiexec, cc):
    program = cc(WHICH_MPI, MPICH_HEADERS, f"{DEBIAN}/libmpich.a", "-s",
                 "-l:libucp.so.0", "-l:libucs.so.0", "-lhwloc", "-lm")
    assert "another MPI linked in statically" in refusal(mpiexec, program)


def test_jemalloc_works_linked_or_preloaded(mpiexec, cc, program):
    linked = cc(WHICH_MPI, *LINK_MPICH, "-l:libjemalloc.so.2")
    for words in [linked], ["-genv", "LD_PRELOAD", "libjemalloc.so.2", program("which_mpi")]:
        result = mpiexec("-n", 2, "-genv", "MALLOC_CONF", "stats_print:true", *words)
        assert result.stdout == "Shoal 2\n"
        assert result.stderr.count("Begin jemalloc statistics") == 2


def test_the_users_preload_and_auditor_still_work(mpiexec, cc, program):
    profiler = cc("""#include <stdio.h>
                     int PMPI_Finalize(void);
                     int MPI_Finalize(void) { puts("profiled"); return PMPI_Finalize(); }""",
                  "-shared", "-fPIC", name="profiler.so")
    auditor = cc("""#include <unistd.h>
                    int la_version(int v) { return write(1, "audited\\n", 8) ? v : 0; }""",
                 "-shared", "-fPIC", name="auditor.so")
    result = mpiexec("-n", 2, "-x", f"LD_AUDIT={auditor}", program("which_mpi"),
                     env={"LD_PRELOAD": str(profiler)})
    assert sorted(result.stdout.splitlines()) == ["Shoal 2"] + ["audited"] * 2 + ["profiled"] * 2


@pytest.mark.parametrize("setting", ["", "LD_PRELOAD=libjemalloc.so.2", "-u LD_PRELOAD"])
def test_a_rank_has_the_shim_whatever_a_script_preloads(prefix, mpiexec, setting):
    result = mpiexec("-n", 1, "env", *setting.split(), "cat", "/proc/self/maps")
    assert f"{prefix}/lib/shoal/libshoal-shim.so" in result.stdout and result.stderr == ""
    assert ("libjemalloc" in result.stdout) == ("libjemalloc" in setting)


def test_a_static_program_runs(mpiexec, cc):
    result = mpiexec("-n", 1, cc(ANNOUNCE + "int main() {}", "-static"))
    assert (result.stdout, result.stderr) == ("ran\n", "")


def test_a_script_may_set_the_address_sanitizers_options(mpiexec, cc):
    program = cc(OPENER, "-fsanitize=address")
    result = mpiexec("-n", 1, "setarch", "-R", "env", "ASAN_OPTIONS=detect_leaks=0", program,
                     "libmpi.so.12")
    assert (result.stdout, result.stderr) == ("Shoal\n", "")


@pytest.mark.parametrize("sanitizer", ["address", "leak", "thread"])
def test_a_program_with_a_sanitizer_loads(mpiexec, cc, sanitizer):
    program = cc(OPENER, f"-fsanitize={sanitizer}")
    result = mpiexec("-n", 1, "setarch", "-R", program, "libmpi.so.12", env={"ASAN_OPTIONS": ""})
    assert (result.stdout, result.stderr) == ("Shoal\n", "")


def test_a_library_with_a_large_static_tls_loads_and_starts_once(mpiexec, cc, library, tmp_path):
    big = library("libbig.so", "__thread char big[1 << 18]; char* get() { return big; }",
                  "-ftls-model=initial-exec")
    program = cc(WHICH_MPI, big, *LINK_MPICH, f"-Wl,-rpath,{tmp_path}")
    assert mpiexec("-n", 1, program).stdout == "ran\nShoal 1\n"


def test_calls_through_the_plt_go_straight_to_their_function(mpiexec, cc):
    """Some audit hooks make glibc leave the slots unbound, and resolve every call anew."""
    program = cc("""#include <dlfcn.h>
                    #include <unistd.h>
                    extern void* _GLOBAL_OFFSET_TABLE_[];
                    int main() {
                      getppid();
                      void* function = dlsym(RTLD_DEFAULT, "getppid");
                      void** slots = _GLOBAL_OFFSET_TABLE_ + 3;
                      return slots[0] != function && slots[1] != function;
                    }""", "-Wl,-z,lazy")
    mpiexec("-n", 1, program)
