halocline_layer(decomposition
  SOURCES communicator.cpp halo_plan.cpp launcher.cpp mpi_transport.cpp partition.cpp watchdog.cpp
  USES core device
  ALONE MPI::MPI_CXX)

if(HALOCLINE_HAS_NCCL)
  target_sources(halocline_decomposition PRIVATE nccl_transport.cpp)
  target_include_directories(halocline_decomposition SYSTEM PRIVATE ${NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(halocline_decomposition PRIVATE ${NCCL_LIBRARY})
else()
  target_sources(halocline_decomposition PRIVATE nccl_absent.cpp)
endif()
