"""Companions and plans. The checks are in programs/moved_communicators.c."""

import os


def play(site, scenario, hosts="a:2,b:1,c:3", ranks=3, **options):
    job = site.start("-hosts", hosts, "-n", ranks, site.program("moved_communicators"), scenario,
                     **options)
    assert job.wait().stdout == f"{scenario} went right\n"


def test_ranks_are_tied_while_they_have_a_shared_communicator(local_site):
    play(local_site, "companions")


def test_a_setting_frees_them(local_site):
    play(local_site, "freed_by_the_setting", env={"SHOAL_KEEP_SHARED_TOGETHER": "0"})


def test_a_split_by_host_follows_a_move_in_its_middle(local_site):
    play(local_site, "moved_during_the_split")


def test_new_plans_begin_with_the_first_collective_that_nobody_has_started(local_site):
    one_core = {min(os.sched_getaffinity(0))}
    play(local_site, "plans", "a,b,c,d,e,f,g", 7,
         preexec_fn=lambda: os.sched_setaffinity(0, one_core))
