"""Programs that srun starts itself."""

import os
import signal

import pytest

from harness import jobs, sandbox, sites
from harness.batch import users_processes

PMIX = ["srun", "--mpi=pmix"]
TWO_BY_TWO = ["-N2", "--ntasks-per-node=2"]


def lines_of(result):
    return sorted(result.stdout.splitlines())


def run_to_the_end(slurm, *command):
    """The rig has no cgroups that would clear up, so whatever goes has gone by itself."""
    result = slurm.run(*command, check=False)
    sandbox.wait_until(lambda: not users_processes())
    return result


def start_step(slurm, *words):
    return sites.Job(slurm, [*slurm.wrapper, *PMIX, *words])


def test_tasks_trade_messages_across_nodes(slurm):
    result = run_to_the_end(slurm, *PMIX, "-N3", "-n5", slurm.program("all_pairs"))
    assert (result.returncode, result.stdout, result.stderr) == (0, "5 ranks traded\n", "")


def test_several_programs_in_cyclic_order_share_memory_within_a_node(slurm):
    task = slurm.program("task")
    (slurm.folder / "programs").write_text(f"0 {task} first\n1-2 {task} second\n")
    result = slurm.run(*PMIX, "-N2", "-n3", "-m", "cyclic", "--multi-prog", "programs")
    assert lines_of(result) == ["first: 0 of 3 on node2 with 2, application 0",
                                "second: 1 of 3 on node3 with 1, application 0",
                                "second: 2 of 3 on node2 with 2, application 0"]


def test_a_heterogeneous_step_is_one_job(slurm):
    task = slurm.program("task")
    result = slurm.run(*PMIX, "-n1", task, "a", ":", "-n2", task, "b")
    assert [line.split(",")[0] for line in lines_of(result)] == [
        "a: 0 of 3 on node2 with 1", "b: 1 of 3 on node3 with 2", "b: 2 of 3 on node3 with 2"]


def test_a_nodes_first_task_outlasts_its_daemon(slurm):
    count = "pgrep -c -r R,S,D --ns $$ --nslist net shoal-daemon"
    script = f"{slurm.program('family')} orphan >/dev/null; {count} || :"
    assert lines_of(slurm.run(*PMIX, "-N2", "sh", "-c", script)) == ["0", "0"]


def test_a_task_can_run_only_one_program(slurm):
    task = slurm.program("task")
    result = run_to_the_end(slurm, *PMIX, "-N2", "sh", "-c", f"{task} a && {task} b")
    assert result.returncode != 0 and "b:" not in result.stdout
    assert "as when a task has already run an MPI program" in result.stderr


def test_nothing_of_pmix_stays_in_a_rank(slurm):
    task = slurm.program("task")
    direct = slurm.run(*PMIX, "-N2", task, "holdings").stdout
    usual = slurm.run("mpiexec", "-launcher", "local", "-hosts", "a,b", task, "holdings").stdout
    threads, descriptors, rest = usual.split(", ", 2)
    assert rest == "no child, SIGPIPE as it was\n"
    # One more leads to the coordinator, for rank 0 to wait for it.
    assert direct == f"{threads}, {int(descriptors.split()[0]) + 1} descriptors, {rest}"


def test_shoal_sees_and_pauses_the_job_but_cannot_move_it(slurm):
    job = start_step(slurm, *TWO_BY_TWO, slurm.program("steady"))
    job.advance()
    shoal = slurm.on("node2").shoal
    assert "steady" in shoal("ps").stdout
    assert "node3" in shoal("status", "steady").stdout
    shoal("pause", "steady")
    assert "paused" in shoal("status", "steady").stdout
    shoal("resume", "steady")
    for words in (["move", "steady", 3, "--to", "node2"], ["checkpoint", "steady", "saved"],
                  ["drain", "steady", "node3"]):
        refusal = shoal(*words, check=False)
        assert refusal.returncode == 1
        assert "was not started by mpiexec, but by srun" in refusal.stderr
    job.advance()
    job.stop()


def test_spawned_ranks_run_on_the_steps_nodes_and_can_move(slurm):
    result = slurm.run(*PMIX, "-N2", slurm.program("family"), "once", 2)
    assert [line for line in lines_of(result) if line.startswith("child")] == [
        "child 0 on node2", "child 1 on node3"]
    job = start_step(slurm, "-N2", slurm.program("family"), "steady")
    job.advance()
    for host in ("node3", "node2"):
        slurm.on("node2").shoal("move", "family", 2, "--to", host)
    job.advance()
    job.stop()


def test_the_step_waits_for_spawned_ranks(slurm):
    result = slurm.run(*PMIX, "-N2", slurm.program("family"), "orphan")
    assert "the orphan's last words" in result.stdout


def test_a_daemon_has_the_cpus_of_all_its_tasks(slurm):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    bind = f"exec taskset -c $((SLURM_LOCALID ? {cpus[-1]} : {cpus[0]})) {slurm.program('steady')}"
    job = start_step(slurm, *TWO_BY_TWO, "sh", "-c", bind)
    job.advance()
    masks = {"shoal-daemon": [], "steady": []}
    for pid in users_processes():
        masks.get(sandbox.name_of(pid), []).append(sorted(os.sched_getaffinity(pid)))
    assert masks["shoal-daemon"] == [cpus, cpus]
    assert sorted(masks["steady"]) == [cpus[:1], cpus[:1], cpus[-1:], cpus[-1:]]
    job.stop()


def test_two_steps_connect(slurm):
    liaison = slurm.program("liaison")
    server = start_step(slurm, "-w", "node2,node3", liaison, "steady", "accept")
    server.wait_until((slurm.folder / "port").exists)
    client = start_step(slurm, "-w", "node3,node4", liaison, "steady", "connect")
    server.advance()
    server.stop()
    assert "right after" in client.wait().stdout


@pytest.mark.parametrize("words, status, message", [
    ("ending abort 7", 7, "rank 3 on node3 aborted the job with code 7"),
    ("task abort_at_once", 4, "rank 0 on node2 aborted the job with code 4"),
    ("task bad_call", 2, "MPI_Send on rank 0"),
    ("ending killed", 128 + signal.SIGKILL, "rank 3 on node3 ended without calling MPI_Finalize"),
    ("ending exit 5", 5, "rank 3 on node3 ended without calling MPI_Finalize"),
    ("ending exit 0", 1, "rank 3 on node3 ended without calling MPI_Finalize"),
    ("ending late 6", 6, "task 3: Exited with exit code 6"),
    ("family child_aborts", 9, "aborted the job with code 9"),
])
def test_endings(slurm, words, status, message):
    name, *arguments = words.split()
    result = run_to_the_end(slurm, *PMIX, *TWO_BY_TWO, slurm.program(name), *arguments)
    assert result.returncode == status, result.stderr
    assert result.stderr.count(message) == 1, result.stderr
    assert result.stdout.count("finished") == (3 if "late" in words else 0)


def test_ranks_that_handle_sigterm_get_it_and_then_sigkill(slurm):
    result = slurm.run(*PMIX, *TWO_BY_TWO, slurm.program("task"), "outstay", check=False)
    assert (result.returncode, result.stdout) == (128 + signal.SIGKILL, "warned\n" * 3)


def test_a_warning_to_the_whole_step_is_left_to_the_program(slurm):
    job = start_step(slurm, *TWO_BY_TWO, "env", "--ignore-signal=TERM", slurm.program("steady"))
    job.advance()
    # With cgroups, `scancel --signal` would reach them all.
    names = ("steady", "mpiexec", "shoal-keeper", "shoal-daemon")
    sandbox.send_signal({pid for pid in users_processes() if sandbox.name_of(pid) in names},
                        signal.SIGTERM)
    job.advance()
    assert job.stop().stderr == ""


@pytest.mark.parametrize("victim", ["step", "mpiexec", "shoal-daemon"])
def test_nothing_is_left_after_a_kill(slurm, victim):
    job = start_step(slurm, *TWO_BY_TWO, slurm.program("steady"))
    job.advance()
    if victim == "step":
        slurm.run("scancel", "--signal=KILL", *slurm.manager.unfinished())
    else:
        os.kill(max(pid for pid in users_processes() if sandbox.name_of(pid) == victim),
                signal.SIGKILL)
    assert job.wait(None).returncode != 0
    sandbox.wait_until(lambda: not users_processes())


def test_a_node_whose_daemon_cannot_start_ends_the_step(slurm):
    broken = sites.install(slurm.build)
    (broken / "libexec/shoal-daemon").unlink()
    script = f"[ $SLURM_NODEID = 0 ] || LD_LIBRARY_PATH={broken}/lib; {slurm.program('task')} a"
    result = run_to_the_end(slurm, *PMIX, *TWO_BY_TWO, "sh", "-c", script)
    assert result.returncode != 0
    assert f"task 2 cannot start the job through PMIx: cannot run {broken}" in result.stderr


@pytest.mark.parametrize("kind", ["none", "pmi2"])
def test_the_wrong_way_is_refused(slurm, kind):
    result = slurm.run("srun", f"--mpi={kind}", "-N2", slurm.program("task"), "a", check=False)
    assert result.returncode != 0 and result.stdout == ""
    assert "srun has started 2 tasks without PMIx" in result.stderr
    assert "use 'srun --mpi=pmix', or Shoal's mpiexec" in result.stderr


def test_tasks_that_are_meant_to_be_alone(slurm):
    job = slurm.submit(f"""for kind in none pmi2 pmix; do
                             SHOAL_RUN_ALONE=1 srun --mpi=$kind {slurm.program("ending")} well
                             srun --mpi=$kind -n1 {slurm.program("ending")} well
                           done
                           {slurm.program("ending")} well""", "-n2")
    assert lines_of(job.wait()) == ["a job of 1"] * 10


def test_a_batch_script_is_no_task_of_the_step_that_submitted_it(slurm):
    submit = f"sbatch -Q -n1 -o alone --wrap '{slurm.program('ending')} well'"
    slurm.run("srun", "--mpi=none", "-n2", "sh", "-c", f"[ $SLURM_PROCID = 1 ] || {submit}")
    output = slurm.folder / "alone"
    assert sandbox.wait_until(lambda: output.exists() and output.read_text()) == "a job of 1\n"


def test_what_a_rank_runs_is_a_job_of_its_own(slurm):
    ending = slurm.program("ending")
    # Each command is run before MPI_Finalize, and again after it.
    job = slurm.submit(f"""
        srun --mpi=pmix -n2 {ending} system '{ending} well'
        srun --mpi=pmix -n2 {ending} system 'mpiexec -n 3 {ending} well'
        srun --mpi=none -n2 mpiexec -n 2 {ending} well
        mpiexec -n 1 {ending} system 'srun --mpi=pmix -n4 {ending} well'
        mpiexec -n 1 {ending} system '! srun --mpi=none -n4 {ending} well'""", "-n4")
    assert job.wait().stdout.replace("a job of ", "").split() == list("11332244")


def test_a_binary_for_mpich_gets_onto_shoal(slurm, tmp_path):
    source = sandbox.ROOT / "tests/system/programs/which_mpi.c"
    jobs.run(["mpicc.mpich", source, "-o", tmp_path / "pinned",
              "-Wl,--disable-new-dtags,-rpath,/usr/lib/x86_64-linux-gnu"])
    jobs.run(["mpicc.mpich", source, "-o", tmp_path / "plain"])
    for name, variable in [
            ("plain", f"LD_LIBRARY_PATH={slurm.prefix}/lib/shoal/mpich"),
            ("pinned", f"LD_AUDIT={slurm.prefix}/lib/shoal/libshoal-loader.so")]:
        result = slurm.run(*PMIX, *TWO_BY_TWO, "env", variable, slurm.copy(tmp_path / name))
        assert (result.stdout, result.stderr) == ("Shoal 4\n", "")
