halocline_layer(decomposition
  SOURCES communicator.cpp halo_plan.cpp launcher.cpp mpi_library.cpp mpi_transport.cpp network.cpp
          partition.cpp stretches.cpp watchdog.cpp
  USES device
  ALONE MPI::MPI_CXX)
cmake_path(GET MPIEXEC_EXECUTABLE FILENAME mpiexec_name)
target_compile_definitions(halocline_decomposition PRIVATE HALOCLINE_MPIEXEC_NAME="${mpiexec_name}")

if(HALOCLINE_HAS_NCCL)
  target_sources(halocline_decomposition PRIVATE nccl_transport.cpp)
  target_include_directories(halocline_decomposition SYSTEM PRIVATE ${NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
else()
  target_sources(halocline_decomposition PRIVATE nccl_absent.cpp)
endif()
