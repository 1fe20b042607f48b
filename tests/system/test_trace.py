"""mpiexec --trace."""

import collections
import json
import subprocess

Span = collections.namedtuple("Span", "process name start end args parent")


class Trace:
    """The spans of a trace, which must nest, and its arrows."""

    def __init__(self, path):
        events = json.loads(path.read_text())
        names = {event["pid"]: event["args"]["name"] for event in events
                 if event.get("name") == "process_name"}
        self.spans, self.instants = [], []
        self.arrows = collections.defaultdict(list)
        stacks, latest = collections.defaultdict(list), collections.defaultdict(float)
        message_ends = {}
        for event in events:
            if event["ph"] in "sf":
                self.arrows[event["id"]].append(message_ends.pop((event["tid"], event["ts"])))
            if event["ph"] in "Msf":
                continue
            process, time, stack = names[event["pid"]], event["ts"], stacks[event["tid"]]
            assert time >= latest[event["tid"]]
            latest[event["tid"]] = time
            if event["ph"] == "B":
                stack.append(event)
            elif event["ph"] in "EX":
                begin = stack.pop() if event["ph"] == "E" else event
                self.spans.append(Span(process, begin["name"], begin["ts"], time,
                                       event.get("args", {}), stack[-1]["name"] if stack else None))
                message_ends[event["tid"], time] = self.spans[-1]
            else:
                self.instants.append((process, event["name"]))
        assert not any(stacks.values())

    def of(self, process, name):
        return [span for span in self.spans if (span.process, span.name) == (process, name)]

    def messages(self):
        """Each send with its receive."""
        pairs = list(self.arrows.values())
        assert 2 * len(pairs) == sum(span.name in ("send", "receive") for span in self.spans)
        for send, receive in pairs:
            assert (send.name, receive.name) == ("send", "receive") and send.start < receive.start
            assert (f"rank {send.args['to']}", f"rank {receive.args['from']}") == (
                receive.process, send.process)
            assert all(send.args[field] == receive.args[field] for field in ("tag", "bytes"))
        return pairs


def test_it_has_the_calls_and_an_arrow_for_each_message(mpiexec, program, tmp_path):
    path = tmp_path / 'a "trace".json'
    assert mpiexec("--trace", path, "--name", 'the "job"', "-n", 2, program("traced")).stderr == ""
    trace = Trace(path)
    sends = [(send.args["tag"], send.args["bytes"]) for send in trace.of("rank 0", "send")
             if send.parent == "MPI_Send"]
    # A send that has to wait for its channel may leave on Shoal's own thread.
    assert sends[-4:] == [(2, 1 << 20), (3, 8), (4, 1 << 20), (6, 8)]
    assert len(trace.of("rank 0", "MPI_Send")) == 5
    assert [span.args["tag"] for span in trace.of("rank 1", "receive")
            if span.parent == "MPI_Recv"][:2] == [1, 2]
    assert len(trace.of("rank 1", "MPI_Barrier")) == len(trace.of("rank 1", "MPI_Finalize")) == 1
    tags = {send.args["tag"] for send, _ in trace.messages() if send.args["bytes"] > 0}
    assert tags == {1, 2, 3, 4, 6}
    polls = [span.args.get("calls", 1) for span in trace.of("rank 1", "MPI_Iprobe")]
    assert sum(polls) == 20000 and max(polls) > 1
    assert ('job the "job"', "started") in trace.instants


def test_it_shows_moves_and_goes_on_in_a_restart(local_site):
    job = local_site.start("--trace", "first.json", "-hosts", "a:3,b", "-n", 3,
                           local_site.program("steady"))
    job.advance()
    job.move(1, to="b")
    job.wait_until(lambda: job.shoal("status")["job"]["operation"] is None)
    job.advance()
    job.move(1, to="a")
    job.advance()
    job.shoal("checkpoint", "saved")
    job.stop()
    trace = Trace(local_site.folder / "first.json")
    assert len(trace.messages()) > 30
    moves, standstills = trace.of("job steady", "move"), trace.of("rank 1", "move")
    assert len(moves) == len(standstills) == 2 and trace.of("rank 0", "move") == []
    for move, standstill in zip(moves, standstills):
        assert move.start < standstill.start < standstill.end < move.end
    assert trace.of("job steady", "replan")[0].end < moves[1].start
    assert {"copy", "freeze"} <= {span.name for span in trace.spans if span.parent == "move"}
    assert len(trace.of("rank 2", "checkpoint")) == 1

    for flags in (["--trace", "second.json"], []):
        job = local_site.restart("saved", *flags)
        job.advance()
        job.stop()
    second = Trace(local_site.folder / "second.json")
    assert second.of("rank 2", "MPI_Sendrecv")
    assert second.of("rank 2", "checkpoint") == []


def test_a_hang_shows_as_a_call_that_lasts_to_the_end(local_site):
    job = local_site.start("--trace", "t.json", "-hosts", "a:2",
                           local_site.program("command_target"), stdin=subprocess.PIPE)
    path = local_site.folder / "t.json"
    job.wait_until(lambda: path.exists() and path.read_text().count('"MPI_Recv"') == 2)
    job.process.terminate()
    job.wait(143)
    trace = Trace(path)
    assert trace.of("rank 1", "MPI_Recv")[0].end == max(span.end for span in trace.spans)


def test_a_full_trace_says_so(mpiexec, program, tmp_path):
    result = mpiexec("--trace", tmp_path / "t", "-n", 2, program("traced"),
                     env={"SHOAL_TRACE_EVENTS": "8"})
    assert "the trace of ranks 0-1 ends early; raise SHOAL_TRACE_EVENTS from 8" in result.stderr
    trace = Trace(tmp_path / "t")
    assert len(trace.spans) == 8 and ("rank 1", "trace full") in trace.instants


def test_only_a_trace_is_written_over(mpiexec, tmp_path):
    for _ in range(2):
        mpiexec("--trace", "t.json", "true", cwd=tmp_path)
    (tmp_path / "results.json").write_text("[1, 2]")
    result = mpiexec("--trace", "results.json", "true", cwd=tmp_path, check=False)
    assert (result.returncode, (tmp_path / "results.json").read_text()) == (1, "[1, 2]")
    assert "exists and is not a trace" in result.stderr


def test_a_full_disk_is_told_once_and_the_job_runs_on(mpiexec, program):
    result = mpiexec("--trace", "/dev/full", "-n", 2, program("which_mpi"), check=False)
    assert (result.returncode, result.stdout) == (1, "Shoal 2\n")
    assert result.stderr.count("No space left on device") == 1
