"""What a rank starts with, and what is said when it cannot start."""

import os
import resource
import signal

import pytest

from harness import jobs


def write_program(path, body, mode=0o755):
    path.write_text(body)
    path.chmod(mode)


def test_a_program_is_found_in_the_ranks_path_and_then_in_its_folder(mpiexec, tmp_path):
    (tmp_path / "bin").mkdir()
    write_program(tmp_path / "job", "echo here $(pwd)\n")  # with no #! line, as shells allow
    write_program(tmp_path / "bin/job", "#!/bin/sh\necho path\n")
    assert mpiexec("-n", 1, "-wdir", tmp_path, "job").stdout == f"here {tmp_path}\n"
    result = mpiexec("-n", 1, "-env", "PATH", tmp_path / "bin", "job", cwd=tmp_path)
    assert result.stdout == "path\n"


@pytest.mark.parametrize("name, status, cause", [
    ("missing", 127, "not found in PATH"),
    ("./missing", 127, "No such file or directory"),
    ("data", 126, "Permission denied"),
    ("/usr", 126, "Is a directory"),
    ("./script", 127, "its interpreter or loader does not exist"),
])
def test_a_program_that_cannot_run_gets_one_message(mpiexec, tmp_path, name, status, cause):
    write_program(tmp_path / "data", "", mode=0o644)
    write_program(tmp_path / "script", "#!/no/such/shell\n")
    result = mpiexec("-n", 100, name, cwd=tmp_path, check=False)
    assert result.returncode == status
    assert result.stderr.startswith(f"mpiexec: on testhost: cannot run '{name}': {cause}")
    assert result.stderr.count("\n") == 1


def test_no_rank_starts_unless_all_can(prefix, cluster):
    result = cluster.mpiexec(prefix)("-hosts", "node1,node2,node3", "-n", 2, "echo", "ran", ":",
                                     "-n", 1, "-wdir", "/no/where", "true", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "/no/where" in result.stderr and result.stderr.count("\n") == 1


def test_a_host_that_lacks_the_current_folder_says_so_and_runs(prefix, cluster):
    only_on_node1 = "/run/user/work"
    cluster[0].run("mkdir", only_on_node1)
    launcher = cluster.mpiexec(prefix).command[-2:]
    result = cluster[0].run("env", "-C", only_on_node1, prefix / "bin/mpiexec", *launcher,
                            "-hosts", "node2", "hostname")
    assert result.stdout == "node2\n"
    assert result.stderr.startswith(f"mpiexec: node2: cannot enter '{only_on_node1}'")


def test_a_rank_inherits_no_signal_state_and_no_descriptor(mpiexec):
    def spoil():
        for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGCHLD, signal.SIGALRM):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGCHLD, signal.SIGWINCH])

    result = mpiexec("-n", 1, "grep", "^Sig[BI]", "/proc/self/status", preexec_fn=spoil)
    assert result.stdout.split() == ["SigBlk:", "0" * 16, "SigIgn:", "0" * 16]
    with open(os.devnull) as extra:
        result = mpiexec("-n", 3, "sh", "-c", "ls /proc/$$/fd; true", pass_fds=[extra.fileno()])
    assert sorted(result.stdout.split()) == sorted("012" * 3)


def descriptor_limit(soft, hard):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_hundreds_of_ranks_run_under_the_usual_descriptor_limit(mpiexec):
    result = mpiexec("-n", 600, "sh", "-c", "ulimit -n", preexec_fn=descriptor_limit(1024, 2048))
    assert result.stdout == "1024\n" * 600


def test_a_hard_descriptor_limit_that_is_too_low_is_named(mpiexec, tmp_path):
    # UBSan needs a pipe to look at a vtable, and without one calls every object invalid.
    (tmp_path / "ubsan").write_text("vptr:*\n")
    result = mpiexec("-n", 100, "sleep", 100, preexec_fn=descriptor_limit(64, 64), check=False,
                     env={"UBSAN_OPTIONS": f"suppressions={tmp_path}/ubsan"})
    assert result.returncode == 1
    assert "(ulimit -Hn) is 64" in result.stderr and result.stderr.count("\n") == 1


def test_a_program_that_a_rank_runs_is_a_job_of_its_own(mpiexec, prefix, program):
    ending = program("ending")
    for launcher, size in (("", 1), (f"'{prefix}/bin/mpiexec' -n 3", 3)):
        command = f"{launcher} '{ending}' well"
        # Once before MPI_Finalize, and once after.
        assert mpiexec("-n", 2, ending, "system", 0, command).stdout == f"a job of {size}\n" * 2


def test_a_second_mpi_program_in_one_rank_is_refused(mpiexec, program):
    result = mpiexec("-n", 2, "sh", "-c", '"$0" well; "$0" well', program("ending"), check=False)
    assert result.returncode != 0 and result.stdout == "a job of 2\n"
    assert "has already run an MPI program" in result.stderr


def test_one_host_needs_no_network_no_name_and_no_port(prefix, program):
    script = """hostname nameless; ip link set lo up
                "$0" -n 1 ss -Hltn; "$0" -hosts nameless,localhost "$1" well"""
    result = jobs.run(["unshare", "--net", "--uts", "sh", "-ec", script, prefix / "bin/mpiexec",
                       program("ending")])
    assert (result.stdout, result.stderr) == ("a job of 2\n", "")
