if(HALOCLINE_HAS_CUDA)
  halocline_layer(device SOURCES host.cpp host_resources.cpp cuda_library.cpp gpu_cuda.cpp
    ALONE ${HALOCLINE_CUDA_RUNTIME} ${CMAKE_DL_LIBS})
  target_compile_definitions(halocline_device PRIVATE $<$<BOOL:${HALOCLINE_WHEEL}>:HALOCLINE_WHEEL>)
else()
  halocline_layer(device SOURCES host.cpp host_resources.cpp gpu_absent.cpp)
endif()
