shoal_layer(rank shoal_mpi shoal_control shoal_image)
