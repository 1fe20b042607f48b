"""Jobs that gain and lose Slurm's nodes while they run, and that outlive their allocation."""

import json

from system.test_resize import finish as finish_wave


def shoal(slurm, command, *words, ok=True):
    """From the login host."""
    result = slurm.shoal(command, "solve", *words, "--json", check=False)
    assert result.returncode == (0 if ok else 1), result.stdout + result.stderr
    return json.loads(result.stdout)


def places(slurm):
    return [rank["host"] for rank in shoal(slurm, "status")["ranks"]]


def test_a_job_grows_by_an_allocation_and_releases_a_node_to_another(slurm):
    job = slurm.submit(f"mpiexec --name solve {slurm.program('steady')}",
                       "-w", "node[2-3]", "--ntasks-per-node=3", "--exclusive")
    job.advance()
    lender = slurm.submit("exec shoal lend solve", "-w", "node4", "-n3", "--exclusive")
    lender.wait_for("^lent node4 to solve; ranks 2,5 moved$")
    assert places(slurm) == ["node2", "node2", "node4", "node3", "node3", "node4"]
    waiting = slurm.submit("hostname")
    assert waiting.state == "PENDING"

    assert "batch host" in shoal(slurm, "drain", "node2", "--release", ok=False)["causes"][0]
    assert shoal(slurm, "drain", "node3", "--release")["moved"] == [3, 4]
    assert waiting.wait().stdout == "node3\n"
    assert job.hosts == ["node2"]
    assert not list(slurm.folder.glob("slurm_job_*"))
    job.advance()

    shoal(slurm, "drain", "node4", "--release")
    assert lender.wait().stdout.endswith("solve has given the hosts back\n")
    assert places(slurm) == ["node2"] * 6
    assert job.stop().stderr == ""


def test_a_daemon_starts_in_a_job_that_has_shrunk(slurm):
    job = slurm.submit(f"mpiexec --name solve -n 2 {slurm.program('steady')}", "-N3")
    job.advance()
    shoal(slurm, "drain", "node3", "--release", "--dry-run")
    assert places(slurm) == ["node2", "node3"]
    shoal(slurm, "drain", "node3", "--release")
    assert (places(slurm), job.hosts) == (["node2", "node4"], ["node2", "node4"])
    shoal(slurm, "drain", "node4")
    shoal(slurm, "grow", "node4:2", "--rebalance")
    assert "node4" in places(slurm)
    assert job.stop().stderr == ""


def test_a_loan_of_two_nodes_goes_back_one_by_one(slurm):
    job = slurm.submit(f"mpiexec --name solve {slurm.example('wave')}", "-w", "node2", "-n2")
    job.wait_for("ranks from step 0")
    lender = slurm.submit("exec shoal lend solve", "-w", "node[3-4]", "--ntasks-per-node=2")
    lender.wait_for("ranks 2-5 joined")
    assert "batch host" in shoal(slurm, "drain", "node3", "--release", ok=False)["causes"][0]
    shoal(slurm, "drain", "node4", "--release")
    assert lender.hosts == ["node3"]
    staying = 6 - places(slurm).count("node3")
    slurm.run("scancel", "--batch", "--signal=USR2", lender.id)
    assert lender.wait().stdout.endswith(" left\n")
    assert finish_wave(job) == [2, 6, staying]


def test_time_limits(slurm):
    """Both in one, because a limit is at least a minute, and Slurm looks at it twice a minute."""
    job = slurm.submit("exec mpiexec --name solve --checkpoint-on USR1 --checkpoint-dir saved "
                       f"{slurm.program('steady')}", "-w", "node[2-3]", "--ntasks-per-node=2",
                       "--time=60", "--signal=B:USR1@120")
    job.advance()
    # A lender needs no signal. Its margin is cut to half of the time that it has.
    lender = slurm.submit("exec shoal lend solve", "-w", "node4", "-n2", "--time=1")
    assert "hosts back; rank 1 moved" in lender.wait().stdout
    slurm.run("scontrol", "update", f"JobId={job.id}", "TimeLimit=2")
    job.wait(75)

    again = slurm.submit("exec shoal restart saved", "-w", "node[3-4]", "--ntasks-per-node=2")
    again.advance()
    assert places(slurm) == ["node3", "node3", "node4", "node4"]
    again.stop()
