"""Programs that others built for MPICH's ABI or Open MPI's, unmodified."""

import re
import shutil
from pathlib import Path

import pytest

from harness import jobs

PROGRAMS = Path(__file__).parent / "programs"
SCALAPACK = Path("/usr/lib/x86_64-linux-gnu/scalapack")
FACADES = {"mpich": "mpich/libmpi.so.12", "openmpi": "openmpi/libmpi.so.40"}

BENCHMARKS = {
    "PingPong", "PingPing", "Sendrecv", "Exchange", "Allreduce", "Reduce", "Reduce_local",
    "Reduce_scatter", "Reduce_scatter_block", "Allgather", "Allgatherv", "Gather", "Gatherv",
    "Scatter", "Scatterv", "Alltoall", "Alltoallv", "Bcast", "Barrier", "PingPongAnySource",
    "PingPingAnySource", "Uniband", "Biband",
}


@pytest.fixture
def run_on_shoal(prefix, sanitized, tmp_path):
    """Runs a job, and checks in the dynamic linker's log that each rank started only our MPI."""
    if sanitized:
        pytest.skip("prebuilt programs cannot load a sanitizer's build")

    def run(mpiexec, ranks, *words, env=None, library=FACADES["mpich"]):
        result = mpiexec("-genv", "LD_BIND_NOW", "1", "-genv", "LD_DEBUG", "libs",
                         "-genv", "LD_DEBUG_OUTPUT", tmp_path / "linker", *words,
                         cwd=tmp_path, env=env, deadline=240)
        log = "".join(path.read_text() for path in tmp_path.glob("linker.*"))
        started = re.findall(r"calling init: (.*/lib(?:mpi|open-|fabric|ucp)[^/\n]*)\n", log)
        assert started == [f"{prefix}/lib/shoal/{library}"] * ranks
        return result

    return run


def test_netpipe_passes_its_integrity_check(run_on_shoal, mpiexec):
    result = run_on_shoal(mpiexec, 2, "-n", 2, "NPmpich2", "-i", "-n", 5, "-u", 4 << 20)
    checks = re.findall(r"(\d+) bytes .*Integrity check (\w+)", result.stdout + result.stderr)
    assert {verdict for _, verdict in checks} == {"passed"}
    assert max(int(size) for size, _ in checks) > 3 << 20


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_imb_finishes_all_its_benchmarks(run_on_shoal, mpiexec, imb, ranks):
    output = run_on_shoal(mpiexec, ranks, "-n", ranks, imb, "-npmin", ranks, "-iter", 5,
                          "-msglog", "0:18", *sorted(BENCHMARKS)).stdout
    assert set(re.findall(r"# Benchmarking (\w+)", output)) == BENCHMARKS
    assert f"#processes = {ranks}" in output
    assert "All processes entering MPI_Finalize" in output


@pytest.mark.parametrize("growth", ["0", "32"])
def test_imb_reduce_scatter_on_three_hosts(run_on_shoal, prefix, ssh_cluster, imb, growth):
    output = run_on_shoal(
        ssh_cluster.mpiexec(prefix), 3, "-env", "MPICH_NETMASK", "10.0.0.0/255.255.255.0",
        "-hosts", 3, "10.0.0.1", "10.0.0.2", "10.0.0.3", imb, "reduce_scatter",
        env={"SHOAL_RECV_POOL": "128", "SHOAL_RECV_POOL_GROWTH": growth}).stdout
    assert re.search(r"^ +4194304 +\d+ ", output.split("#processes = 3")[1], re.MULTILINE)
    assert "All processes entering MPI_Finalize" in output
    assert all(host.bytes_sent("eth0") > 4 << 20 for host in ssh_cluster.hosts)


@pytest.mark.parametrize("name, words, benchmarks", [
    ("NBC", ["-iter", 3, "-msglog", "0:12"], 13),
    ("RMA", ["-iter", 3, "-msglog", "0:17"], 17),
    ("P2P", ["-iter", 3, "-msglog", "0:17", "-pause", 0], 6),
    ("MT", ["-repeat", 3, "-count", "1,5000"], 8),
])
def test_the_other_parts_of_imb_finish(run_on_shoal, mpiexec, imb, name, words, benchmarks):
    env = {"OMP_NUM_THREADS": "2", "LD_LIBRARY_PATH": str(imb.parent.parent / "lib")}
    output = run_on_shoal(mpiexec, 2, "-n", 2, imb.with_name(f"IMB-{name}"), *words, env=env).stdout
    assert len(set(re.findall(r"# Benchmarking (\w+)", output))) >= benchmarks


@pytest.mark.parametrize("abi, driver", [("mpich", "xdqr"), ("mpich", "xcinv"), ("mpich", "xshrd"),
                                         ("openmpi", "xdqr")])
def test_scalapack(run_on_shoal, mpiexec, tmp_path, abi, driver):
    folder = SCALAPACK / f"{abi}-tests"
    for data in folder.glob("*.dat"):
        shutil.copy(data, tmp_path)
    output = run_on_shoal(mpiexec, 4, "-n", 4, folder / driver, library=FACADES[abi]).stdout
    passed = re.findall(r"(\d+) tests completed and passed", output)
    failed = re.findall(r"(\d+) tests completed and failed", output)
    assert passed and min(map(int, passed)) > 0 and set(failed) == {"0"}


def test_mpi4py(run_on_shoal, mpiexec, imb):
    script = PROGRAMS / "with_mpi4py.py"
    assert run_on_shoal(mpiexec, 3, "-n", 3, imb.with_name("python"), script).stdout == "right\n"


def test_debians_mpi4py(run_on_shoal, mpiexec):
    words = ["/usr/bin/python3", PROGRAMS / "with_mpi4py.py"]
    assert run_on_shoal(mpiexec, 3, "-n", 3, *words, library=FACADES["openmpi"]).stdout == "right\n"


@pytest.mark.parametrize("abi", FACADES)
def test_the_cxx_classes(sanitized, mpiexec, tmp_path, abi):
    if sanitized:
        pytest.skip("prebuilt programs cannot load a sanitizer's build")
    source = """
        #include <mpi.h>
        #include <cstdio>
        static int deleted = 0, heard = 0;
        static void add(const void* in, void* inout, int count, const MPI::Datatype& type) {
          if (type == MPI::INT && count == 1) *(int*)inout += *(const int*)in;
        }
        static int forget(MPI::Comm& comm, int, void* value, void*) {
          deleted = comm.Get_size() * *(int*)value;
          return MPI::SUCCESS;
        }
        static void hear(MPI::Comm& comm, int* code, ...) { heard = comm.Get_size() * *code; }
        int main() {
          MPI::Init();
          char version[MPI_MAX_LIBRARY_VERSION_STRING];
          int seven = 7, sum = 0, thrown = 0;
          MPI_Get_library_version(version, &sum);
          MPI::Op op;
          op.Init(add, true);
          MPI::Intracomm comm = MPI::COMM_WORLD.Dup();
          comm.Allreduce(&seven, &sum, 1, MPI::INT, op);
          comm.Set_attr(MPI::Comm::Create_keyval(MPI::Comm::NULL_COPY_FN, forget, 0), &seven);
          comm.Set_errhandler(MPI::Comm::Create_errhandler(hear));
          comm.Call_errhandler(5);
          comm.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
          try {
            comm.Send(&sum, 1, MPI::INT, 9, 0);
          } catch (MPI::Exception& error) {
            thrown = error.Get_error_class() == MPI::ERR_RANK;
          }
          comm.Free();
          std::printf("%.5s %d %d %d %d\\n", version, sum, deleted, heard, thrown);
          MPI::Finalize();
        }"""
    jobs.run([f"mpicxx.{abi}", "-xc++", "-", "-o", tmp_path / "classes"], input=source)
    assert mpiexec("-n", 2, tmp_path / "classes").stdout == "Shoal 14 14 10 1\n" * 2


def test_the_gpu_calls_of_mpich_load_and_refuse(mpiexec, mpicc):
    program = mpicc("""
        #include <mpi.h>
        int main(void) {
          MPI_Request request;
          MPI_Init(0, 0);
          if (MPIX_Query_cuda_support()) return 1;
          return MPIX_Isend_enqueue(0, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        }""", "-mpi-abi=mpich")
    result = mpiexec("-n", 1, program, check=False)
    assert "MPIX_Isend_enqueue on rank 0: Shoal has no GPU streams" in result.stderr
