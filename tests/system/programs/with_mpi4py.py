"""Python's objects, a window, a file and a session, through mpi4py."""

from array import array

import mpi4py
from mpi4py import MPI

world = MPI.COMM_WORLD
assert MPI.Get_library_version().startswith("Shoal")
assert world.allgather({"rank": world.rank}) == [{"rank": rank} for rank in range(world.size)]

window = MPI.Win.Allocate(8, 8, comm=world)
cells = memoryview(window.tomemory()).cast("q")
cells[0] = 0
window.Fence()
window.Accumulate(array("q", [world.rank + 1]), 0)
window.Fence()
assert cells[0] == (sum(range(world.size + 1)) if world.rank == 0 else 0)
window.Free()

file = MPI.File.Open(world, "letters", MPI.MODE_CREATE | MPI.MODE_WRONLY)
file.Write_ordered(b"abcdefgh"[world.rank:world.rank + 1])
file.Close()
with open("letters") as letters:
    assert letters.read() == "abcdefgh"[:world.size]

if not mpi4py.__version__.startswith("3."):
    session = MPI.Session.Init()
    comm = MPI.Intracomm.Create_from_group(session.Create_group("mpi://WORLD"))
    assert comm.allreduce(1) == world.size
    comm.Free()
    session.Finalize()
if world.rank == 0:
    print("right")
