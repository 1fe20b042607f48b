"""The MPI tests' checks and their runner can fail, and say how to repeat a failure."""

import shlex

import pytest

from harness import jobs, plan, sandbox


def test_a_failed_check_names_its_place_and_ends_the_job(mpiexec, program):
    result = mpiexec("-n", 3, program("failing_check"), check=False)
    assert result.returncode != 0
    assert "failing_check.c:6: rank 2 of 3: world_rank() / 2 is 1, not 0" in result.stderr


def read(tmp_path, opening):
    (tmp_path / "sample.c").write_text(f'{opening}\n#include "check.h"\n// ranks: 9\n')
    return plan.read_test(tmp_path / "sample.c")


def test_the_opening_comment_shapes_the_runs(tmp_path):
    test = read(tmp_path, "// Words.\n// ranks: 1 2 5\n// env: A=1 B=2\n// deadline: 7")
    runs = plan.plan(test)
    assert test.deadline == 7
    assert {run.configuration for run in runs} == {
        name for name in plan.CONFIGURATIONS if not name.startswith(("move", "ofi"))}
    assert [(run.ranks, run.environment) for run in runs if run.configuration == "shm"] == [
        (1, {}), (2, {}), (5, {}), (5, {"A": "1", "B": "2"})]
    assert len({run.seed for run in runs + plan.plan(test, round_number=1)}) == 2 * len(runs)


def test_a_heavy_test_gets_few_runs(tmp_path):
    runs = plan.plan(read(tmp_path, "// ranks: 2\n// heavy"))
    assert [run.configuration for run in runs] == ["shm", "tcp-detach"]


@pytest.mark.parametrize("line", ["// ranks: two", "// env: A", "// deadline: 1 min"])
def test_a_mistake_in_the_opening_comment_is_placed(tmp_path, line):
    with pytest.raises(plan.PlanError, match="sample.c:2: "):
        read(tmp_path, f"// Words.\n{line}")


def test_a_failure_prints_the_command_that_repeats_it(tmp_path):
    fake = tmp_path / "bin/mpiexec"
    fake.parent.mkdir()
    fake.write_text('#!/bin/sh\necho "$* $SHOAL_TRANSPORTS $SHOAL_DETACH_SEED $A"; exit 3\n')
    fake.chmod(0o755)
    name = plan.find_tests("*")[0].name
    first = jobs.run([sandbox.ROOT / "tests/run", "-b", tmp_path, name, "-c", "tcp-detach",
                      "-n", 2, "-e", "A=a b"], check=False)
    _, output, repeat, summary = first.stdout.splitlines()
    command = shlex.split(repeat.partition("to repeat:")[2])
    assert (first.returncode, summary) == (1, "0 passed, 1 failed")
    assert output.endswith(f"{name} tcp {command[-1]} a b")
    assert jobs.run(command, check=False).stdout.splitlines()[1:] == [output, repeat, summary]


@pytest.mark.parametrize("moves, status", [(0, 1), (3, 0)])
def test_the_move_configuration_fails_without_moves(tmp_path, moves, status):
    fake = tmp_path / "bin/mpiexec"
    fake.parent.mkdir()
    fake.write_text('#!/bin/sh\n[ "$SHOAL_MOVE_SEED" = 5 ] &&\n'
                    f'echo "mpiexec: at random: {moves} moves, 9 pauses, 9 refused" >&2\n')
    fake.chmod(0o755)
    result = jobs.run([sandbox.ROOT / "tests/run", "-b", tmp_path, "info", "-c", "move",
                       "--seed", 5], check=False)
    assert result.returncode == status
    assert f"{moves} moves, in {1 - status} of 1 runs" in result.stdout
