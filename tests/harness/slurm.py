"""A real Slurm on the test hosts: munged on each, slurmctld on node1, slurmd on the others.

It has no cgroups, which would be the machine's own. So it finds a step's processes by their
parents, and binds nothing. It keeps no accounts either, so a job can be made smaller only once.
"""

import os
from pathlib import Path

from . import sandbox
from .batch import POLL_SECONDS, Manager, Record
from .hosts import LOCAL_FOLDER, Host
from .jobs import Word

CONTROLLER_PORT = 6817
UNFINISHED_STATES = {"PENDING", "CONFIGURING", "RUNNING", "RESIZING", "SUSPENDED", "COMPLETING"}


class Slurm(Manager):
    cores_per_host = 4

    def __init__(self) -> None:
        super().__init__()
        configuration = self.folder / "etc"
        configuration.mkdir()
        (configuration / "slurm.conf").write_text(self._configuration())
        key = self.folder / "munge.key"
        key.touch(mode=0o600)
        key.write_bytes(os.urandom(128))
        Path("/run/munge").mkdir()
        for host in self.cluster.hosts:
            host.run("mount", "--bind", configuration, "/etc/slurm")
            self._start_munge(host, key)
        self.serve(self.login, "slurmctld", "/usr/sbin/slurmctld", "-D", "-c")
        self.await_port(self.login, CONTROLLER_PORT)
        for host in self.nodes:
            self.serve(host, "slurmd", "/usr/sbin/slurmd", "-D")
        with self.showing_logs():
            sandbox.wait_until(self._all_idle, 60, POLL_SECONDS)

    def _configuration(self) -> str:
        return f"""
            ClusterName=rig
            SlurmctldHost={self.login.name}
            SlurmctldPort={CONTROLLER_PORT}
            SlurmUser=root
            AuthType=auth/munge
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            JobAcctGatherType=jobacct_gather/none
            SelectType=select/cons_tres
            SelectTypeParameters=CR_Core
            SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
            SlurmdParameters=config_overrides
            ReturnToService=2
            KillWait=5
            MessageTimeout=30
            MailProg=/bin/true
            StateSaveLocation={LOCAL_FOLDER}/slurmctld
            SlurmdSpoolDir={LOCAL_FOLDER}/slurmd
            SlurmctldPidFile={LOCAL_FOLDER}/slurmctld.pid
            SlurmdPidFile={LOCAL_FOLDER}/slurmd.pid
            SlurmctldLogFile=/dev/null
            SlurmdLogFile={self.logs}/slurmstepd.%n
            NodeName={",".join(host.name for host in self.nodes)} CPUs={self.cores_per_host}
            PartitionName=main Nodes=ALL Default=YES State=UP
        """

    # One for each host, because a munged takes a credential that it sees twice for a replay.
    def _start_munge(self, host: Host, key: Path) -> None:
        host.run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run/munge")
        self.serve(host, "munged", "/usr/sbin/munged", "--foreground", f"--key-file={key}",
                   "--seed-file=/run/munge/seed")
        with self.showing_logs():
            sandbox.wait_until(host.path(Path("/run/munge/munge.socket.2")).exists)

    def _ask(self, *command: Word) -> list[str]:
        return str(self.login.run("env", "-i", "PATH=/usr/bin:/bin", *command).stdout).split()

    def _all_idle(self) -> bool:
        return self._ask("sinfo", "-h", "-N", "-o", "%t") == ["idle"] * len(self.nodes)

    def _field(self, job_id: int, *names: str) -> list[str]:
        columns = ",".join(f"{name}:200" for name in names)
        return self._ask("squeue", "-h", "-t", "all", "-j", job_id, "-O", columns)

    def submission(self, script: Path, stdout: Path, stderr: Path, *flags: Word) -> list[Word]:
        return ["sbatch", "--parsable", "-o", stdout, "-e", stderr, *flags, script]

    def record(self, job_id: int) -> Record:
        # A heterogeneous job has a line for each part, and its script is in the first.
        state, wait_status = self._field(job_id, "State", "exit_code")[:2]
        return Record.of(state, None if state in UNFINISHED_STATES else int(wait_status))

    def hosts_of(self, job_id: int) -> list[str]:
        return self._ask("scontrol", "show", "hostnames", ",".join(self._field(job_id, "NodeList")))

    def unfinished(self) -> list[int]:
        return [int(word) for word in self._ask("squeue", "-h", "-o", "%A")]

    def cancel(self, *job_ids: int) -> None:
        self._ask("scancel", "--quiet", *job_ids)
