"""mpiexec's flags, its host files, and the variables that ranks get."""

import re

import pytest

from harness import jobs, sandbox


def lines(result):
    return sorted(result.stdout.splitlines())


def test_help_and_version(prefix, mpiexec):
    assert re.fullmatch(r"mpiexec \(Shoal\) \d+\.\d+\.\d+\n", mpiexec("--version").stdout)
    assert jobs.run([prefix / "bin/mpirun", "-h"]).stdout == mpiexec("--help").stdout


def test_the_manual_has_every_flag_of_the_help(mpiexec):
    def flags_in(text):
        return set(re.findall(r"(?<![\w-])--?([A-Za-z][a-z-]*)", text))

    in_help = flags_in(mpiexec("--help").stdout)
    assert {"np", "hostfile", "bind-to"} <= in_help
    assert in_help - flags_in((sandbox.ROOT / "docs/mpiexec.md").read_text()) == set()


@pytest.mark.parametrize("words, message", [
    (["--hostfiel", "f"], "unknown flag '--hostfiel'; did you mean --hostfile?"),
    (["--trace", "/absent/t.json"], "--trace: cannot write '/absent/t.json': No such file"),
    (["-n", 4, "-env", "SHOAL_RECV_POOL", "x"], "SHOAL_RECV_POOL: 'x' is not a whole number"),
    (["-hosts", "a;b"], "-hosts: 'a;b' is not a host name"),
    (["-f", "absent"], "cannot read 'absent': No such file or directory"),
])
def test_a_mistake_gets_one_line_and_nothing_starts(mpiexec, words, message):
    result = mpiexec(*words, "echo", "started", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"mpiexec: {message}")
    assert result.stderr.count("\n") == 1


def test_flags_for_other_mpis_are_accepted(mpiexec):
    result = mpiexec("--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader",
                     "--prefix", "/opt/mpi", "-genvall", "-usize", 9, "-iface", "lo", "-np", 3,
                     "printenv", "OMPI_UNIVERSE_SIZE")
    assert (result.stdout, result.stderr) == ("9\n" * 3, "")


def test_another_mpis_variable_does_not_refuse_a_job(mpiexec):
    policy = {"OMPI_MCA_rmaps_base_mapping_policy": "slot:PE=4096:nooversubscribe"}
    result = mpiexec("-hosts", "localhost:1", "-n", 2, "echo", "ran", env=policy)
    assert result.stdout == "ran\nran\n"
    assert "OMPI_MCA_rmaps_base_mapping_policy" in result.stderr


def test_scripts_read_their_place(prefix, cluster):
    ranks = "$PMI_RANK$PMIX_RANK$OMPI_COMM_WORLD_RANK $PMI_SIZE$OMPI_COMM_WORLD_SIZE"
    local = "$MPI_LOCALRANKID$OMPI_COMM_WORLD_LOCAL_RANK$OMPI_COMM_WORLD_NODE_RANK"
    script = f"echo {ranks} {local} $MPI_LOCALNRANKS$OMPI_COMM_WORLD_LOCAL_SIZE $(hostname)"
    result = cluster.mpiexec(prefix)("-hosts", "node2:2,node3", "-n", 4, "sh", "-c", script)
    assert lines(result) == [
        "000 44 000 33 node2", "111 44 111 33 node2", "222 44 000 11 node3", "333 44 222 33 node2"]


def test_each_program_has_its_own_hosts_variables_and_folder(prefix, cluster, tmp_path):
    (tmp_path / "sub").mkdir()
    show = ["sh", "-c", 'echo $PMI_RANK $MPI_APPNUM $(hostname) "$A" "$B" "$(pwd -P)"']
    result = cluster.mpiexec(prefix)(
        "-genv", "B", "all", "-host", "node3", "-env", "A", "a 'b' $c", *show, ":",
        "-host", "node1,node2", "-wdir", "sub", *show, cwd=tmp_path)
    assert lines(result) == [f"0 0 node3 a 'b' $c all {tmp_path}",
                             f"1 1 node1  all {tmp_path}/sub", f"2 1 node2  all {tmp_path}/sub"]


@pytest.mark.parametrize("flags, here, there", [
    ([], "1 2 :7", "1 2"),
    (["-x", "DISPLAY", "-x", "B=3"], "1 3 :7", "1 3 :7"),
    (["-genvlist", "B"], "2", "2"),
    (["-genvnone", "-genv", "A", "4"], "4", "4"),
])
def test_what_is_passed_on(prefix, cluster, flags, here, there):
    result = cluster.mpiexec(prefix)(
        *flags, "-hosts", "node1,node2", "sh", "-c", "echo $PMI_RANK $A $B $DISPLAY",
        env={"A": "1", "B": "2", "DISPLAY": ":7"})
    assert lines(result) == [f"0 {here}", f"1 {there}"]


def test_a_nested_job_has_its_own_place_and_one_loader(prefix, mpiexec):
    result = mpiexec("-n", 2, prefix / "bin/mpiexec", "-n", 1,
                     "sh", "-c", 'echo "$PMI_RANK $PMI_SIZE $LD_AUDIT"')
    assert lines(result) == [f"0 1 {prefix}/lib/shoal/libshoal-loader.so"] * 2


def test_the_timeout_variable_ends_the_job(mpiexec):
    result = mpiexec("-n", 1, "sleep", 600, env={"MPIEXEC_TIMEOUT": "1"}, check=False)
    assert result.returncode == 124


@pytest.mark.parametrize("content", [
    b"node2:2\nnode3\nnode1 spare\n",
    b"\xef\xbb\xbf# hosts\r\n\r\nnode2\tSlots = 2\r\n node3 # one\r\nnode1 SPARE",
    "node2\r\nnode3 cpu=1\r\nnode2\r\nnode1 spare\r\n".encode("utf-16"),
], ids=["clean", "windows", "utf-16"])
def test_a_host_file_reads_the_same_however_it_was_saved(prefix, cluster, tmp_path, content):
    (tmp_path / "hosts").write_bytes(content)
    result = cluster.mpiexec(prefix)("-f", tmp_path / "hosts", "-l", "hostname")
    assert lines(result) == ["[0] node2", "[1] node2", "[2] node3"]


@pytest.mark.parametrize("count", ["two", "-1"])
def test_a_host_files_mistake_has_file_line_and_cause(mpiexec, tmp_path, count):
    (tmp_path / "hosts").write_text(f"a\n\nh:{count}\n")
    result = mpiexec("--hostfile", "hosts", "true", cwd=tmp_path, check=False)
    assert result.returncode == 1
    assert result.stderr == (f"mpiexec: hosts:3: the slot count of h: '{count}' "
                             "is not a whole number from 1 to 1048576\n")


def test_hosts_that_share_their_first_label_are_distinct(mpiexec, tmp_path):
    launcher = tmp_path / "launcher"
    launcher.write_text('#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done\n'
                        'export REACHED=$1\nshift\nexec sh -c "$*"\n')
    launcher.chmod(0o755)
    result = mpiexec("-launcher-exec", launcher, "-hosts", "n.east,n.west",
                     "sh", "-c", "echo $REACHED $MPI_LOCALNRANKS")
    assert lines(result) == ["n.east 1", "n.west 1"]


def test_a_dry_run_reads_a_pipe_and_starts_nothing(mpiexec):
    result = mpiexec("--dry-run", "-f", "/dev/stdin", "-n", 7, "echo", "started", input="a:3\nb\n")
    assert result.stdout == "a slots=3 ranks=0-2,4-6\nb slots=1 ranks=3\n"


def test_the_loader_brings_no_library_into_a_rank(prefix):
    dynamic = jobs.run(["readelf", "--dynamic", prefix / "lib/shoal/libshoal-loader.so"]).stdout
    assert "INIT_ARRAY" in dynamic and "NEEDED" not in dynamic
