"""shoal.h from a program. The checks are in programs/shoal_calls.c."""

import pytest

HOSTS = ["-hosts", "node1:2,node2:1,node3:3", "-n", 3]
both_abis = pytest.mark.parametrize("name", ["shoal_calls", "shoal_calls.mpich"])


def play(site, scenario, name="shoal_calls", **options):
    result = site.start(*HOSTS, site.program(name), scenario, **options).wait()
    assert f"{scenario} went right\n" in result.stdout
    return result


@both_abis
@pytest.mark.parametrize("scenario", ["pausing", "notice_data", "bad_arguments"])
def test_on_one_machine(local_site, scenario, name):
    assert play(local_site, scenario, name).stderr == ""


@both_abis
def test_moving_another_rank(site, name):
    play(site, "moving", name)


def test_moving_oneself_changes_the_name_and_not_the_clock(site):
    play(site, "moving_oneself")


def test_a_hook_hears_no_after_without_its_before(local_site):
    play(local_site, "adding_a_hook_in_a_pause")


def test_hooks_nest_when_a_paused_rank_moves(local_site):
    play(local_site, "moving_while_paused")


def test_a_hook_makes_a_refused_rank_movable(site):
    play(site, "clearing_an_obstacle")


@pytest.mark.parametrize("env", [{}, {"MOVE_MEANWHILE": "1"}], ids=["still", "moving"])
def test_notices_of_many_senders_come_once_and_in_one_order(local_site, env):
    play(local_site, "notifying_from_all", env=env)


@both_abis
def test_a_checkpoint_returns_in_the_restarted_job_too(site, name):
    assert play(site, "checkpointing", name).stdout.count("went on") == 3
    again = site.restart("saved", "-hosts", "node2:3,node3:1").wait()
    assert again.stdout.count("was restarted") == 3
    assert "checkpointing went right\n" in again.stdout


def test_a_callback_that_calls_mpi_is_told_so_once(local_site):
    assert sorted(play(local_site, "forbidden_calls").stderr.splitlines()) == [
        f"shoal: MPI_Barrier on rank {rank}: a callback of shoal.h may not make this call"
        for rank in range(3)]


def test_a_callback_that_overruns_fails_its_operation_and_not_the_job(local_site):
    play(local_site, "overrunning", env={"SHOAL_OPERATION_TIMEOUT": "3"})


def test_a_program_without_mpiexec(local_site):
    result = local_site.run(local_site.program("shoal_calls"), "without_mpiexec",
                            env={"LD_LIBRARY_PATH": str(local_site.prefix / "lib")})
    assert result.stdout == "without_mpiexec went right\n"
