"""Jobs that grow onto the hosts of best-effort jobs, and give them up when OAR asks."""

from system.test_resize import finish as finish_wave

BEST_EFFORT = ["-t", "besteffort", "--checkpoint", 60]


def on(*hosts):
    names = ",".join(f"'{host}'" for host in hosts)
    return ["-l", f"nodes={len(hosts)}", "-p", f"network_address IN ({names})"]


def test_a_normal_job_claims_a_lent_host(oar):
    job = oar.submit(f"mpiexec --name solve {oar.program('steady')}", *on("node2", "node3"))
    job.advance()
    lender = oar.submit("exec shoal lend solve", *on("node4"), *BEST_EFFORT)
    lender.wait_for("^lent node4 to solve; rank . moved$")
    assert set(job.ranks("host")) == {"node2", "node3", "node4"}
    assert "only Slurm" in job.shoal("drain", "node3", "--release", ok=False)["causes"][0]

    owner = oar.submit("hostname", *on("node4"))
    assert owner.wait().stdout == "node4\n"
    assert "has given the hosts back" in lender.wait().stdout
    assert set(job.ranks("host")) == {"node2", "node3"}
    job.advance()
    assert job.stop().stderr == ""


def test_a_malleable_program_is_shrunk(oar):
    job = oar.submit(f"mpiexec --name solve {oar.example('wave')}", *on("node2"))
    job.wait_for("ranks from step 0")
    lender = oar.submit("exec shoal lend solve", *on("node3", "node4"), *BEST_EFFORT)
    lender.wait_for("ranks 2-5 joined")
    owner = oar.submit("hostname", *on("node4"))
    assert owner.wait().stdout == "node4\n"
    assert lender.wait().stdout.endswith("ranks 2-5 left\n")
    assert finish_wave(job) == [2, 6, 2]
