"""A rank holds nothing for the peers that it never talks to."""

import math
import subprocess

import pytest

from harness import holdings, jobs


@pytest.fixture
def most_held(mpiexec, program, sanitized):
    """The most descriptors, and the most mappings, that any rank of programs/sparse.c has."""

    def run(hosts, slots, *words):
        names = ",".join(f"h{number}:{slots}" for number in range(hosts))
        job = mpiexec.start("-launcher", "local", "-hosts", names, program("sparse"), *words,
                            stdin=subprocess.PIPE, env={"SHOAL_DETACH_SEED": "0"})
        pids = [int(job.stdout.readline()) for _ in range(hosts * slots)]
        descriptors = max(len(holdings.descriptors(pid)) for pid in pids)
        # A sanitizer maps memory for each size of block that it meets.
        mappings = max(sum(not sanitized or "shoal" in line for line in holdings.mappings(pid))
                       for pid in pids)
        result = jobs.finish(job)
        assert result.returncode == 0, result.stderr
        return descriptors, mappings

    return run


def test_a_rank_in_a_ring_holds_the_same_at_any_size(most_held):
    assert most_held(hosts=4, slots=16) == most_held(hosts=2, slots=4)


# No host is crowded, for then the collectives would choose wide trees.
def test_communicators_windows_and_files_need_few_peers(most_held, tmp_path):
    ranks = 64
    in_a_ring, _ = most_held(hosts=4, slots=1)
    descriptors, _ = most_held(ranks, 1, tmp_path / "file")
    assert descriptors - in_a_ring <= 3 * math.log2(ranks)
