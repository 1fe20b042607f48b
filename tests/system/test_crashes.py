"""A crash gives one report, with the rank, the host, the signal and a stack."""

import re
import resource
import shutil
import signal

import pytest

from harness import jobs
from harness.sources import line_with

# ASan would take these signals before Shoal does.
ENV = {"ASAN_OPTIONS": jobs.SANITIZER_OPTIONS["ASAN_OPTIONS"] + ":handle_segv=0:handle_sigfpe=0"}


def place(function, comment):
    return rf"{function} \(\S*crash\.c:{line_with('crash.c', comment)}\)"


@pytest.fixture(autouse=True)
def no_core_files():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.fixture
def crash(mpiexec, program, tmp_path):
    def run(how, *wrapper, flags=()):
        (tmp_path / "go").touch()
        return mpiexec(*flags, "-n", 3, *wrapper, program("crash"), how, cwd=tmp_path, env=ENV,
                       check=False)
    return run


def check_report(result, host="testhost"):
    assert result.returncode == 128 + signal.SIGSEGV
    assert re.fullmatch(
        rf"mpiexec: rank 1 on {host} was killed by signal 11 \(SIGSEGV, Segmentation fault\)\n"
        r"  SIGSEGV at address 0x10\n"
        rf"    in {place('store', 'the store')}\n"
        rf"    from {place('write_astray.*', 'the inlined call')}\n"
        rf"    from {place('crash', 'the call')}\n"
        r"    from main \(\S*crash\.c:\d+\)\n", result.stderr), result.stderr


def test_the_report_has_the_rank_the_host_the_signal_and_each_line(crash):
    check_report(crash("store"))


def test_a_rank_that_has_moved_is_reported_from_its_new_host(site):
    job = site.start("-hosts", "node1:2,node2", "-n", 2, site.program("crash"), "store", env=ENV)
    job.wait_for("^ready$", 2)
    job.move(1, to="node2")
    (site.folder / "go").touch()
    check_report(job.wait(None), "node2")


@pytest.mark.parametrize("how, number, words", [
    ("abort", signal.SIGABRT, ["SIGABRT was raised", place(r"crash\S*", "the abort")]),
    ("divide", signal.SIGFPE, ["integer division by zero", place("crash", "the division")]),
    ("pointer", signal.SIGSEGV, ["in 0x0\n    from " + place("crash", "the bad call")]),
    ("overflow", signal.SIGSEGV, [r"recurse \(\S*crash\.c:\d+\), \d\d times"]),
    ("thread", signal.SIGSEGV, [place("write_astray.*", "the inlined call")]),
])
def test_other_crashes(crash, how, number, words):
    result = crash(how)
    assert result.returncode == 128 + number
    assert result.stderr.count("mpiexec:") == 1
    for pattern in words:
        assert re.search(pattern, result.stderr), result.stderr


def test_a_program_under_a_script_is_reported_too(crash):
    result = crash("store", "sh", "-c", '"$@"; exit $?', "sh")
    assert result.returncode == 139
    assert re.search(place("store", "the store"), result.stderr)


@pytest.mark.parametrize("how", ["handler-before", "handler-after"])
def test_the_programs_own_handler_stays(crash, how):
    result = crash(how)
    assert (result.returncode, result.stdout.count("handled\n")) == (8, 1)
    assert result.stderr.count("\n") == 1


def test_a_childs_crash_is_not_the_ranks(crash):
    result = crash("child")
    assert (result.returncode, result.stderr.count("\n")) == (3, 1)


def test_a_program_that_was_built_anew_gives_no_wrong_lines(mpiexec, program, tmp_path):
    shutil.copy(program("crash"), tmp_path / "new")
    (tmp_path / "new").rename(tmp_path / "app")
    job = mpiexec.start("-n", 2, "./app", "store", cwd=tmp_path, env=ENV)
    assert [job.stdout.readline() for _ in range(2)] == ["ready\n"] * 2
    shutil.copy(program("stuck"), tmp_path / "new")
    (tmp_path / "new").rename(tmp_path / "app")
    (tmp_path / "go").touch()
    result = jobs.finish(job)
    assert re.search(r"\n    in \S*/app.*\+0x[0-9a-f]+\n", result.stderr), result.stderr
    assert "stuck.c" not in result.stderr and "crash.c" not in result.stderr
