"""Test hosts: node1, node2, ... at 10.0.0.1, 10.0.0.2, ..., inside the sandbox.

A host is a network, host-name, mount and time namespace with its own /dev/shm and /run/local.
Hosts share their other files and their process ids with the test. A namespace has no name, only a
process that holds it, so that any number of clusters can run at once and none outlives its test.
"""

import contextlib
import os
import pwd
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import jobs, sandbox
from .jobs import Mpiexec, Result, Word

SECONDS_PER_DAY = 86400
LOCAL_FOLDER = Path("/run/local")


class Namespace:
    def __init__(self, unshare_flags: list[str], setup: str):
        assert sandbox.inside(), "test hosts belong in a sandbox"
        # The holder reads its input, and so ends when we close that or die.
        self._holder = subprocess.Popen(
            ["unshare", "--fork", "--net", "--uts", "--mount", "--time", *unshare_flags,
             "sh", "-ec", f"{setup}\necho $$\nexec cat"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
        )
        assert self._holder.stdout
        self.pid = int(self._holder.stdout.readline())
        # The words that run a command inside, in the caller's working directory.
        self.enter = ["nsenter", f"--target={self.pid}", "--net", "--uts", "--mount", "--time",
                      "--wd=."]

    def run(self, *command: Word, **options: Any) -> Result:
        return jobs.run([*self.enter, *command], **options)

    def start(self, *command: Word, **options: Any) -> subprocess.Popen[Any]:
        return jobs.start([*self.enter, *command], **options)

    def ip(self, *commands: str) -> None:
        self.run("ip", "-batch", "-", input="\n".join(commands) + "\n")

    def close(self) -> None:
        self._holder.communicate()


class Host(Namespace):
    def __init__(self, number: int):
        self.name = f"node{number}"
        self.address = f"10.0.0.{number}"
        super().__init__(
            [f"--monotonic={number * SECONDS_PER_DAY}"],
            f"""hostname {self.name}
                ip link set lo up
                mount -t tmpfs tmpfs /dev/shm
                mount -t tmpfs -o mode=700 tmpfs /run/user
                mkdir -p {LOCAL_FOLDER}
                mount -t tmpfs tmpfs {LOCAL_FOLDER}""",
        )

    def path(self, path: Path) -> Path:
        """How the test reaches what this host has at that path."""
        return Path(f"/proc/{self.pid}/root{path}")

    def processes(self) -> set[int]:
        """The live processes on this host."""
        ours = os.readlink(f"/proc/{self.pid}/ns/net")
        found = set()
        for pid in sandbox.processes():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
                if os.readlink(f"/proc/{pid}/ns/net") == ours:
                    found.add(pid)
        return found

    def shm_files(self) -> list[str]:
        return os.listdir(self.path(Path("/dev/shm")))

    def packets_sent(self, interface: str) -> int:
        return sandbox.traffic_sent(interface, self.pid).packets

    def bytes_sent(self, interface: str) -> int:
        return sandbox.traffic_sent(interface, self.pid).bytes

    @contextlib.contextmanager
    def throttled(self, megabytes_per_second: int) -> Iterator[None]:
        """Slows what the host sends, so that a test can meet a transfer half way. Its
        sockets stop growing too, or a detach would take seconds to empty them."""
        buffers = "/proc/sys/net/ipv4/tcp_wmem"
        usual_buffers = self.run("cat", buffers).stdout
        self.run("tee", buffers, input="4096 16384 131072")
        queue: list[Word] = ["dev", "eth0", "root"]
        self.run("tc", "qdisc", "add", *queue, "tbf", "rate", f"{megabytes_per_second}mbps",
                 "burst", "16k", "limit", "8m")
        try:
            yield
        finally:
            self.run("tc", "qdisc", "delete", *queue)
            self.run("tee", buffers, input=usual_buffers)


class Cluster:
    """Hosts on one switch. `launcher` is a program for -launcher-exec that needs no sshd."""

    def __init__(self, count: int = 3):
        self._folder = Path(tempfile.mkdtemp(dir="/run"))
        self._servers: list[subprocess.Popen[Any]] = []
        self._switch = Namespace([], "")
        self.hosts = [Host(number) for number in range(1, count + 1)]
        self.names = [host.name for host in self.hosts]
        self.addresses = [host.address for host in self.hosts]
        self.add_network("eth0", "10.0.0")

        self._hosts_file_before = Path("/run/hosts").read_text()
        entries = "".join(f"{host.address} {host.name}\n" for host in self.hosts)
        Path("/run/hosts").write_text(self._hosts_file_before + entries)
        self.launcher = self._write_launcher()
        self.wrapper: list[Word] = [*self.hosts[0].enter]
        self.flags: list[Word] = ["-launcher-exec", self.launcher]

    def __getitem__(self, index: int) -> Host:
        return self.hosts[index]

    def mpiexec(self, prefix: Path) -> Mpiexec:
        """mpiexec on the first host, able to reach the others."""
        return Mpiexec(prefix, self.wrapper, self.flags)

    def add_network(self, interface: str, subnet: str) -> None:
        """Joins the hosts by a new bridge; host N gets SUBNET.N/24 on `interface`."""
        bridge = f"br-{interface}"
        commands = [f"link add {bridge} type bridge", f"link set {bridge} up"]
        for host in self.hosts:
            port = f"{host.name}-{interface}"
            commands.append(f"link add {port} type veth peer name {interface} netns {host.pid}")
            commands.append(f"link set {port} master {bridge} up")
        self._switch.ip(*commands)
        for number, host in enumerate(self.hosts, 1):
            host.ip(f"address add {subnet}.{number}/24 dev {interface}", f"link set {interface} up")

    def cut(self, host: Host) -> None:
        """Drops all packets to and from the host. Its interface stays up, so nobody is told."""
        self._switch.ip(f"link set {host.name}-eth0 nomaster")

    def mend(self, *hosts: Host) -> None:
        self._switch.ip(*(f"link set {host.name}-eth0 master br-eth0" for host in hosts))
        for host in self.hosts:
            host.ip("neighbour flush dev eth0")

    def start_sshd(self, user: pwd.struct_passwd | None = None) -> None:
        """Starts a real sshd on each host, which mpiexec() then reaches by plain `ssh`.
        The key belongs to `user`, or to us."""
        folder = self._folder
        for key in ("host_key", "user_key"):
            jobs.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key])
        (folder / "known_hosts").write_text("* " + (folder / "host_key.pub").read_text())
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/host_key\nAuthorizedKeysFile {folder}/user_key.pub\n"
            "PidFile none\nUsePAM no\nStrictModes no\nPasswordAuthentication no\nMaxStartups 100\n"
            # An empty home keeps the user's shell start-up files out of the test.
            f"SetEnv HOME={folder}\n"
        )
        (folder / "ssh_config").write_text(
            f"IdentityFile {folder}/user_key\nUserKnownHostsFile {folder}/known_hosts\n"
            "BatchMode yes\nKexAlgorithms curve25519-sha256\n"
        )
        self.ssh = self._write_script("ssh", f'exec /usr/bin/ssh -F {folder}/ssh_config "$@"')
        if user:
            self._admit(user)
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        for host in self.hosts:
            # In a user's sandbox, sshd would pass its capabilities on to every login.
            host.run("tee", "/proc/sys/net/ipv4/ip_unprivileged_port_start", input="22")
            self._servers.append(host.start(
                "setpriv", "--inh-caps=-all", "--ambient-caps=-all",
                "/usr/sbin/sshd", "-D", "-f", folder / "sshd_config", "-E", folder / "sshd.log",
                stdout=None, stderr=None,
            ))
        for host in self.hosts:
            sandbox.wait_until(lambda: ":22" in host.run("ss", "-Hltn").stdout)
        self.wrapper += ["env", f"PATH={folder}:{os.environ['PATH']}"]
        self.flags = []

    def add_account(self, user: pwd.struct_passwd, home: Path, shell: str = "/bin/sh") -> None:
        """Gives the user on the hosts a home and a shell, which `nobody` lacks."""
        passwd = self._folder / "passwd"
        others = (line for line in Path("/etc/passwd").read_text().splitlines(keepends=True)
                  if not line.startswith(f"{user.pw_name}:"))
        passwd.write_text(f"{user.pw_name}:*:{user.pw_uid}:{user.pw_gid}::{home}:{shell}\n"
                          + "".join(others))
        passwd.chmod(0o644)
        for host in self.hosts:
            host.run("mount", "--bind", passwd, "/etc/passwd")

    def close(self) -> None:
        for server in self._servers:
            server.kill()
            server.wait()
        for namespace in (*self.hosts, self._switch):
            namespace.close()
        Path("/run/hosts").write_text(self._hosts_file_before)

    def _admit(self, user: pwd.struct_passwd) -> None:
        for path in (self._folder, *self._folder.iterdir()):
            if not path.name.startswith("host_key"):
                os.chown(path, user.pw_uid, user.pw_gid)
        self.add_account(user, self._folder)

    def _write_launcher(self) -> Path:
        """Like ssh: skips options, then a shell on the host gets the words and few variables."""
        cases = "".join(
            f"{host.name} | {host.address}) exec {shlex.join(host.enter)} env -i "
            f'PATH=/usr/bin:/bin HOME={self._folder} sh -c "$*" ;;\n'
            for host in self.hosts
        )
        return self._write_script(
            "launcher",
            'while [ "${1#-}" != "$1" ]; do shift; done\n'
            f"host=$1\nshift\ncd {self._folder}\ncase $host in\n{cases}esac\n"
            'echo "Could not resolve hostname $host" >&2\nexit 255',
        )

    def _write_script(self, name: str, body: str) -> Path:
        path = self._folder / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path
