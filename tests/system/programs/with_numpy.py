"""Works in rounds as rounds.h does, on matrices, and calls MPICH's library through ctypes.

A second thread does the products, so the interpreter's lock and its timed waits are in use too.
"""

import contextlib
import ctypes
import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy

WORLD, DOUBLE, SUM, IN_PLACE = 0x44000000, 0x4C00080B, 0x58000003, ctypes.c_void_p(-1)
SIDE = 64

mpi = ctypes.CDLL("libmpich.so.12")


def ask(function):
    answer = ctypes.c_int()
    assert function(WORLD, ctypes.byref(answer)) == 0
    return answer.value


def total(values):
    values = numpy.array(values, dtype=float)
    address = ctypes.c_void_p(values.ctypes.data)
    assert mpi.MPI_Allreduce(IN_PLACE, address, values.size, DOUBLE, SUM, WORLD) == 0
    return values


def matrix(number, owner):
    """Of small whole numbers, so that sums and products are exact."""
    return numpy.random.default_rng([number, owner]).integers(-9, 10, (SIDE, SIDE)).astype(float)


assert mpi.MPI_Init(None, None) == 0
rank, size = ask(mpi.MPI_Comm_rank), ask(mpi.MPI_Comm_size)
latest = time.monotonic()
with ThreadPoolExecutor(1) as worker:
    for number in itertools.count():
        if total([rank == 0 and os.path.exists("stop")])[0]:
            break
        if rank == 0:
            with contextlib.suppress(FileNotFoundError):
                os.unlink("ping")
        common = matrix(number, size)
        product = worker.submit(numpy.matmul, matrix(number, rank), common)
        expected = sum(matrix(number, owner) for owner in range(size)) @ common
        assert numpy.array_equal(total(product.result(timeout=3600)), expected)
        time.sleep(0.001)
        earlier, latest = latest, time.monotonic()
        assert earlier < latest < earlier + 3600
if rank == 0:
    print(f"right after {number} rounds")
assert mpi.MPI_Finalize() == 0
