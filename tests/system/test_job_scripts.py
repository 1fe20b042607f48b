"""Job scripts in the habits of Open MPI, MPICH and Intel MPI.

Each is our own, with the flags and variables of the named centre's guide. A batch system is given
by its variables and files, and the hosts are reached by ssh.
"""

import os
import re
from pathlib import Path

import pytest

from harness import jobs, sandbox, sites


def cores_among(cpus):
    """Each as its package and its number there."""
    return {tuple(Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/{name}").read_text()
                  for name in ("physical_package_id", "core_id")) for cpu in cpus}


CORES = cores_among(os.sched_getaffinity(0))

# How a rank is bound. Each case has a number of ranks for which the default would differ.
BINDINGS = {
    "core": lambda cores: len(cores) == 1,
    "socket": lambda cores: cores == {core for core in CORES if core[0] == min(cores)[0]},
    "none": lambda cores: cores == CORES,
}

APP = """#!/bin/sh
echo "rank $PMI_RANK $(hostname) $(awk '/^Cpus_allowed:/ { print $2 }' /proc/self/status)"
exec ./which_mpi
"""

NODES = "printf 'node%s\\n' 1 1 2 2 >nodes\n"
ALLOCATIONS = {
    "pbs": NODES + "export PBS_JOBID=7.server PBS_NODEFILE=$PWD/nodes PBS_NP=4",
    "oar": NODES + "export OAR_JOB_ID=7 OAR_NODEFILE=$PWD/nodes",
    "lsf": NODES + "export LSB_JOBID=7 LSB_DJOB_HOSTFILE=$PWD/nodes",
    "grid-engine": "printf 'node%s 2 all.q@node%s UNDEFINED\\n' 1 1 2 2 >nodes\n"
                   "export JOB_ID=7 PE_HOSTFILE=$PWD/nodes NSLOTS=4",
    "slurm": "export SLURM_JOB_ID=7 SLURM_JOB_NODELIST=node1 SLURM_TASKS_PER_NODE=2 SLURM_NTASKS=2",
}


def case(name, system, script, nodes, binding=None, warnings=()):
    """`nodes` has the number of each rank's host, and `warnings` what is not honoured."""
    return pytest.param(system, script, nodes, binding, list(warnings), id=name)


SCRIPTS = [
    # Open MPI.
    case("VSC, Flanders: hybrid", "pbs", """
         export OMP_NUM_THREADS=1
         mpirun --np 1 --map-by socket:PE=$OMP_NUM_THREADS --bind-to core ./app""", "1", "core"),
    case("Sheffield: hybrid", "grid-engine",
         "mpirun -bynode -np 2 -cpus-per-proc 1 ./app", "12", "core"),
    case("IT4Innovations: old binding flags", "pbs",
         "mpiexec -bysocket -bind-to-socket ./app", "1122", "socket"),
    case("IT4Innovations: rank file", "pbs", """
         printf 'rank %s\\n' '0=node2 slot=0:0,1' '1=node1 slot=0:*' '2=node2 slot=0:1' >ranks
         mpiexec -n 3 -rf ranks ./app""", "212", "none", ["slot= in ranks"]),
    case("ABCI: MCA parameters", "grid-engine", """
         mpirun -np 2 -map-by ppr:1:node -mca pml ob1 -mca btl self,tcp \\
           -mca btl_tcp_if_include eth0 -x PATH ./app""", "12", None, ["--mca btl_tcp_if_include"]),
    case("ABCI: a program for each node", "grid-engine", """
         cut -d ' ' -f 1 $PE_HOSTFILE >list
         mpirun -hostfile list -np 1 ./app : -np 1 ./app second""", "12"),
    case("SMU: MCA variables", "slurm", """
         export OMPI_MCA_pml=ucx OMPI_MCA_btl_openib_if_include=mlx5_0:1
         mpiexec -np 2 --bind-to none ./app""", "11", "none"),

    # MPICH, with MVAPICH and Cray's.
    case("NJIT: a named resource manager", "slurm",
         "mpiexec -np $SLURM_NTASKS -rmk slurm -hosts node1 ./app", "11"),
    case("Luxembourg: a launcher under OAR", "oar", """
         mpirun -launcher ssh -launcher-exec "$(command -v ssh)" -hostfile $OAR_NODEFILE -ppn 1 \\
           ./app""", "12"),
    case("IT4Innovations: machine file", "pbs", """
         printf 'node%s\\n' 2 1 2 >machines
         mpirun -machinefile machines ./app""", "221", None, ["the order of the -machinefile"]),
    case("Argonne: depth", "pbs", """
         mpiexec -n 2 --ppn 1 --depth=1 --cpu-bind depth -env OMP_NUM_THREADS=1 \\
           --env OMP_PLACES=cores ./app""", "12", "core"),
    case("NCAR: a list of CPUs", "pbs", """
         nodes=($(uniq $PBS_NODEFILE))
         mpiexec -host ${nodes[1]} -n 2 --cpu-bind list:0-1 ./app""", "22", "none", ["--cpu-bind"]),

    # Intel MPI.
    case("VSC, Flanders: pinning domains", "pbs", """
         export OMP_NUM_THREADS=1 I_MPI_PIN_DOMAIN=omp,compact
         mpirun -hosts $(sort -u $PBS_NODEFILE | paste -s -d,) -perhost 1 ./app""", "12", "core"),
    case("UCL: Grid Engine's own host file", "grid-engine",
         "mpirun -np $NSLOTS -machinefile $PE_HOSTFILE ./app", "1122"),
    # These three are from users' scripts and notes for those machines.
    case("TSUBAME: Hydra by name", "grid-engine", "mpiexec.hydra -ppn 1 -n 2 ./app", "12"),
    case("CMCC: LSF's launcher", "lsf", """
         export I_MPI_HYDRA_BOOTSTRAP=lsf I_MPI_HYDRA_BRANCH_COUNT=2 I_MPI_FABRICS=shm:ofi
         mpiexec.hydra ./app""", "1122", None, ["I_MPI_HYDRA_BOOTSTRAP"]),
    case("SciNet: a remote shell", "pbs", "mpirun -r ssh -ppn 1 -n 2 ./app", "12"),
]


@pytest.mark.parametrize("system, script, nodes, binding, warnings", SCRIPTS)
def test_a_script_runs_as_it_is(site, system, script, nodes, binding, warnings):
    site.program("which_mpi")
    (site.folder / "app").write_text(APP)
    sites.give_to_user(site.folder / "app").chmod(0o755)
    preamble = f"PATH={site.prefix}/bin:$PATH\n{ALLOCATIONS[system]}\n"
    result = site.run("bash", "-ec", preamble + script)
    assert f"Shoal {len(nodes)}" in result.stdout.splitlines()
    ranks = sorted(re.findall(r"^rank (\d) node(\d) (.*)", result.stdout, re.MULTILINE))
    assert "".join(node for _, node, _ in ranks) == nodes
    for _, _, mask in ranks if binding else []:
        bits = int(mask.replace(",", ""), 16)
        assert BINDINGS[binding](cores_among(n for n in range(bits.bit_length()) if bits >> n & 1))
    assert [line.split(" is not honoured: ")[0] for line in result.stderr.splitlines()] == [
        f"shoal: {name}" for name in warnings]


def test_intels_wrapper_runs_intels_compiler_or_the_one_named(prefix, tmp_path):
    """VSC's guide builds with mpiicc."""
    for name, compiler in {"mpiicc": "icc", "mpiicpx": "icpx", "mpiifort": "gfortran"}.items():
        assert jobs.run([prefix / "bin" / name, "-showme:command"]).stdout == f"{compiler}\n"
    source = sandbox.ROOT / "tests/system/programs/which_mpi.c"
    jobs.run([prefix / "bin/mpiicc", "-mt_mpi", source], cwd=tmp_path, env={"I_MPI_CC": "cc"})
    assert jobs.run([prefix / "bin/orterun", "-n", 2, tmp_path / "a.out"]).stdout == "Shoal 2\n"


@pytest.mark.parametrize("flags, stdout, stderr", [
    (["--label"], "[0] out\n", "[0] err\n"),
    (["-prepend-pattern", "[%r] "], "[0] out\n", "[0] err\n"),
    (["--mca", "orte_tag_output", 1], "[1,0]<stdout>: out\n", "[1,0]<stderr>: err\n"),
    (["--mca", "mca_base_env_list", "WORD=set"], "set\n", "err\n"),
])
def test_output_is_labelled(mpiexec, flags, stdout, stderr):
    result = mpiexec(*flags, "-n", 1, "sh", "-c", "echo ${WORD-out}; echo err >&2")
    assert (result.stdout, result.stderr) == (stdout, stderr)


@pytest.mark.parametrize("flags", [["--merge-stderr-to-stdout"], ["--output", "merge"]])
def test_output_is_merged(mpiexec, flags):
    result = mpiexec(*flags, "-n", 1, "sh", "-c", "echo err >&2")
    assert (result.stdout, result.stderr) == ("err\n", "")


@pytest.mark.parametrize("flags", [
    ["-outfile-pattern", "out.%r"], ["--timestamp-output"], ["--cpu-set", "0,1"],
    ["-membind", "interleave:0"], ["--preload-binary"], ["-bootstrap", "lsf"],
    ["-print-all-exitcodes"], ["--mca", "plm_rsh_agent", "qrsh"],
], ids=lambda flags: flags[0])
def test_what_is_not_honoured_is_named_once_and_the_job_runs(mpiexec, flags):
    result = mpiexec(*flags, "-n", 2, "echo", "ran")
    assert result.stdout == "ran\nran\n"
    assert re.fullmatch(f"shoal: {flags[0]} .*is not honoured: .+\n", result.stderr)
