"""What the other tests take for granted of the rig."""

from harness.sites import USER


def test_a_batch_job_runs_as_the_user_on_its_nodes(slurm):
    job = slurm.submit("id -u; pwd; srun hostname | sort; echo oh >&2; exit 3", "-N3")
    result = job.wait(3)
    assert result.stdout.split() == [str(USER.pw_uid), str(slurm.folder), "node2", "node3", "node4"]
    assert (result.stderr, job.state) == ("oh\n", "FAILED")


def test_shoal_reaches_a_batch_job(slurm):
    job = slurm.submit(f"mpiexec -hosts node3 -n 2 {slurm.program('steady')}", "-w", "node3")
    job.advance()
    assert job.hosts == ["node3"]
    assert job.ranks("host") == ["node3", "node3"]
    job.stop()


def test_a_node_that_is_released_goes_to_a_waiting_job(slurm):
    first = slurm.submit("sleep 600", "-N3", "--exclusive")
    assert first.hosts == ["node2", "node3", "node4"]
    second = slurm.submit("hostname")
    assert second.state == "PENDING"
    slurm.run("scontrol", "update", f"JobId={first.id}", "NodeList=node2,node4")
    assert second.wait().stdout == "node3\n"
    assert first.hosts == ["node2", "node4"]
