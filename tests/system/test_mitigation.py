"""Under --on-failure continue, a program goes on with the calls of ULFM."""

import os
import re
import signal

import pytest

from harness import sandbox

CONTINUE = ["--on-failure", "continue"]
WAYS = [{}, {"SHOAL_TRANSPORTS": "tcp"}, {"SHOAL_DETACH_SEED": "5"}]
ROUNDS = int(os.environ.get("TEST_FAILURE_ROUNDS", 6))


def survivors(result):
    assert result.returncode != 0, "the exit status hides the loss"
    assert "aborted the job" not in result.stderr, result.stderr
    return sorted(map(int, re.findall(r"^rank (\d+) went on$", result.stdout, re.MULTILINE)))


@pytest.mark.parametrize("env", WAYS)
@pytest.mark.parametrize("scenario, ranks, left", [
    ("wildcards", 3, [0, 2]),
    ("acknowledgements", 5, [1, 2, 4]),
    ("exclusive-lock", 3, [1, 2]),
    ("shared-lock", 3, [1, 2]),
    ("accumulation", 3, [1, 2]),
    ("abort-self", 3, [1, 2]),
])
def test_a_scenario(mpiexec, program, scenario, ranks, left, env):
    result = mpiexec(*CONTINUE, "-n", ranks, program("mitigation"), scenario, env=env, check=False)
    assert survivors(result) == left, result.stderr


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_survivors_decide_alike_while_others_die(mpiexec, program, seed):
    result = mpiexec(*CONTINUE, "-n", 9, program("mitigation"), "storm", check=False,
                     env={"TEST_SEED": str(seed), **WAYS[seed % len(WAYS)]})
    assert survivors(result) == [6, 7, 8], result.stderr


def test_survivors_on_several_hosts_hear_of_a_silent_one_and_finalize(site, hosts):
    job = site.start(*CONTINUE, "-hosts", "node1,node2:2,node3:2", site.program("mitigation"),
                     "until-a-loss", env={"SHOAL_HOST_TIMEOUT": "3"})
    job.wait_for("^ready$")
    cut_off = set(job.ranks("pid")[3:])
    hosts.cut(hosts[2])
    result = job.wait(1)
    assert survivors(result) == [0, 1, 2]
    assert "lost host node3, with ranks 3-4: it has been silent for 3 s" in result.stderr
    sandbox.wait_until(lambda: not cut_off & hosts[2].processes())


def checksum(result):
    found = re.findall(r"^6 ranks end with checksum (\w+)$", result.stdout, re.MULTILINE)
    assert len(found) == 1, result.stdout + result.stderr
    return found[0]


@pytest.mark.parametrize("victims", [[2], [2, 4], [0, 1], [5, 0, 3]])
def test_the_example_replaces_ranks_that_die_also_during_its_recovery(prefix, cluster, victims):
    def run(*words):
        return cluster.mpiexec(prefix)(*CONTINUE, "-hosts", "node1:2,node2:2,node3:2",
                                       prefix / "examples/survivor", *words, check=False)

    result = run(*victims)
    assert checksum(result) == checksum(run())
    assert re.findall(r"rank (\d) on \w+ was killed", result.stderr) == list(map(str, victims))
    assert result.returncode == 128 + signal.SIGKILL
