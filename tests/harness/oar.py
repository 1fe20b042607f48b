"""A real OAR on the test hosts: PostgreSQL and Almighty on node1, OAR's sshd on the others.

It has no cgroups, which would be the machine's own. So every job gets a job key, by which oarsh
finds it, and the end of a job kills only its script and that script's descendants.
"""

import re
from pathlib import Path

from . import jobs, sandbox
from .batch import POLL_SECONDS, Manager, Record
from .hosts import LOCAL_FOLDER
from .jobs import Word

DATABASE_PORT = 5432
SERVER_PORT = 6666
SSH_PORT = 6667
OAR_HOME = Path("/var/lib/oar")
ENDED_STATES = ("Terminated", "Error")


class Oar(Manager):
    cores_per_host = 2

    def __init__(self) -> None:
        super().__init__()
        self._postgres = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
        (self.home / ".bashrc").touch()  # or OAR complains in every job's errors
        self._configure()
        self._start_database()
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        for host in self.nodes:
            self.serve(host, "sshd", "/usr/sbin/sshd", "-D", "-e", "-f", "/etc/oar/sshd_config",
                       "-o", "PidFile=none", "-o", "LogLevel=ERROR")
        self.serve(self.login, "Almighty", "/usr/sbin/Almighty")
        self.await_port(self.login, SERVER_PORT)
        for host in self.nodes:
            self.await_port(host, SSH_PORT)
        self._add_resources()

    def _configure(self) -> None:
        """Lays copies over the machine's /etc/oar and over the home of the user oar."""
        configuration = self.folder / "etc"
        jobs.run(["cp", "-a", "/etc/oar", configuration])
        log = self.logs / "oar"
        log.touch()
        log.chmod(0o666)
        settings = {
            "DB_TYPE": "Pg",
            "DB_HOSTNAME": self.login.name,
            "DB_PORT": DATABASE_PORT,
            "DB_BASE_NAME": "oar",
            "DB_BASE_LOGIN": "oar",
            "DB_BASE_PASSWD": "unchecked",
            "DB_BASE_LOGIN_RO": "oar",
            "DB_BASE_PASSWD_RO": "unchecked",
            "SERVER_HOSTNAME": self.login.name,
            "SERVER_PORT": SERVER_PORT,
            "LOG_FILE": log,
            "OARSUB_FORCE_JOB_KEY": "yes",
            # The default key exchange takes a quarter of a second, and a job needs several.
            "OPENSSH_CMD": f"/usr/bin/ssh -p {SSH_PORT} -e none -oKexAlgorithms=curve25519-sha256",
            "FINAUD_FREQUENCY": 0,
            "SCHEDULER_MIN_TIME_BETWEEN_2_CALLS": 0,
            "SCHEDULER_JOB_SECURITY_TIME": 1,
            "SCHEDULER_GANTT_HOLE_MINIMUM_TIME": 1,
        }
        path = configuration / "oar.conf"
        replaced = "|".join([*settings, "CPUSET_PATH"])
        path.write_text(re.sub(rf"(?m)^({replaced})=.*$", "", path.read_text())
                        + "".join(f'{name}="{value}"\n' for name, value in settings.items()))
        for host in self.cluster.hosts:
            host.run("mount", "--bind", configuration, "/etc/oar")
            host.run("cp", "-a", OAR_HOME, LOCAL_FOLDER / "oar")
            host.run("mount", "--bind", LOCAL_FOLDER / "oar", OAR_HOME)

    def _start_database(self) -> None:
        data = LOCAL_FOLDER / "postgres"
        as_postgres: list[Word] = ["setpriv", "--reuid=postgres", "--regid=postgres",
                                   "--clear-groups", "env", "-i", "-C", "/"]
        self.login.run(*as_postgres, self._postgres / "initdb", "--no-sync", "--auth=trust",
                       "--username=oar", data)
        with self.login.path(data / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet trust\n")
        self.serve(self.login, "postgres", *as_postgres, self._postgres / "postgres", "-D", data,
                   "-p", DATABASE_PORT, "-h", self.login.address, "-k", "", "-F",
                   "-c", "jit=off", "-c", "autovacuum=off")
        with self.showing_logs():
            sandbox.wait_until(lambda: self.login.run(
                self._postgres / "pg_isready", "-h", self.login.name, "-p", DATABASE_PORT,
                "-U", "oar", "-d", "postgres", check=False).returncode == 0, 60, POLL_SECONDS)
        self._query("CREATE DATABASE oar", database="postgres")
        for name in ("pg_structure", "default_data", "pg_default_admission_rules"):
            self._query(Path(f"/usr/lib/oar/database/{name}.sql").read_text())

    def _add_resources(self) -> None:
        self.login.run("/usr/sbin/oarproperty", "-a", "core")
        for number, host in enumerate(self.nodes):
            for core in range(self.cores_per_host):
                self.login.run("/usr/sbin/oarnodesetting", "-a", "-h", host.name, "--no-wait",
                               "-p", f"cpuset={core}",
                               "-p", f"core={number * self.cores_per_host + core}")
        with self.showing_logs():
            sandbox.wait_until(
                lambda: self._query("SELECT DISTINCT state FROM resources") == ["Alive"],
                60, POLL_SECONDS)

    # oarstat takes ten times as long.
    def _query(self, statements: str, database: str = "oar") -> list[str]:
        result = self.login.run(
            "env", "-i", self._postgres / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1",
            "-h", self.login.name, "-p", DATABASE_PORT, "-U", "oar", database, input=statements)
        return str(result.stdout).splitlines()

    def submission(self, script: Path, stdout: Path, stderr: Path, *flags: Word) -> list[Word]:
        return ["oarsub", "-O", stdout, "-E", stderr, *flags, script]

    def record(self, job_id: int) -> Record:
        (row,) = self._query(f"SELECT state, exit_code FROM jobs WHERE job_id = {job_id}")
        state, wait_status = row.split("|")
        # A job that OAR has killed, or never started, has no exit code.
        return Record.of(state, int(wait_status or 9) if state in ENDED_STATES else None)

    def hosts_of(self, job_id: int) -> list[str]:
        names = self._query(f"""
            SELECT network_address FROM jobs
            JOIN assigned_resources ON moldable_job_id = assigned_moldable_job
            JOIN resources USING (resource_id) WHERE job_id = {job_id} ORDER BY resource_id""")
        return list(dict.fromkeys(names))

    def unfinished(self) -> list[int]:
        return [int(row) for row in
                self._query(f"SELECT job_id FROM jobs WHERE state NOT IN {ENDED_STATES}")]

    def cancel(self, *job_ids: int) -> None:
        # It fails for a job that has ended meanwhile.
        self.login.run("oardel", *job_ids, check=False)
