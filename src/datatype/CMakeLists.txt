shoal_layer(datatype shoal_base)
set_source_files_properties(kernels/x86/avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2")
set_source_files_properties(kernels/x86/avx512.cpp PROPERTIES
  COMPILE_OPTIONS "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl")
