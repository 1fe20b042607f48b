"""Hundreds of test hosts, and a launcher that takes as long as a remote start does.

A host is a network and host-name namespace. Each hangs on one router by a link of its own, with
permanent neighbour entries. On a bridge, each host would need an entry for each of its peers, in a
table that all namespaces share and that holds 1,024 by default; and every ARP request would go to
all hosts.
"""

import ipaddress
import subprocess
from pathlib import Path

from harness import jobs, sandbox

START_SECONDS = 0.25
ROUTER = ipaddress.IPv4Address("10.1.0.1")
# Of both ends of every link.
HARDWARE_ADDRESS = "02:00:00:00:00:01"


class Namespace:
    def __init__(self, name: str):
        assert sandbox.inside(), "test hosts belong in a sandbox"
        self.name = name
        # The holder reads its input, and so ends when we close that or die.
        self._holder = jobs.start(
            ["unshare", "--net", "--uts", "sh", "-ec", 'hostname "$0"; echo; exec cat', name],
            stdin=subprocess.PIPE, stderr=None)
        assert self._holder.stdout and self._holder.stdout.readline(), f"cannot make {name}"
        self.pid = self._holder.pid
        self.enter: list[jobs.Word] = ["nsenter", f"--target={self.pid}", "--net", "--uts"]

    def ip(self, *commands: str) -> None:
        jobs.run([*self.enter, "ip", "-batch", "-"], input="\n".join(commands) + "\n")

    def close(self) -> None:
        self._holder.communicate()


def end_of_link(device: str, own: ipaddress.IPv4Address, other: ipaddress.IPv4Address) -> list[str]:
    # With no IPv6 address, a link that comes up sends nothing.
    return [f"link set {device} addrgenmode none", f"link set {device} up",
            f"address add {own} peer {other} dev {device}",
            f"neighbour add {other} lladdr {HARDWARE_ADDRESS} nud permanent dev {device}"]


class ManyHosts:
    """`login`, for mpiexec, and the `hosts` that `launcher` reaches from any of them."""

    def __init__(self, count: int, folder: Path):
        self._router = Namespace("router")
        self.login = Namespace("login")
        self.hosts = [Namespace(f"node{number}") for number in range(1, count + 1)]
        jobs.run([*self._router.enter, "tee", "/proc/sys/net/ipv4/ip_forward"], input="1")
        members = {ROUTER + place: host for place, host in enumerate([self.login, *self.hosts], 1)}
        self._router.ip(*(command for address, host in members.items() for command in (
            f"link add {host.name} address {HARDWARE_ADDRESS} type veth "
            f"peer name eth0 address {HARDWARE_ADDRESS} netns {host.pid}",
            *end_of_link(host.name, ROUTER, address))))
        for address, host in members.items():
            host.ip("link set lo up", *end_of_link("eth0", address, ROUTER),
                    f"route add default via {ROUTER}")
        self.launcher = self._write_launcher(folder / "launcher")

    def close(self) -> None:
        for namespace in (*self.hosts, self.login, self._router):
            namespace.close()

    def _write_launcher(self, path: Path) -> Path:
        """Like ssh, it stays for as long as the command does, which a shell on the host runs."""
        cases = "".join(f"  {host.name}) holder={host.pid} ;;\n" for host in self.hosts)
        path.write_text(
            f"#!/bin/sh\nsleep {START_SECONDS}\n"
            'while [ "${1#-}" != "$1" ]; do shift; done\n'
            f"case $1 in\n{cases}"
            '  *) echo "Could not resolve hostname $1" >&2; exit 255 ;;\nesac\nshift\n'
            'nsenter --target="$holder" --net --uts sh -c "$*"\n')
        path.chmod(0o755)
        return path
