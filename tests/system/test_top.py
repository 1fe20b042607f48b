"""shoal top, also in a real terminal."""

import collections
import json
import re
import shlex
import subprocess

import pytest

from harness import jobs, sandbox


class Terminal:
    """tmux, at 80 by 24."""

    def __init__(self, site, socket, *words):
        self.tmux = ["tmux", "-S", socket, "-f", "/dev/null"]
        command = shlex.join(map(str, [*site.wrapper, site.prefix / "bin/shoal", "top", *words]))
        self.run("new-session", "-d", "-x", 80, "-y", 24, f"{command}; echo status $?; exec cat")

    def run(self, *words):
        return jobs.run([*self.tmux, *words]).stdout

    def shows(self, pattern):
        def screen():
            self.screen = self.run("capture-pane", "-p")
            return re.search(pattern, self.screen, re.MULTILINE)

        try:
            sandbox.wait_until(screen, 60)
        except TimeoutError:
            pytest.fail(f"no {pattern} in\n{self.screen}")
        return self.screen.splitlines()


@pytest.fixture
def terminal(local_site, tmp_path):
    return lambda *words: Terminal(local_site, tmp_path / "tmux", *words)


def start_idle(site, *flags):
    job = site.start(*flags, site.program("command_target"), stdin=subprocess.PIPE)
    job.wait_for("ready")
    return job


def test_a_rank_that_waits_is_in_mpi_and_one_that_does_not_is_not(local_site):
    job = start_idle(local_site, "-hosts", "a:2,b")
    job.wait_until(lambda: job.ranks("posted_receives") == [0, 1, 1])
    top = job.shoal("top", "--interval", "100ms")
    assert [rank["in_mpi"] for rank in top["ranks"]] == pytest.approx([0, 1, 1])
    assert [host["in_mpi"] for host in top["hosts"]] == pytest.approx([0.5, 1])
    assert top["job"]["sent_messages_per_s"] == 0
    lines = local_site.shoal("top").stdout.splitlines()
    assert lines[1].startswith("In MPI: 67% (0% to 100%)")
    assert lines[-3].split() == ["0", "a", "running", "0%", "0", "0", "0", "0", "0", "6", "1/128"]
    job.wait()


def test_it_counts_the_traffic_between_two_pauses(local_site):
    job = local_site.start("-hosts", "a:2,b", local_site.program("steady"))

    def totals():
        job.shoal("pause")
        ranks = job.shoal("top", "--interval", "100ms")["ranks"]
        job.shoal("resume")
        return sum((collections.Counter(rank["readings"]) for rank in ranks), collections.Counter())

    job.advance()
    totals()
    job.advance()
    job.move(1, to="b")
    after = totals()
    assert after["sent_messages"] == after["received_messages"] > 0
    assert after["sent_bytes"] == after["received_bytes"] > 0
    assert 0 < after["in_mpi_ns"] < after["metered_ns"]
    job.stop()


def test_it_shows_an_operation_and_the_jobs_end(local_site, terminal):
    job = local_site.start("-hosts", "a:4,b", "-n", 4, local_site.program("steady"),
                           env={"SHOAL_STEP_DELAY": "300"})
    job.advance()
    top = terminal("--interval", "100ms")
    top.shows(r"^steady \(id \d+\): running, 4 ranks on 1 host\nIn MPI: \d+%")
    move = local_site.start_shoal("move", job.pid, 3, "--to", "b")
    top.shows(r"^Under way: move, at the step \w+")
    assert jobs.finish(move).returncode == 0
    top.shows(r"^ +3 +b +running +\d+%")
    job.stop()
    top.shows(r"^steady has ended\nstatus 0")


def test_a_large_job_scrolls_and_sorts(local_site, terminal, sanitized):
    hosts = 4 if sanitized else 20
    names = ",".join(f"a-host-with-a-long-name-{number}:10" for number in range(hosts))
    job = start_idle(local_site, "-hosts", names)
    last = hosts * 10 - 1
    top = terminal(job.pid)
    lines = top.shows(r"^ +1 .* 100% .* 0/128$")
    assert len(lines) == 24 and lines[-1].startswith(f"1-12 of {last + 1}, in order")
    top.run("send-keys", "End")
    top.shows(rf"^ +{last} a-host")
    top.run("send-keys", "s", "s", "s")
    top.shows(r"^RANK .*\n +0 a-host(.*\n)+.*longest queues")
    top.run("send-keys", "h")
    top.shows(rf"^1-\d+ of {hosts}, ")
    top.run("resize-window", "-x", 30, "-y", 4)
    top.shows(r"^command_target .*~$")
    top.run("send-keys", "q")
    top.shows("^status 0")
    job.wait()


def test_without_a_job_it_says_so(local_site):
    result = local_site.shoal("top", "--json", check=False)
    assert (result.returncode, json.loads(result.stdout)["error"]) == (1, "no-job")
