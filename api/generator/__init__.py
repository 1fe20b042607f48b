"""Makes an ABI's mpi.h and entry points from the tables in the folder above."""
