shoal_layer(rank shoal_mpi shoal_control shoal_image)

if(pmix_FOUND)
  target_include_directories(shoal_rank SYSTEM PRIVATE ${pmix_INCLUDE_DIRS})
  target_compile_definitions(shoal_rank PRIVATE SHOAL_PMIX_FOLDER="${pmix_LIBDIR}")
else()
  message(WARNING "PMIx's headers are missing, so programs will not start with srun --mpi=pmix")
endif()
