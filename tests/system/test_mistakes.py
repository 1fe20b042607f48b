"""What newcomers get wrong. Each mistake fails with one message, which has a cause and a remedy."""

import pytest

from harness import jobs

FILES = {
    "hello.c": ("int main(void) { return 0; }\n", 0o755),  # as on a mount of a Windows drive
    "plain": ("#!/bin/sh\n", 0o644),
    "script.py": ("print()\n", 0o644),
    "windows.sh": ("#!/usr/bin/env bash\r\necho\r\n", 0o755),
    "odd.sh": ("#!/bin/no-such-shell\n", 0o755),
    "hosts": ("node1\nnode2 cores=4\n", 0o644),
    # What ssh does on a host that lacks Shoal.
    "bare/ssh": ("#!/bin/sh\necho 'sh: 1: shoal-daemon: not found' >&2\nexit 127\n", 0o755),
}


def check(result, cause, remedy):
    assert result.returncode > 0
    # A message's further lines are indented.
    messages = [line for line in result.stderr.splitlines() if not line.startswith("  ")]
    assert len(messages) == 1, result.stderr
    assert messages[0].startswith(("mpiexec: ", "mpicc: ", "shoal: "))
    assert cause in result.stderr and remedy in result.stderr, result.stderr


@pytest.fixture
def type_in(prefix, program, tmp_path):
    for name, (content, mode) in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode())
        (tmp_path / name).chmod(mode)
    (tmp_path / "mistaken").symlink_to(program("mistaken"))
    return lambda line: jobs.run(["bash", "-c", f"PATH={prefix}/bin:$PATH\n{line}"], cwd=tmp_path,
                                 check=False)


MISTAKES = [
    # Compiling.
    ("MPICH_CC=no-icc mpicc hello.c", "cannot run the compiler 'no-icc'",
     "name another in SHOAL_CC"),
    ("OMPI_CC=mpicc mpicc hello.c", "'mpicc' is this wrapper itself",
     "a plain compiler such as gcc"),
    ("mpicc -mpi-abi=intel hello.c", "'intel' is not one of", "standard, mpich and openmpi"),

    # The program.
    ("mpiexec -n 4", "no program is given", "try 'mpiexec -n 4 PROGRAM'"),
    ("mpiexec -n 4 ./helo", "No such file", "check the name, and that every host has the program"),
    ("mpiexec -n 4 hello.c", "it is source code", "`mpicc hello.c -o NAME`"),
    ("cc -c hello.c; mpiexec -n 4 ./hello.o", "it is an object file", "`mpicc ./hello.o -o NAME`"),
    ("mpiexec -n 4 ./plain", "Permission denied", "chmod +x"),
    ("mpiexec -n 4 script.py", "Permission denied", "put `python3` before it"),
    ("mpiexec -n 4 ./windows.sh", "its lines end in CR LF", "dos2unix"),
    ("mpiexec -n 4 ./odd.sh", "its interpreter or loader does not exist", "check its #! line"),
    ("mpiexec -n 4 ./bare", "Is a directory", "name the program in it"),

    # Flags and settings.
    ("mpiexec 4 ./mistaken", "cannot run '4'", "write -n 4"),
    ("mpiexec -np4 ./mistaken", "unknown flag '-np4'", "did you mean -np 4?"),
    ("mpiexec \N{EN DASH}n 4 ./mistaken", "a typographic dash", "type the flag again with '-'"),
    ("mpiexec -n $UNSET ./mistaken", "-n: './mistaken' is not", "a whole number from 1"),
    ("mpiexec -n 4 OMP_NUM_THREADS=2 ./mistaken", "cannot run 'OMP_NUM_THREADS=2'",
     "put -x before"),
    ("mpiexec -wdir run ./mistaken", "cannot enter the working directory", "make it on every host"),
    ("mpiexec -iface ib0 ./mistaken", "has no interface 'ib0'", "take one of: lo"),
    ("mpiexec --nooversubscribe -hosts a -n 4 true", "4 ranks do not fit in 1 slots", "lower -n"),
    ("SHOAL_TRANSPORTS=ib mpiexec true", "SHOAL_TRANSPORTS: 'ib' is not",
     "one of shm, tcp and ofi"),
    ("SHOAL_NETMASK=eth0 mpiexec true", "SHOAL_NETMASK: 'eth0' is not", "such as 10.0.0.0/24"),

    # Hosts.
    ("mpiexec -f node1,node2 true", "cannot read 'node1,node2'", "-hosts a list such as a,b"),
    ("mpiexec -hosts ./hosts true", "'./hosts' is not a host name", "a host file is given with -f"),
    ("mpiexec -f hosts true", "hosts:2: 'cores' after the host node2", "slots=N"),
    ("mpiexec -hosts ndoe2 true", "Could not resolve hostname ndoe2", "Check the name"),
    ("PATH=$PWD/bare:$PATH mpiexec -hosts a true", "shoal-daemon: not found", "Install Shoal at"),
    ("mpiexec -launcher-exec no-rsh -hosts a,b true", "cannot run 'no-rsh'", "name another with"),
    ("mpiexec -launcher slurm -hosts a true", "needs a Slurm allocation", "use sbatch or salloc"),

    # MPI calls, on every rank.
    ("./mistaken no-init", "MPI_Comm_size: it was called before MPI_Init",
     "move it after that call"),
    ("mpiexec -n 4 ./mistaken two-inits", "initialized already", "call MPI_Init once"),
    ("mpiexec -n 4 ./mistaken no-finalize", "without calling MPI_Finalize",
     "every rank must call it"),
    ("mpiexec -n 4 ./mistaken rank", "dest is 4", "the communicator has ranks 0 to 3"),
    ("mpiexec -n 4 ./mistaken truncation", "longer than the 4 bytes", "raise the count"),
    ("mpiexec -n 4 ./mistaken no-commit", "has not been committed", "call MPI_Type_commit first"),
    ("mpiexec -n 4 ./mistaken one-buffer", "buffers are the same", "use MPI_IN_PLACE"),

    # shoal.
    ("shoal run ./mistaken", "there is no command 'run'", "`mpiexec -n 4 PROGRAM` starts a job"),
    ("shoal kill job", "there is no command 'kill'", "`kill` its mpiexec"),
    ("shoal status job", "there is no job 'job'", "mpiexec starts one"),
    ("shoal move job 1 node2", "--to is required", "usage: shoal move JOB RANK... --to HOST"),
    ("shoal restart svaed", "svaed': No such file", "give the folder that `shoal checkpoint`"),
    ("shoal restart bare", "is not a checkpoint", "give the folder that `shoal checkpoint`"),
]


@pytest.mark.parametrize("line, cause, remedy", MISTAKES, ids=[line for line, *_ in MISTAKES])
def test_a_mistake(type_in, line, cause, remedy):
    check(type_in(line), cause, remedy)


def test_a_host_that_does_not_know_the_users_key(prefix, ssh_cluster):
    settings = ssh_cluster.ssh.with_name("ssh_config")
    settings.write_text("PubkeyAuthentication no\n" + settings.read_text())
    result = ssh_cluster.mpiexec(prefix)("-hosts", "node2,node3", "true", check=False)
    check(result, "Permission denied", "ssh-copy-id")


def test_mistakes_with_a_running_job_and_its_checkpoint(local_site):
    job = local_site.start("-hosts", "a,b", local_site.program("steady"))
    job.advance()
    for words, cause, remedy in [
        (["status", "stedy"], "there is no job 'stedy'", "your jobs are steady"),
        (["move", "steady", 1, "--to", "c"], "'c' is not a host of the job",
         "`shoal grow` adds one"),
        (["move", "steady", 2, "--to", "a"], "the job has no rank 2", "its ranks are 0 to 1"),
        (["drain", "steady", "a", "b"], "no other host of the job can take",
         "`shoal grow` adds one"),
        (["resize", "steady", 4], "has not called Shoal_Resize_init", "`shoal grow --rebalance`"),
    ]:
        check(local_site.shoal(*words, check=False), cause, remedy)
    job.shoal("checkpoint", "saved", "--stop")
    job.wait(75)
    for words, cause, remedy in [
        (["-n", 4], "the checkpoint has 2 ranks", "leave -n out"),
        (["./steady"], "'./steady' is not a flag", "leave out the program"),
    ]:
        check(local_site.shoal("restart", "saved", *words, check=False), cause, remedy)
