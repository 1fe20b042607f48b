"""What the rigs of resource managers share: four test hosts, a user, and batch jobs.

node1 is the login host, which runs the manager's server and no job. node2 to node4 compute. No
host has an sshd for the user, so a job reaches its other hosts only by the manager's own means.
Each host has its own /tmp. The user's home, and a folder in it for each test, are shared.
"""

import abc
import contextlib
import functools
import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from . import jobs, sandbox, sites
from .hosts import Cluster, Host
from .jobs import Result, Word

# Asking a manager costs it and us a process each time.
POLL_SECONDS = 0.1


class Record(NamedTuple):
    """What the manager knows of a job."""

    state: str  # in its own words, such as RUNNING or Running
    status: int | None  # the script's exit status, or 128 + signal; None before the end

    @staticmethod
    def of(state: str, wait_status: int | None) -> "Record":
        if wait_status is None:
            return Record(state, None)
        killer = wait_status & 0x7f
        return Record(state, 128 + killer if killer else wait_status >> 8 & 0xff)


class Manager(abc.ABC):
    """A resource manager's servers. They last for all tests, and end with the sandbox."""

    cores_per_host: int

    def __init__(self) -> None:
        if os.geteuid() != 0:
            raise PermissionError("this rig needs root: its servers start jobs as another user")
        self.folder = Path("/run/rig")
        self.logs = self.folder / "logs"
        self.logs.mkdir(parents=True)
        self.logs.chmod(0o1777)
        self.home = sites.new_folder()
        self.cluster = Cluster(4)
        self.cluster.add_account(sites.USER, self.home, "/bin/bash")
        self.login, *self.nodes = self.cluster.hosts
        self._servers: list[subprocess.Popen[Any]] = []
        for host in self.cluster.hosts:
            host.run("mount", "-t", "tmpfs", "tmpfs", "/tmp")

    @abc.abstractmethod
    def submission(self, script: Path, stdout: Path, stderr: Path, *flags: Word) -> list[Word]:
        """The command that submits a script, and prints the job's id as its last number."""

    @abc.abstractmethod
    def record(self, job_id: int) -> Record: ...

    @abc.abstractmethod
    def hosts_of(self, job_id: int) -> list[str]:
        """Those of a job that runs. Its script is on the first."""

    @abc.abstractmethod
    def unfinished(self) -> list[int]:
        """The jobs that wait, run, or still hold hosts."""

    @abc.abstractmethod
    def cancel(self, *job_ids: int) -> None: ...

    def serve(self, host: Host, name: str, *command: Word) -> None:
        """Starts a server that stays in the foreground."""
        with (self.logs / f"{name}.{host.name}").open("w") as log:
            self._servers.append(host.start(*command, stdout=log, stderr=log))

    def await_port(self, host: Host, port: int) -> None:
        with self.showing_logs():
            sandbox.wait_until(lambda: f":{port} " in host.run("ss", "-Hltn").stdout, 60)

    def log_tails(self) -> str:
        return "".join(f"--- {log.name}\n{log.read_text(errors='replace')[-2000:]}"
                       for log in sorted(self.logs.iterdir()))

    @contextlib.contextmanager
    def showing_logs(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError as error:
            raise TimeoutError(f"{error}\n{self.log_tails()}") from None

    def clear(self) -> None:
        """Cancels all jobs, kills what the user has left, and waits until the hosts are free."""
        if job_ids := self.unfinished():
            self.cancel(*job_ids)

        def is_clear() -> bool:
            leftovers = users_processes()
            sandbox.send_signal(leftovers, signal.SIGKILL)
            return not leftovers and not self.unfinished()

        with self.showing_logs():
            sandbox.wait_until(is_clear, sites.PATIENCE_SECONDS, POLL_SECONDS)


def users_processes() -> set[int]:
    found = set()
    for pid in sandbox.processes():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if f"\nUid:\t{sites.USER.pw_uid}\t" in Path(f"/proc/{pid}/status").read_text():
                found.add(pid)
    return found


class BatchSite(sites.Site):
    """The user on the login host, with Shoal's commands in PATH, and its library in
    LD_LIBRARY_PATH. The same goes for their batch scripts, which start in the working folder."""

    def __init__(self, build: Path, prefix: Path, manager: Manager):
        self.manager = manager
        self._variables = {
            "PATH": f"{prefix}/bin:/usr/bin:/bin", "LD_LIBRARY_PATH": f"{prefix}/lib",
            **jobs.SANITIZER_OPTIONS,
            **{name: value for name, value in os.environ.items() if name.startswith("SHOAL_")}}
        super().__init__(build, prefix, self._enter(manager.login))

    def _enter(self, host: Host) -> list[Word]:
        # Nothing of an allocation that the tests themselves may run in.
        name = sites.USER.pw_name
        return [*host.enter, "env", "-i", f"USER={name}", f"LOGNAME={name}",
                *(f"{name}={value}" for name, value in self._variables.items())]

    def on(self, host_name: str) -> sites.Site:
        """The same user and folder on another host, outside any job."""
        cluster = self.manager.cluster
        host = cluster[cluster.names.index(host_name)]
        return sites.Site(self.build, self.prefix, self._enter(host), folder=self.folder)

    def submit(self, script: str, *flags: Word) -> "BatchJob":
        """Submits these lines of `bash -e`, with flags of sbatch or oarsub. It does not wait."""
        exports = "".join(f"export {name}={value}\n" for name, value in self._variables.items())
        return BatchJob(self, f"#!/bin/bash -e\n{exports}{script}\n", *flags)

    def close(self) -> None:
        self.manager.clear()
        super().close()


class BatchJob(sites.BackgroundJob):
    """`shoal`, `move` and `ranks` go to the one Shoal job on its first host."""

    def __init__(self, user: BatchSite, script: str, *flags: Word):
        super().__init__(user.folder)
        self._user = user
        self._manager = user.manager
        path = self._stdout.with_name("script")
        path.write_text(script)
        path.chmod(0o755)
        answer = user.run(*self._manager.submission(path, self._stdout, self._stderr, *flags))
        self.id = int(answer.stdout.replace("=", " ").split()[-1])

    @property
    def state(self) -> str:
        return self._manager.record(self.id).state

    @property
    def hosts(self) -> list[str]:
        """Its hosts at present. Waits until it runs."""
        self.wait_until(lambda: self.state.lower() == "running")
        return self._manager.hosts_of(self.id)

    @functools.cached_property
    def site(self) -> sites.Site:
        return self._user.on(self.hosts[0])

    @property
    def pid(self) -> int:
        def listed() -> list[sites.Document]:
            return list(json.loads(self.site.shoal("ps", "--json").stdout)["jobs"])

        (job,) = self.wait_until(listed)
        return int(job["pid"])

    def poll(self) -> int | None:
        time.sleep(POLL_SECONDS)
        return self._manager.record(self.id).status

    def describe(self) -> str:
        return f"job {self.id} is {self.state}: {super().describe()}"

    def wait(self, status: int | None = 0) -> Result:
        self.wait_until(lambda: self.poll() is not None)
        actual = self._manager.record(self.id).status
        assert actual is not None and status in (None, actual), self.describe()
        return subprocess.CompletedProcess([str(self.id)], actual, self.stdout, self.stderr)

    def cancel(self) -> None:
        self._manager.cancel(self.id)
