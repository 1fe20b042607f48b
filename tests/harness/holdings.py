"""What a process holds, as the kernel tells it."""

import contextlib
import os
import re
from pathlib import Path


def descriptors(pid: int) -> list[str]:
    """What each open descriptor names, such as /dev/null or socket:[1234]."""
    names = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            names.append(os.readlink(link))
    return names


def mappings(pid: int) -> list[str]:
    """The lines of its memory map."""
    return Path(f"/proc/{pid}/maps").read_text().splitlines()


def status_number(pid: int, field: str) -> int:
    """A field of /proc/PID/status, such as Threads; sizes are in KiB."""
    match = re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    assert match, f"process {pid} has no {field}"
    return int(match[1])


def tcp_sockets(pid: int) -> list[str]:
    """Its lines of /proc/net/tcp: connections and listeners."""
    return _own_sockets(pid, "tcp", inode_column=9)


def unix_sockets(pid: int) -> list[str]:
    return _own_sockets(pid, "unix", inode_column=6)


def _own_sockets(pid: int, table: str, inode_column: int) -> list[str]:
    held = set(descriptors(pid))
    lines = Path(f"/proc/{pid}/net/{table}").read_text(errors="replace").splitlines()[1:]
    return [line for line in lines if f"socket:[{line.split()[inode_column]}]" in held]


def thread_names(pid: int) -> list[str]:
    return [(task / "comm").read_text().rstrip("\n")
            for task in Path(f"/proc/{pid}/task").iterdir()]


def of_rdma_devices(pid: int) -> list[str]:
    """Its descriptors and mappings of them."""
    return [name for name in descriptors(pid) + mappings(pid) if "infiniband" in name]


def has_libfabric(pid: int) -> bool:
    return any("/libfabric.so" in line for line in mappings(pid))
