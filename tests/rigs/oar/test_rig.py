"""What the other tests take for granted of the rig."""

from harness.sites import USER


def test_a_batch_job_runs_as_the_user_and_reaches_its_hosts(oar):
    job = oar.submit("id -u; pwd; oarsh node4 hostname; exit 3", "-l", "nodes=3")
    assert job.wait(3).stdout.split() == [str(USER.pw_uid), str(oar.folder), "node4"]


def test_a_best_effort_job_is_warned_before_it_loses_its_host(oar):
    on_node3 = ["-l", "nodes=1", "-p", "network_address='node3'"]
    guest = oar.submit("trap 'echo warned; kill $!; exit' USR2; sleep 600 & echo ready; wait",
                       *on_node3, "-t", "besteffort", "--checkpoint", 60)
    guest.wait_for("ready")
    assert guest.hosts == ["node3"]
    owner = oar.submit("hostname", *on_node3)
    assert guest.wait(None).stdout == "ready\nwarned\n"
    assert owner.wait().stdout == "node3\n"
