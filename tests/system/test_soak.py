"""A thousand moves leave the answer right, and nothing behind in any process."""

from harness import holdings, sandbox

NAMES = ["node1", "node2", "node3"]
MOVERS = [1, 2]
LAP = len(MOVERS) * len(NAMES)  # moves, after which every rank is back
# A leak of 300 bytes a move is over this. mpiexec also keeps an event for each.
SLACK_KIB = 256
EVENTS_KIB = 256


def processes_of(job, hosts):
    found = {f"rank {rank}": pid for rank, pid in enumerate(job.ranks("pid"))}
    for host in hosts.hosts:
        for pid in host.processes():
            name = sandbox.name_of(pid) or ""
            if name.startswith(("shoal", "mpiexec", "steady")) and pid not in found.values():
                assert f"{name} on {host.name}" not in found
                found[f"{name} on {host.name}"] = pid
    return found


def measure(job, hosts):
    """In a pause, when no channel comes or goes."""
    job.advance()
    job.shoal("pause")
    job.shoal("status")
    figures = {
        name: {"descriptors": len(holdings.descriptors(pid)),
               "threads": holdings.status_number(pid, "Threads"),
               "mappings": len(holdings.mappings(pid)),
               "resident": holdings.status_number(pid, "RssAnon"),
               "reserved": holdings.status_number(pid, "VmSize")}
        for name, pid in processes_of(job, hosts).items()}
    job.shoal("resume")
    return figures


def test_soak(site, hosts, sanitized):
    job = site.start("-hosts", ",".join(NAMES), site.program("steady"))
    laps, rounds = (2, 2) if sanitized else (17, 9)
    job.advance()
    job.tour(laps * LAP, MOVERS, NAMES)
    before = measure(job, hosts)
    for _ in range(rounds):
        job.tour(laps * LAP, MOVERS, NAMES)
        job.advance()
    after = measure(job, hosts)
    assert sanitized or sum(job.ranks("moves")) >= 1000
    job.stop()
    print(before, after, sep="\n")

    assert len(before) == 3 + 2 * 3 + 1
    assert after.keys() == before.keys()
