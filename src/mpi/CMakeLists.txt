shoal_layer(mpi shoal_engine shoal_datatype)
