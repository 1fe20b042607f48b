"""Daemons that start as steps of the job."""

import pytest


@pytest.mark.parametrize("flags", [["--ntasks-per-node=2", "--cpus-per-task=2"], ["--exclusive"],
                                   ["--export=NONE"]])
def test_each_other_node_gets_a_step_with_all_of_its_cores(slurm, flags):
    job = slurm.submit("mpiexec -ppn 1 -n 3 sh -c 'echo $SLURMD_NODENAME $(hostname) "
                       "$SLURM_CPUS_ON_NODE ${SLURM_STEP_ID:+step}' | sort", "-N3", *flags)
    cores = 1 if "--export=NONE" in flags else 4
    result = job.wait()
    assert (result.stdout, result.stderr) == (
        f"node2 node2 {cores}\nnode3 node3 {cores} step\nnode4 node4 {cores} step\n", "")


def test_two_jobs_and_a_step_share_an_allocation(slurm):
    meet = "sh -c 'touch $0.$PMI_RANK; until [ -e a.1 ] && [ -e b.1 ]; do sleep 0.1; done'"
    job = slurm.submit(f"srun sleep 600 & mpiexec {meet} a & mpiexec {meet} b; wait $!", "-N2")
    job.wait()


def test_a_job_starts_from_the_login_host(slurm):
    result = slurm.run("salloc", "--quiet", "-N3", "mpiexec", slurm.program("all_pairs"))
    assert result.stdout == "3 ranks traded\n"


def test_srun_says_why_it_cannot_start_a_daemon(slurm):
    job = slurm.submit("mpiexec -launcher slurm -hosts node2,node4 true", "-w", "node2")
    assert "cannot start on host node4: srun exited with status" in job.wait(1).stderr
    result = slurm.run("mpiexec", "-launcher", "slurm", "-hosts", "node2", "true", check=False)
    assert "srun needs a Slurm allocation" in result.stderr
