"""Checkpoints and `shoal restart`. The program's own files are in test_checkpoint_files.py."""

import contextlib
import json
import os
import re
import shutil
import signal
import stat
import struct
import subprocess
from pathlib import Path

import pytest

from harness import jobs, sandbox, sites

MANIFEST = "shoal-manifest.json"
STOPPED = 75
TIMED_OUT = 124


def start_steady(site, *flags, mebibytes=1):
    job = site.start("-hosts", "a,b", *flags, site.program("steady"), mebibytes)
    job.advance()
    return job


def save_and_stop(job, folder):
    job.shoal("checkpoint", folder, "--stop")
    job.wait(STOPPED)


def run_to_the_end(site, folder, *flags):
    job = site.restart(folder, *flags)
    job.advance()
    return job.stop()


def entries(folder, kind):
    return sorted((folder / "shoal-store").glob(f"{kind}-*"))


def listing(folder):
    return {path.relative_to(folder): path.lstat().st_ino for path in folder.rglob("*")}


@pytest.fixture
def second_network(hosts):
    hosts.add_network("eth1", "10.1.0")
    yield
    for host in hosts.hosts:
        host.ip("link delete eth1")


def test_a_job_restarts_on_another_network(site, hosts, second_network):
    job = site.start("-hosts", "node1,node2", "-genv", "SHOAL_NETMASK", "10.0.0.0/24",
                     site.program("steady"))
    job.advance()
    save_and_stop(job, "saved")
    job = site.restart("saved", "-hosts", "node2,node3", "-genv", "SHOAL_NETMASK", "10.1.0.0/24")
    job.advance()
    packets = hosts[2].packets_sent("eth1")
    hosts.cut(hosts[2])
    job.advance()
    hosts.mend(hosts[2])
    assert hosts[2].packets_sent("eth1") > packets
    job.stop()


def test_a_job_restarts_on_other_hosts_and_on_another_number_of_them(site):
    job = site.start("-hosts", "node1:2,node2:1", "--name", "sim", "-l", site.program("steady"))
    job.advance()
    save_and_stop(job, "first")
    moved = site.folder / "a 'new' place"
    site.run("cp", "-r", "first", moved)
    shutil.rmtree(site.folder / "first")

    job = site.restart(moved.name, "-hosts", "node3:2,node2,node1")
    job.wait_for(r"^\[0\] rank 0 on node3$")
    assert job.shoal("status")["job"]["name"] == "sim"
    assert job.ranks("host") == ["node3", "node3", "node2"]
    [build] = entries(moved, "build")
    job.shoal("checkpoint", moved)
    assert (len(entries(moved, "save")), entries(moved, "build")) == (1, [build])
    job.move(0, to="node1")
    save_and_stop(job, moved)

    job = site.restart(moved, "-hosts", "node3,node1,node2")
    job.wait_for(r"^\[1\] rank 1 on node1$")
    save_and_stop(job, moved)
    job = site.restart(moved)
    job.advance()
    assert job.ranks("host") == ["node1"] * 3
    (site.folder / "stop").touch()
    assert re.search(r"^\[0\] right after \d+ rounds$", job.wait().stdout, re.MULTILINE)


def test_ranks_that_share_a_host_restart_on_one(local_site):
    job = local_site.start("-hosts", "a:2,b:2", local_site.program("host_mates"))
    job.advance()
    save_and_stop(job, "saved")
    refusal = local_site.restart("saved", "-hosts", "c,d,e,f", "--nooversubscribe").wait(1)
    assert "ranks 0-1 share an MPI_COMM_TYPE_SHARED communicator" in refusal.stderr
    job = local_site.restart("saved", "-hosts", "c:2,d:2", "--map-by", "node")
    job.advance()
    assert job.ranks("host") == ["c", "c", "d", "d"]
    job.stop()


def test_periodic_checkpoints_follow_the_folder_through_a_restart(local_site):
    def wait_for_two(job, folder):
        def save():
            return (folder / MANIFEST).exists() and json.loads(
                (folder / MANIFEST).read_text())["state"]
        for _ in range(2):
            last = save()
            job.wait_until(lambda: save() != last)

    first, second = local_site.folder / "steady.checkpoint", local_site.folder / "second"
    job = start_steady(local_site, "--checkpoint-every", "0.1s")
    wait_for_two(job, first)
    job.process.kill()
    job.wait(None)
    wait_for_the_end_of(local_site)
    first.rename(second)
    job = local_site.restart(second)
    wait_for_two(job, second)
    job.stop()
    assert not first.exists()


def wait_for_the_end_of(site):
    """Until the daemons and ranks of a killed mpiexec are gone."""
    sandbox.wait_until(lambda: not any(
        sandbox.name_of(pid) in ("shoal-daemon", "steady") for pid in sandbox.processes()))


def test_a_periodic_checkpoint_that_is_refused_warns_and_is_tried_again(local_site):
    blocker = local_site.folder / "blocked"
    blocker.write_text("")
    job = start_steady(local_site, "--checkpoint-every", "0.1", "--checkpoint-dir", "blocked/in")
    job.wait_until(lambda: "Not a directory" in job.stderr)
    assert "no checkpoint was written, and the job goes on" in job.stderr
    blocker.unlink()
    job.wait_until((blocker / "in" / MANIFEST).exists)
    job.stop()


@pytest.mark.parametrize("name", ["USR1", "sigterm"])
def test_a_signal_saves_and_stops_the_job_and_its_restart(local_site, name):
    number = signal.Signals["SIG" + name.upper().removeprefix("SIG")]
    job = start_steady(local_site, "--checkpoint-on", name, "--checkpoint-dir", "saved")
    job.process.send_signal(number)
    job.wait(STOPPED)
    first = entries(local_site.folder / "saved", "save")
    job = local_site.restart("saved")
    job.advance()
    job.process.send_signal(number)
    job.wait(STOPPED)
    assert entries(local_site.folder / "saved", "save") != first
    run_to_the_end(local_site, "saved")


def test_a_full_disk_leaves_the_last_checkpoint_and_the_job(local_site):
    disk = local_site.folder / "disk"
    disk.mkdir()
    size = sum(path.stat().st_size for path in local_site.prefix.rglob("*")) * 2 + (64 << 20)
    jobs.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", disk])
    try:
        sites.give_to_user(disk)
        job = start_steady(local_site, mebibytes=2)
        job.shoal("checkpoint", disk)
        before = listing(disk)
        for room in 1 << 20, 0:
            if (excess := shutil.disk_usage(disk).free - room) > 0:
                with (disk / "filler").open("ab") as filler:
                    os.posix_fallocate(filler.fileno(), filler.tell(), excess)
            failure = job.shoal("checkpoint", disk, ok=False)
            assert "No space left on device" in failure["causes"][0]
            job.wait_until(lambda: len(entries(disk, "save")) == 1)
            job.advance()
        job.stop()
        (disk / "filler").unlink()
        assert listing(disk) == before
        run_to_the_end(local_site, disk)
    finally:
        jobs.run(["umount", "--lazy", disk])


def test_sigkill_at_each_step_leaves_a_whole_checkpoint(local_site):
    folder = local_site.folder / "saved"
    job = start_steady(local_site)
    job.shoal("checkpoint", folder)
    manifest = (folder / MANIFEST).read_text()

    # A stopped rank holds the checkpoint at the point where the other's image has been begun.
    sandbox.send_signal({job.ranks("pid")[1]}, signal.SIGSTOP)
    command = local_site.start_shoal("checkpoint", job.pid, folder)
    job.wait_until(lambda: len(list(folder.glob("*/save-*/rank-0.zst"))) == 2)
    kill_everything(local_site, job, command)
    assert ((folder / MANIFEST).read_text(), len(entries(folder, "save"))) == (manifest, 2)

    for step in "freeze", "write", "commit":
        job = local_site.restart(folder, "-hosts", "a,b", "-genv", "SHOAL_STEP_DELAY", 20)
        job.advance()
        pids = job.ranks("pid")
        command = local_site.start_shoal("checkpoint", job.pid, folder, "--progress")
        assert f"checkpoint: {step}\n" in iter(command.stderr.readline, "")
        kill_everything(local_site, job, command, pids)

    job = local_site.restart(folder, "-genv", "SHOAL_STEP_DELAY", 0)
    job.advance()
    job.shoal("checkpoint", folder)
    assert len(entries(folder, "save")) == 1
    job.stop()


def kill_everything(site, job, command, ranks=()):
    job.process.kill()
    sandbox.send_signal(set(ranks), signal.SIGKILL)
    job.wait(-signal.SIGKILL)
    jobs.finish(command)
    wait_for_the_end_of(site)


def test_two_jobs_and_the_users_own_files_share_a_folder(local_site):
    folder = local_site.folder / "saved"
    (folder / "save-0123456789abcdef").mkdir(parents=True)
    (folder / "manifest.json").write_text("mine")
    own = listing(sites.give_to_user(folder))
    one, other = start_steady(local_site), start_steady(local_site)
    stopped = one.ranks("pid")[1]
    sandbox.send_signal({stopped}, signal.SIGSTOP)
    command = local_site.start_shoal("checkpoint", one.pid, folder)
    one.wait_until(lambda: entries(folder, "save"))
    failure = other.shoal("checkpoint", folder, ok=False)
    assert "another job is writing a checkpoint" in failure["causes"][0]
    sandbox.send_signal({stopped}, signal.SIGCONT)
    assert jobs.finish(command).returncode == 0
    save_and_stop(other, folder)
    one.stop()
    assert own.items() <= listing(folder).items()
    run_to_the_end(local_site, folder)


def test_a_restart_has_the_exit_status_input_and_output_files_of_the_job(local_site):
    job = local_site.start("-n", 2, "--output-filename", "logs", "--cpu-baseline", "x86-64-v2",
                           local_site.program("command_target"), stdin=subprocess.PIPE)
    job.wait_for("ready")
    save_and_stop(job, "saved")
    waiting = local_site.restart("saved", "--timeout", "0.1", stdin=subprocess.PIPE)
    waiting.wait_until(lambda: waiting.process.poll() is not None)
    waiting.wait(TIMED_OUT)
    job = local_site.restart("saved", stdin=subprocess.PIPE)
    assert job.shoal("notify", 7, "a")["callbacks"] == 2
    job.wait()
    assert (local_site.folder / "logs/1/rank.0/stdout").read_text() == "ready\nnotice 61\n"


def test_a_dry_run_leaves_nothing(local_site):
    job = start_steady(local_site)
    job.shoal("checkpoint", "new/folder", "--dry-run")
    job.wait_until(lambda: not (local_site.folder / "new").exists())
    job.stop()


class Saved:
    """One checkpoint of two ranks, which tests copy and spoil."""

    def __init__(self, site):
        self.site = site
        self.original = site.folder / "original"
        job = site.start("-hosts", "a,b", site.program("steady"), env={"TOKEN": "hunter2"},
                         umask=0)
        job.advance()
        save_and_stop(job, self.original)
        (site.folder / "stop").touch()

    def copy(self, pattern):
        """Gives a copy, and the first match in it. Its other files are links to the original's."""
        folder = self.site.folder / "copy"
        shutil.rmtree(folder, ignore_errors=True)
        chosen = min(self.original.glob(pattern))
        shutil.copytree(self.original, folder, symlinks=True, copy_function=lambda source, to: (
            shutil.copy if Path(source) == chosen else os.link)(source, to))
        return sites.give_to_user(folder), folder / chosen.relative_to(self.original)

    def restart(self, folder, *flags):
        return self.site.shoal("restart", folder, *self.site.flags, *flags, check=False)


@pytest.fixture(scope="module")
def saved(prefix, users_prefix):
    site = sites.Site(prefix, users_prefix, flags=["-launcher", "local"])
    with contextlib.closing(site):
        yield Saved(site)


def test_only_the_owner_can_read_a_checkpoint(saved):
    for path in saved.original, *saved.original.rglob("*"):
        assert (path.stat().st_uid, stat.S_IMODE(path.stat().st_mode) & 0o077) == (
            sites.USER.pw_uid, 0), path
    assert "hunter2" not in (saved.original / MANIFEST).read_text()


def test_a_manifest_reads_the_same_after_an_editor(saved):
    folder, manifest = saved.copy(MANIFEST)
    text = manifest.read_text().replace("\n", "\r\n").replace("  ", "\t")
    manifest.write_bytes(b"\xef\xbb\xbf" + text.encode())
    assert "right after" in saved.restart(folder).stdout


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def open_to_others(path):
    path.chmod(path.stat().st_mode | 0o002)


def give_away(path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    os.chown(path, 1, 1)


def setting(field, value):
    return lambda path: path.write_text(json.dumps({**json.loads(path.read_text()), field: value}))


@pytest.mark.parametrize("pattern, spoil, cause", [
    (MANIFEST, Path.unlink, "is not a checkpoint"),
    (MANIFEST, cut_short, "is not JSON"),
    (MANIFEST, setting("format", "other"), "is not the manifest of a Shoal checkpoint"),
    (MANIFEST, setting("version", 2), "has format version 2"),
    (MANIFEST, setting("architecture", "riscv64"), "is for the architecture 'riscv64'"),
    (MANIFEST, open_to_others, "is writable by others"),
    (MANIFEST, give_away, "belongs to another user"),
    ("shoal-store", open_to_others, "is writable by others"),
    ("*/build-*/bin/mpiexec", flip_a_bit, "does not match its checksum"),
    ("*/build-*/libexec/shoal-restorer", Path.unlink, "is missing"),
    ("*/save-*/job", flip_a_bit, "does not match its checksum"),
    ("*/save-*/rank-1.zst", flip_a_bit, "does not match its checksum"),
    ("*/save-*/rank-1.zst", cut_short, "bytes, not"),
    ("*/save-*/rank-0.zst", Path.unlink, "is missing"),
    ("*/save-*/rank-0.zst", give_away, "belongs to another user"),
    ("*/files/*", flip_a_bit, "does not match its checksum"),
    ("*/files/*", Path.unlink, "is missing"),
])
def test_a_damaged_or_foreign_checkpoint_is_refused_by_name(saved, pattern, spoil, cause):
    folder, path = saved.copy(pattern)
    spoil(path)
    for result in saved.restart(folder), saved.restart(folder, "--dry-run"):
        assert (result.returncode, result.stdout) == (1, "")
        assert cause in result.stderr and path.name in result.stderr


@pytest.mark.parametrize("flags, cause", [
    (["-n", 3], "the checkpoint has 2 ranks"),
    (["-wdir", "/"], "-wdir: a restart cannot change this"),
    (["-genv", "A", 1], "A cannot be set"),
    (["./steady"], "'./steady' is not a flag"),
])
def test_what_a_restart_cannot_change_is_refused(saved, flags, cause):
    result = saved.restart(saved.original, *flags)
    assert (result.returncode, cause in result.stderr) == (1, True)


def test_restart_has_help_a_dry_run_and_json_for_a_refusal(saved):
    assert "-hosts" in saved.site.shoal("restart", "--help").stdout
    assert saved.site.shoal("restart", check=False).returncode == 2
    assert saved.restart(saved.original, "-hosts", "x,y", "-n", 2, "--dry-run").stdout == (
        "x slots=1 ranks=0\ny slots=1 ranks=1\n")
    refusal = json.loads(saved.restart("nowhere", "--json").stdout)
    assert refusal["error"] == "refused" and "No such file" in refusal["causes"][0]


def raise_the_protocol_number(prefix):
    """Gives what a build with another number would be, for the price of a few bytes."""
    for path in prefix.rglob("*"):
        if path.is_symlink() or not path.is_file() or path.read_bytes()[:4] != b"\x7fELF":
            continue
        symbol = re.search(r"^(\w+) . shoal::protocol_number$", jobs.run(["nm", "-C", path]).stdout,
                           re.MULTILINE)
        if not symbol:
            continue
        section = re.search(r" \.rodata +PROGBITS +(\w+) (\w+)",
                            jobs.run(["readelf", "-SW", path]).stdout)
        data = bytearray(path.read_bytes())
        offset = int(symbol[1], 16) - int(section[1], 16) + int(section[2], 16)
        struct.pack_into("I", data, offset, struct.unpack_from("I", data, offset)[0] + 1)
        path.write_bytes(data)


def build_library(site, path, value):
    (site.folder / "table.c").write_text(f"long table_sum(void) {{ return {value}; }}\n")
    jobs.run(["cc", "-shared", "-fPIC", "-o", "new.so", "table.c"], cwd=site.folder)
    (site.folder / "new.so").rename(path)


@pytest.mark.parametrize("while_it_runs", [False, True])
def test_a_checkpoint_outlives_its_installation_and_its_libraries(prefix, local_site,
                                                                  while_it_runs):
    site = local_site
    site.prefix = sites.install(prefix)
    protocol = json.loads(site.shoal("info", "--json").stdout)["protocol"]
    library = site.folder / "libtable.so"

    def upgrade():
        shutil.rmtree(site.prefix)
        sites.install(prefix).rename(site.prefix)
        raise_the_protocol_number(site.prefix)
        assert json.loads(site.shoal("info", "--json").stdout)["protocol"] == protocol + 1
        build_library(site, library, 2)

    build_library(site, library, 1)
    job = site.start("-hosts", "a,b", site.program("uses_library"), library)
    job.advance()
    if while_it_runs:
        upgrade()
    save_and_stop(job, "saved")
    if not while_it_runs:
        upgrade()
    (site.folder / "uses_library").unlink()

    job = site.restart("saved", "-hosts", "c:2,d")
    job.advance()
    job.move(0, to="d")
    save_and_stop(job, "saved")
    shutil.rmtree(site.prefix)
    [site.prefix] = entries(site.folder / "saved", "build")
    job = site.restart("saved", "-hosts", "e:2,f")
    job.move(1, to="f")
    job.advance()
    assert re.findall(r"sum (\d+)", job.stop().stdout) == ["1", "1"]
