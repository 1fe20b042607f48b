"""A target that dies or falls silent at each step of a move."""

import contextlib
import json
import os
import signal

import pytest

from harness import jobs, sandbox

# mpiexec is on node1, the ranks start on node2, and node3 is the target.
HOSTS = ["-hosts", "node2:2,node3:1", "-n", 2]
BEFORE_READY = ["launch", "widen", "expect", "check", "copy", "freeze"]


class Trial:
    def __init__(self, site, hosts, mebibytes=1, **settings):
        self.hosts = hosts
        self.source, self.target = hosts[1], hosts[2]
        self.strangers = sandbox.processes()
        self.job = site.start(*HOSTS, site.program("steady"), mebibytes,
                              env={"SHOAL_OPERATION_TIMEOUT": "2", **settings})
        self.job.advance()
        self.pids = self.job.ranks("pid")

    def on_target(self, *names):
        return {pid for pid in self.target.processes() - self.strangers
                if sandbox.name_of(pid) in names}

    def kill(self):
        sandbox.send_signal(self.job.wait_until(lambda: self.on_target("shoal-daemon")),
                            signal.SIGKILL)

    def cut(self):
        # The job's clock runs on, but it takes no step while the link is being cut.
        os.kill(self.job.pid, signal.SIGSTOP)
        self.hosts.cut(self.target)
        os.kill(self.job.pid, signal.SIGCONT)

    @contextlib.contextmanager
    def move_at(self, step):
        """Runs the block when a move has announced the step, and then waits for its outcome."""
        command = self.job.site.start_shoal("move", self.job.pid, 1, "--to", self.target.name,
                                            "--json", "--progress")
        steps = (json.loads(line)["step"] for line in command.stderr)
        assert step in steps, command.stdout.read() + self.job.describe()
        yield
        self.later_steps = list(steps)
        self.outcome = json.loads(jobs.finish(command).stdout)

    def check_undone(self):
        assert self.outcome.get("error") == "failed", self.outcome
        assert "resume" not in self.later_steps
        self.job.advance()
        assert self.job.ranks("pid") == self.pids
        assert self.job.ranks("host") == [self.source.name] * 2
        self.hosts.mend(self.target)
        self.job.wait_until(lambda: not self.on_target("steady", "shoal-restorer"))

    def check_that_the_target_can_be_tried_again(self):
        self.job.move(1, to=self.target.name)
        self.job.wait_for(f"rank 1 on {self.target.name}")
        self.job.stop()
        self.check_no_process_left()

    def check_host_lost(self):
        assert not self.outcome["ok"]
        assert self.target.name in self.job.wait(1).stderr
        assert not any(map(sandbox.process_state, self.pids))
        self.check_no_process_left()

    def check_no_process_left(self):
        def left():
            return [name for name in map(sandbox.name_of, sandbox.processes() - self.strangers)
                    if name not in ("sshd", None)]

        self.hosts.mend(self.target)
        with contextlib.suppress(TimeoutError):
            sandbox.wait_until(lambda: not left(), 60)
        assert not left()


@pytest.fixture(params=[Trial.kill, Trial.cut])
def fault(request):
    return request.param


def test_before_the_target_is_ready_the_job_stays_where_it_was(site, hosts, fault):
    trial = Trial(site, hosts, SHOAL_STEP_DELAY="150")
    for step in BEFORE_READY:
        with trial.move_at(step):
            fault(trial)
        trial.check_undone()
    trial.check_that_the_target_can_be_tried_again()


@pytest.mark.parametrize("live_copy", ["1", "0"])
def test_so_it_does_when_half_of_the_image_has_gone(site, hosts, fault, live_copy):
    trial = Trial(site, hosts, mebibytes=32, SHOAL_LIVE_COPY=live_copy)
    sent = trial.source.bytes_sent("eth0")
    with trial.source.throttled(megabytes_per_second=4), trial.move_at("copy"):
        trial.job.wait_until(lambda: trial.source.bytes_sent("eth0") > sent + (1 << 20))
        fault(trial)
    trial.check_undone()
    trial.check_that_the_target_can_be_tried_again()


@pytest.mark.parametrize("step", ["commit", "resume"])
def test_later_it_is_a_lost_host_and_the_job_ends_cleanly(site, hosts, fault, step):
    trial = Trial(site, hosts, SHOAL_STEP_DELAY="250")
    with trial.move_at(step):
        fault(trial)
    # A death is noticed at once, and so within the delay, before the old process is told to end.
    if (step, fault) == ("commit", Trial.kill) and "undo" in trial.later_steps:
        trial.check_undone()
        trial.job.stop()
    else:
        trial.check_host_lost()
