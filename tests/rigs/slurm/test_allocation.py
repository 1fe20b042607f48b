"""The hosts and slots that mpiexec takes from Slurm."""

import re

import pytest


def slots_in(result):
    return " ".join(map(":".join, re.findall(r"^(\S+) slots=(\d+)", result.stdout, re.MULTILINE)))


@pytest.mark.parametrize("flags, slots", [
    ("-N2", "node2:1 node3:1"),
    ("--ntasks=9", "node2:4 node3:4 node4:1"),
    ("-w node2,node4 --ntasks-per-node=3 -N2", "node2:3 node4:3"),
    ("--ntasks=3 --cpus-per-task=2", "node2:2 node3:1"),
    ("-N2 --exclusive", "node2:4 node3:4"),
    ("-N2 --exclusive --cpus-per-task=2", "node2:2 node3:2"),
])
def test_slots_follow_the_request(slurm, flags, slots):
    assert slots_in(slurm.run("salloc", *flags.split(), "mpiexec", "--dry-run", "true")) == slots


def test_a_batch_script_has_all_nodes_and_a_step_its_own(slurm):
    job = slurm.submit("mpiexec --dry-run true; srun -N1 -n1 -w node3 mpiexec --dry-run true",
                       "-N3", "--ntasks-per-node=2")
    assert slots_in(job.wait()) == "node2:2 node3:2 node4:2 node3:1"


def test_a_heterogeneous_job_gives_its_first_part(slurm):
    result = slurm.run("salloc", "-N2", "-n2", ":", "-N1", "-n3", "mpiexec", "--dry-run", "true")
    assert slots_in(result) == "node2:1 node3:1"


def test_a_job_that_has_shrunk(slurm):
    job = slurm.submit("""scontrol update JobId=$SLURM_JOB_ID NodeList=node2,node4
                          . ./slurm_job_${SLURM_JOB_ID}_resize.sh
                          mpiexec --dry-run true""", "-N3", "--ntasks-per-node=2")
    assert slots_in(job.wait()) == "node2:2 node4:2"


@pytest.mark.parametrize("variable, cause", [
    ("SLURM_JOB_NODELIST=node[3-2]", "scontrol failed: "),
    ("PATH=/missing", "cannot run scontrol: No such file or directory"),
])
def test_a_node_list_that_cannot_be_expanded(slurm, variable, cause):
    result = slurm.run("salloc", "-N2", "env", variable, slurm.prefix / "bin/mpiexec", "true",
                       check=False)
    assert result.returncode == 1
    assert f"from the allocation: SLURM_JOB_NODELIST: {cause}" in result.stderr


def test_a_nested_job_stays_on_its_ranks_host(slurm):
    job = slurm.submit("mpiexec -n 1 mpiexec -n 3 hostname", "-N3")
    assert job.wait().stdout.split() == ["node2"] * 3
