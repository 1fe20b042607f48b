"""shoal doctor, on hosts that lack one thing or another."""

import json
import platform
import re

import pytest

from harness import jobs, sites


@pytest.fixture
def doctor(prefix):
    def examine(*before, **env):
        result = jobs.run([*before, prefix / "bin/shoal", "doctor", "--json"], env=env)
        checks = {check["feature"]: check for check in json.loads(result.stdout)["checks"]}
        assert all((check["verdict"] == "ok") == (not check["remedy"]) for check in checks.values())
        return checks

    return examine


def verdicts(checks, *features):
    return [checks[feature]["verdict"] for feature in features]


def test_a_whole_installation_on_a_cluster(doctor, prefix, cluster):
    checks = doctor(*cluster[0].enter, PATH=f"{prefix}/bin:/usr/bin:/bin")
    assert set(verdicts(checks, "installation", "settings", "jobs", "commands", "C", "C++",
                        "Fortran", "other hosts", "allocation", "srun")) == {"ok"}
    assert "10.0.0.1" in checks["other hosts"]["finding"]
    assert doctor(*cluster[0].enter, SHOAL_NETMASK="10.9.0.0/24")["other hosts"]["verdict"] == (
        "lacking")


def test_what_is_missing_gets_a_remedy(doctor, prefix):
    checks = doctor("prlimit", "--nofile=1024:1024", PATH="/usr/bin:/bin", SHOAL_FC="absent-fc",
                    PBS_NODEFILE="/absent", PBS_JOBID="1")
    assert verdicts(checks, "commands", "Fortran", "large jobs", "other hosts", "allocation") == [
        "limited", "lacking", "limited", "lacking", "lacking"]
    assert checks["commands"]["remedy"] == f"Put {prefix}/bin first on PATH."
    assert "/usr/bin/mpiexec" in checks["commands"]["finding"]


def test_it_asks_the_kernel_and_so_does_info(doctor, prefix, program):
    def live_copy(*before):
        info = jobs.run([*before, prefix / "bin/shoal", "info", "--json"])
        return json.loads(info.stdout)["live_copy"]

    def has_userfaultfd():
        call = "import ctypes; exit(ctypes.CDLL(None).syscall(323, 1) < 0)"
        return jobs.run(["/usr/bin/python3", "-c", call], check=False).returncode == 0

    release = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    expected = release >= (6, 7) and has_userfaultfd()
    assert live_copy() == expected
    assert doctor()["moves"]["verdict"] == ("ok" if expected else "limited")
    forbid = program("forbid")
    assert not live_copy(forbid, "userfaultfd")
    assert doctor(forbid, "userfaultfd")["moves"]["verdict"] == "limited"
    assert doctor(forbid, "membarrier")["fast calls"]["verdict"] == "limited"


def test_it_fails_if_no_job_can_run(prefix):
    result = jobs.run([prefix / "bin/shoal", "doctor"], env={"SHOAL_RECV_POOL": "x"}, check=False)
    assert result.returncode == 1
    assert re.search(r"^settings +broken +SHOAL_RECV_POOL", result.stdout, re.MULTILINE)

    spoilt = sites.install(prefix)
    (spoilt / "libexec/shoal-daemon").unlink()
    result = jobs.run([spoilt / "bin/shoal", "doctor"], check=False)
    assert (result.returncode, "lacks libexec/shoal-daemon" in result.stdout) == (1, True)
    assert max(map(len, result.stdout.splitlines())) <= 80
