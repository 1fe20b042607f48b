"""Resizing a program that can change its number of ranks: examples/wave.c."""

import re

from harness import sandbox


def start(site, *flags):
    job = site.start(*flags, site.example("wave"))
    job.wait_for("ranks from step 0")
    return job


def finish(job):
    """The answer is right, and has the bits of an undisturbed run on one rank."""
    job.shoal("notify", 1)
    result = job.wait()
    assert "The answer is right." in result.stdout and result.stderr == ""
    steps = re.search(r"^steps +(\d+)$", result.stdout, re.MULTILINE)[1]
    alone = job.site.mpiexec("-n", 1, job.site.example("wave"), steps)
    assert result.stdout.endswith(alone.stdout.split("\n", 1)[1])
    return [int(size) for size in re.findall(r"^(\d+) ranks from", result.stdout, re.MULTILINE)]


def test_the_solver_goes_2_7_3_5(site):
    job = start(site, "-hosts", "node1:2,node2:3,node3:3", "-n", 2)
    assert job.shoal("resize", 7)["joined"] == [2, 3, 4, 5, 6]
    assert job.ranks("host") == ["node1"] * 2 + ["node2"] * 3 + ["node3"] * 2
    assert job.shoal("resize", 3)["left"] == [3, 4, 5, 6]
    assert job.shoal("resize", 5)["joined"] == [7, 8]
    assert job.ranks("rank") == [0, 1, 2, 7, 8]
    assert job.shoal("resize", 5)["joined"] == []
    assert finish(job) == [2, 7, 3, 5]


def test_shrinking_takes_rank_0_and_gives_its_host_back(site, hosts):
    job = start(site, "-hosts", "node2:2,node3:2")
    assert job.shoal("shrink", "node2")["left"] == [0, 1]
    assert not [pid for pid in hosts[1].processes()
                if (sandbox.name_of(pid) or "").startswith(("shoal", "wave"))]
    assert job.shoal("resize", 3)["joined"] == [4]
    assert job.ranks("host") == ["node3"] * 3
    assert "would have 0" in job.shoal("shrink", "node3", ok=False)["causes"][0]
    assert finish(job) == [4, 2, 3]


def test_a_resized_job_moves_restarts_and_resizes_again(local_site):
    job = start(local_site, "-hosts", "a:2,b:2", "-n", 2)
    job.shoal("resize", 4)
    job.move(3, to="a")
    job.shoal("shrink", "a")
    job.shoal("checkpoint", "saved", "--stop")
    job.wait(75)
    job = local_site.restart("saved", "-hosts", "c:3")
    job.wait_until(lambda: local_site.shoal("status", job.pid, check=False).returncode == 0)
    assert job.shoal("resize", 3)["joined"] == [4, 5]
    assert job.ranks("rank") == [2, 4, 5]
    assert finish(job) == [3]


def test_a_resize_that_cannot_be_met_changes_nothing(local_site):
    job = start(local_site, "-n", 2)
    assert "takes 1 to 120 ranks" in job.shoal("resize", 121, ok=False)["causes"][0]
    job.shoal("pause")
    assert "paused" in job.shoal("resize", 3, ok=False)["causes"][0]
    job.shoal("resume")
    solver = local_site.example("wave")
    solver.rename(solver.with_name("away"))
    assert "No such file" in job.shoal("resize", 3, ok=False)["causes"][0]
    solver.with_name("away").rename(solver)
    assert job.shoal("resize", 3)["joined"] == [2]
    assert finish(job) == [2, 3]


def test_a_program_that_polls_too_late_goes_on_as_it_is(local_site, mpicc):
    source = """
        #include <shoal.h>
        #include <stdio.h>
        #include <unistd.h>
        int main(int argc, char** argv) {
          MPI_Comm work, both;
          int wanted = -1, size = 0;
          MPI_Init(&argc, &argv);
          Shoal_Resize_init(1, 9, &work);
          puts("ready");
          fflush(stdout);
          while (access("go", F_OK) != 0) usleep(1000);
          Shoal_Resize_poll(work, &wanted);
          const int wrong = Shoal_Resize_poll(MPI_COMM_WORLD, &size);
          Shoal_Resize(&work, &both);
          MPI_Comm_size(work, &size);
          printf("wanted %d, size %d, %d\\n", wanted, size, wrong == MPI_ERR_COMM);
          return MPI_Finalize();
        }"""
    job = local_site.start("-n", 2, local_site.copy(mpicc(source)))
    job.wait_for("ready", 2)
    failure = job.shoal("resize", 4, "--timeout", "1s", ok=False)
    assert failure["causes"] == ["the program has not called Shoal_Resize_poll within 1 s"]
    (local_site.folder / "go").touch()
    assert job.wait().stdout == "ready\n" * 2 + "wanted 0, size 2, 1\n" * 2
