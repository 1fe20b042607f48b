"""A rank holds nothing for the peers that it never talks to."""

import math
import subprocess

import pytest

from harness import holdings, jobs


@pytest.fixture
def most_held(mpiexec, program):
    """The most that any rank of programs/sparse.c has: descriptors, shared mappings, and KiB of
    private ones. Those are not counted, for the kernel merges the ones that happen to touch."""

    def run(hosts, slots, *words):
        names = ",".join(f"h{number}:{slots}" for number in range(hosts))
        job = mpiexec.start("-launcher", "local", "-hosts", names, program("sparse"), *words,
                            stdin=subprocess.PIPE, env={"SHOAL_DETACH_SEED": "0"})
        pids = [int(job.stdout.readline()) for _ in range(hosts * slots)]
        descriptors = max(len(holdings.descriptors(pid)) for pid in pids)
        shared = max(sum(" rw-s " in line for line in holdings.mappings(pid)) for pid in pids)
        private = max(holdings.status_number(pid, "VmData") for pid in pids)
        result = jobs.finish(job)
        assert result.returncode == 0, result.stderr
        return descriptors, shared, private

    return run


def test_a_rank_in_a_ring_holds_the_same_at_any_size(most_held, sanitized):
    *small, small_private = most_held(hosts=2, slots=4)
    *large, large_private = most_held(hosts=4, slots=16)
    assert large == small
    # The heap grows in steps of 132 KiB, and a sanitizer's by far more.
    assert sanitized or large_private - small_private <= 132


# No host is crowded, for then the collectives would choose wide trees.
def test_communicators_windows_and_files_need_few_peers(most_held, tmp_path):
    ranks = 64
    in_a_ring, *_ = most_held(hosts=4, slots=1)
    descriptors, *_ = most_held(ranks, 1, tmp_path / "file")
    assert descriptors - in_a_ring <= 3 * math.log2(ranks)
