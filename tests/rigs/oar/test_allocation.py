"""The hosts and slots that mpiexec takes from OAR."""


def test_each_core_is_a_slot(oar):
    job = oar.submit("mpiexec --dry-run true", "-l",
                     "{network_address='node2'}/core=2+{network_address='node4'}/core=1")
    assert job.wait().stdout == "node2 slots=2 ranks=0-1\nnode4 slots=1 ranks=2\n"
