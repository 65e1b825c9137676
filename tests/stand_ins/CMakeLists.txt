# Libraries that the tests load into the real program with LD_PRELOAD. No figure may come from them.
add_library(stand_in_disk MODULE disk.cpp)
target_link_libraries(stand_in_disk PRIVATE halocline_options MPI::MPI_CXX ${CMAKE_DL_LIBS})
add_library(stand_in_yield MODULE yield.cpp)
target_link_libraries(stand_in_yield PRIVATE halocline_options ${CMAKE_DL_LIBS})
set(stand_ins stand_in_disk stand_in_yield)

if(HALOCLINE_HAS_NCCL)
  add_library(stand_in_gpus MODULE cuda.cpp)
  add_library(stand_in_nccl MODULE nccl.cpp)
  foreach(stand_in stand_in_gpus stand_in_nccl)
    target_include_directories(${stand_in} SYSTEM PRIVATE ${NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(${stand_in} PRIVATE halocline_options)
    list(APPEND stand_ins ${stand_in})
  endforeach()
  # Under these names they are also the libraries that the program loads later.
  target_link_options(stand_in_gpus PRIVATE LINKER:-soname,libcuda.so.1)
  target_link_options(stand_in_nccl PRIVATE LINKER:-soname,libnccl.so.2)

  add_executable(gpu_caller gpu_caller.cpp)
  target_link_libraries(gpu_caller PRIVATE halocline_options halocline_library CUDA::cudart)
endif()

set_target_properties(${stand_ins} PROPERTIES
  CXX_VISIBILITY_PRESET default PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
