"""What becomes of a program's files when its ranks move, and when it restarts from a checkpoint."""

import fcntl
import re
import shutil

import pytest

from harness.hosts import LOCAL_FOLDER
from harness.sites import give_to_user

RANKS = 3
HOSTS = ["-hosts", "a:2,b:2"]
LOGS = ["appended", "reopened", "opened-again"]
OUTPUTS = [*LOGS, "striped", *(f"own.{rank}" for rank in range(RANKS))]


def start_writer(site, *arguments, hosts=HOSTS):
    """programs/writer.c, once it has written something."""
    temporary = site.folder / "tmp"
    temporary.mkdir()
    job = site.start(*hosts, "-n", RANKS, site.program("writer"), *arguments,
                     env={"TMPDIR": str(give_to_user(temporary))})
    job.advance()
    return job


def checkpoint_and_finish(site):
    job = start_writer(site)
    job.shoal("checkpoint", "saved")
    for _ in range(2):  # enough rounds for every rank to flush
        job.advance()
    job.stop()


def outputs(site):
    return {name: (site.folder / name).read_text() for name in OUTPUTS}


def finish_and_check(job):
    """The files must be those of an undisturbed run of as many rounds."""
    job.advance()
    result = job.stop()
    rounds = int(re.search(r"right after (\d+)", result.stdout)[1])
    lines = [f"{number:9} {rank:3}\n" for number in range(rounds) for rank in range(RANKS)]
    found = outputs(job.site)
    for log in LOGS:
        assert sorted(found[log].splitlines(keepends=True)) == lines
    assert found["striped"] == "".join(lines)
    for rank in range(RANKS):
        assert found[f"own.{rank}"] == "".join(lines[rank::RANKS])
    return result


def test_files_and_locks_follow_a_rank_that_moves(local_site):
    job = start_writer(local_site)
    for host in ("b", "a"):
        job.move(0, 1, to=host)
        job.advance()
        with (local_site.folder / "own.0").open() as own, pytest.raises(BlockingIOError):
            fcntl.flock(own, fcntl.LOCK_SH | fcntl.LOCK_NB)
    finish_and_check(job)
    assert not list(local_site.folder.glob("*.tail-*"))


def test_a_host_that_lacks_an_open_file_refuses_the_rank(site, hosts):
    path = LOCAL_FOLDER / "writers-input"
    site.run("touch", path)
    job = start_writer(site, path, hosts=["-hosts", "node1:3,node2:1"])
    refusal = job.shoal("move", 1, "--to", "node2", ok=False)
    assert refusal["error"] == "refused"
    assert str(path) in "\n".join(refusal["causes"])
    hosts.hosts[1].run("touch", path)
    job.move(1, to="node2")
    finish_and_check(job)


def test_output_after_the_checkpoint_is_neither_doubled_nor_lost(local_site):
    checkpoint_and_finish(local_site)
    for _ in range(2):
        before, older_tails = outputs(local_site), set(local_site.folder.glob("*.tail-*"))
        result = finish_and_check(local_site.restart("saved", *HOSTS))
        for name, old in before.items():
            (tail,) = set(local_site.folder.glob(f"{name}.tail-*")) - older_tails
            (kept,) = re.findall(rf"/{name}' is cut back to its (\d+) bytes.*'{tail}'",
                                 result.stderr)
            assert old[int(kept):] == tail.read_text()


def test_a_restart_needs_none_of_the_first_runs_temporary_files(local_site):
    job = start_writer(local_site)
    job.shoal("checkpoint", "saved", "--stop")
    job.wait(75)
    shutil.rmtree(local_site.folder / "tmp")
    result = finish_and_check(local_site.restart("saved", "-hosts", "c:3"))
    assert "cut back" not in result.stderr


@pytest.mark.parametrize("spoil, cause", [
    (lambda path: path.write_text(""), "has only 0 now"),
    (lambda path: path.unlink(), "No such file"),
], ids=["shorter", "missing"])
def test_a_restart_names_lost_output_and_cuts_nothing(local_site, spoil, cause):
    checkpoint_and_finish(local_site)
    before = outputs(local_site)
    spoiled = local_site.folder / "own.2"
    spoil(spoiled)
    result = local_site.restart("saved", *HOSTS).wait(None)
    assert result.returncode != 0
    assert re.search(f"{spoiled}.*{cause}", result.stderr), result.stderr
    spoiled.write_text(before["own.2"])
    give_to_user(spoiled)
    assert outputs(local_site) == before
    finish_and_check(local_site.restart("saved", *HOSTS))


def test_a_restart_leaves_the_files_of_a_run_that_still_locks_them(local_site):
    job = start_writer(local_site)
    job.shoal("checkpoint", "saved")
    job.advance()
    result = local_site.restart("saved", *HOSTS).wait(None)
    assert result.returncode != 0
    assert re.search(r"cannot lock '.*/own\.\d' again.*another process holds", result.stderr)
    finish_and_check(job)


def test_the_checkpoints_folder_is_made_or_the_job_goes_on(local_site):
    job = start_writer(local_site)
    closed = local_site.folder / "closed"
    closed.mkdir(0o555)
    refusal = job.shoal("checkpoint", closed / "saved", "--stop", ok=False)
    assert re.search(f"{closed}.*Permission denied", "\n".join(refusal["causes"]))
    job.advance()
    job.shoal("checkpoint", "new/deep/saved", "--stop")
    job.wait(75)
    finish_and_check(local_site.restart("new/deep/saved", *HOSTS))
