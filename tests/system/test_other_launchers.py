"""Shoal's programs under other MPIs' launchers. Those under srun are in tests/rigs/slurm."""

import pytest

from harness import jobs, sandbox


def test_a_launcher_without_pmix_is_refused_unless_the_tasks_are_to_run_alone(program):
    command = ["mpiexec.mpich", "-n", 2, program("ending"), "well"]
    refusal = jobs.run(command, check=False)
    assert refusal.returncode != 0 and "a job of" not in refusal.stdout
    assert "another MPI's launcher started it (PMI_SIZE=2)" in refusal.stderr
    assert jobs.run(command, env={"SHOAL_RUN_ALONE": "1"}).stdout == "a job of 1\n" * 2


def test_open_mpis_launcher_starts_one_job_through_pmix(program):
    before = sandbox.processes()
    task = program("task")
    # PMIx does not free all that it allocates.
    options = jobs.SANITIZER_OPTIONS["ASAN_OPTIONS"] + ":detect_leaks=0"
    result = jobs.run(["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe",
                       "-n", 1, task, "a", ":", "-n", 2, task, "b"],
                      env={"ASAN_OPTIONS": options})
    assert sorted(result.stdout.splitlines()) == ["a: 0 of 3 on testhost with 3, application 0",
                                                  "b: 1 of 3 on testhost with 3, application 1",
                                                  "b: 2 of 3 on testhost with 3, application 1"]
    sandbox.wait_until(lambda: sandbox.processes() <= before)


@pytest.mark.parametrize("variables, cause", [
    ({"PMIX_NAMESPACE": "gone", "PMIX_RANK": "1"}, "for PMIx, but PMIx_Init: "),
    ({"OMPI_COMM_WORLD_SIZE": "2"}, "another MPI's launcher started it"),
])
def test_a_launcher_that_cannot_be_reached_is_named(program, variables, cause):
    refusal = jobs.run([program("ending"), "well"], env=variables, check=False)
    assert refusal.returncode != 0 and refusal.stdout == ""
    assert cause in refusal.stderr and "SHOAL_RUN_ALONE=1" in refusal.stderr
