"""Jobs that connect to each other, given nothing but a port's name."""

import concurrent.futures
import re
import signal
import socket
import subprocess

import pytest

from harness import jobs, sandbox, sites


def start_server(site, scenario, *flags, **options):
    job = site.start(*flags, site.program("liaison"), scenario, "accept", **options)
    job.wait_until((site.folder / "port").exists)
    return job


def start_client(site, scenario, *flags, role="connect", **options):
    return site.start(*flags, site.program("liaison"), scenario, role, **options)


def stop_both(server, client):
    server.stop()
    assert "right after" in client.wait().stdout


@pytest.mark.parametrize("transports", ["shm", "tcp"])
def test_two_jobs_on_one_host(local_site, transports):
    env = {"SHOAL_TRANSPORTS": transports}
    server = start_server(local_site, "steady", "-n", 2, env=env)
    client = start_client(local_site, "steady", "-n", 3, env=env)
    server.advance()
    stop_both(server, client)


def test_both_ends_are_paused_and_moved_at_once(site, sanitized):
    names = ["node1", "node2", "node3"]
    server = start_server(site, "steady", "-hosts", "node1:2,node2,node3", "-n", 2)
    server.move(0, to="node2")
    client = start_client(site, "steady", "-hosts", "node3:2,node1,node2", "-n", 2)
    server.advance()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        moves = 4 if sanitized else 20
        list(pool.map(lambda job: job.tour(moves, [0, 1], names), [server, client]))
    server.advance()
    for job in server, client:
        job.shoal("pause")
    assert server.ranks("channels") == client.ranks("channels") == [0, 0]
    for job in server, client:
        job.move(0, 1, to="node3")
        job.shoal("resume")
    server.advance()
    for job in server, client:
        assert "is connected to another job" in job.shoal("checkpoint", "x", ok=False)["causes"][0]
    server.advance()
    stop_both(server, client)


def test_three_jobs_merge_and_spawn(site):
    first = start_server(site, "three_jobs", "-hosts", "node1:2")
    second = start_client(site, "three_jobs", "-hosts", "node2:3")
    first.wait_for("two have met")
    third = start_client(site, "three_jobs", "-hosts", "node3:2", role="third")
    for job in first, second, third:
        result = job.wait()
        assert "three_jobs went right" in result.stdout and result.stderr == ""


def test_a_server_outlives_its_client(site):
    server = start_server(site, "client_dies", "-n", 2)
    client = start_client(site, "client_dies", "-hosts", "node2:3")
    server.wait_for("connected")
    client.process.send_signal(signal.SIGKILL)
    assert "client_dies went right" in server.wait().stdout


def test_a_port_that_is_gone_or_has_another_key_is_refused(local_site):
    def refusal(words):
        return local_site.mpiexec("-n", 2, local_site.program("liaison"), "server_is_gone", "c",
                                  words)

    server = start_server(local_site, "steady", "-n", 1)
    file = local_site.folder / "port"
    parts = file.read_text().split(":")
    for place, words in (2, "lacks the job's secret"), (3, "is not open"):
        file.write_text(":".join([*parts[:place], "0" * len(parts[place]), *parts[place + 1:]]))
        refusal(words)
    file.write_text(":".join(parts))
    server.process.terminate()
    server.wait(None)
    refusal("no job with that port answers")


def test_a_client_connects_again_after_its_restart(local_site):
    server = start_server(local_site, "visits", "-n", 1)
    client = start_client(local_site, "visits", "-n", 1)
    (local_site.folder / "visit").touch()
    client.wait_for("parted")
    client.shoal("checkpoint", "saved", "--stop")
    client.wait(75)
    client = local_site.restart("saved")
    (local_site.folder / "visit").touch()
    assert client.wait().stderr == server.wait().stderr == ""


def test_two_programs_without_mpiexec_join_by_a_socket(program):
    ends = socket.socketpair()
    both = [jobs.start([program("liaison"), "by_socket", role, end.fileno()],
                       pass_fds=[end.fileno()]) for role, end in zip(["accept", "connect"], ends)]
    for job in both:
        result = jobs.finish(job)
        assert (result.returncode, result.stdout) == (0, "by_socket went right\n"), result.stderr


def test_the_server_and_client_examples(local_site):
    site = local_site
    env = {"SHOAL_NAME_FOLDER": str(site.folder / "names"), **site.library_path}
    client = site.example("client")
    server = site.start("-n", 1, site.example("server"), 4, env=env)
    [port] = server.wait_for("^shoal:.*$")
    assert site.mpiexec("-n", 3, client, 5, port).stdout == "the total is 15\n"
    assert site.run(client, 1, env=env).stdout == "the total is 16\n"

    # It waits in MPI_Comm_accept meanwhile.
    server.shoal("checkpoint", "saved", "--stop")
    server.wait(75)
    assert "no job of yours has published 'adder'" in site.run(client, env=env, check=False).stderr
    server = site.restart("saved")
    server.wait_until(lambda: list(site.folder.glob("names/[0-9a-f]*")))
    for total in 20, 24:
        assert site.mpiexec("-n", 2, client, 2, env=env).stdout == f"the total is {total}\n"
    server.wait()
    assert not list(site.folder.glob("names/*"))


def test_a_killed_job_leaves_no_name_and_a_folder_of_others_is_not_used(local_site):
    site = local_site
    folder = site.folder / "names"
    env = {"SHOAL_NAME_FOLDER": str(folder), **site.library_path}
    server = sites.Job(site, [*site.wrapper, site.example("server")], env=env,
                       stdin=subprocess.DEVNULL)
    server.wait_for("^shoal:")
    [coordinator] = [pid for pid in sandbox.processes() if sandbox.name_of(pid) == "mpiexec"]
    sandbox.send_signal({coordinator}, signal.SIGKILL)
    server.wait(None)
    sandbox.wait_until(lambda: sandbox.process_state(coordinator) in (None, "Z"))
    assert "no job of yours" in site.run(site.example("client"), env=env, check=False).stderr
    assert not list(folder.iterdir())

    folder.chmod(0o777)
    result = site.mpiexec("-n", 1, site.example("server"), 0, env=env)
    assert re.search("other jobs will not find the service 'adder'.*not yours alone", result.stderr)


def test_a_connection_that_nobody_accepts_fails_after_the_set_time(mpiexec, mpicc):
    source = """
        #include <mpi.h>
        int main(int argc, char** argv) {
          char port[MPI_MAX_PORT_NAME];
          MPI_Comm server;
          MPI_Init(&argc, &argv);
          MPI_Open_port(MPI_INFO_NULL, port);
          MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &server);
          return MPI_Finalize();
        }"""
    result = mpiexec("-genv", "SHOAL_CONNECT_TIMEOUT", 1, "-n", 1, mpicc(source), check=False)
    assert "the other side has not come to the port within 1 s" in result.stderr
