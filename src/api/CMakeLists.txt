halocline_uses(below api ir case device decomposition kernels hdf5 runtime solver convolve)
# The program links these objects itself, since it needs the layers below too. The library hides those.
add_library(halocline_api OBJECT array_filter.cpp block_copies.cpp caller.cpp caller_array.cpp filter_devices.cpp
  kept_samples.cpp mpi_hooks.cpp named_arrays.cpp
  new_parameters.cpp open_views.cpp pacer.cpp run.cpp solver.cpp)
target_link_libraries(halocline_api PUBLIC ${below} MPI::MPI_CXX ${CMAKE_DL_LIBS} PRIVATE fmt::fmt)

add_library(halocline_library SHARED)
target_link_libraries(halocline_library PUBLIC MPI::MPI_CXX PRIVATE halocline_api)
target_link_options(halocline_library PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(halocline_library INTERFACE cxx_std_17)
target_sources(halocline_library PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include
  FILES ../../include/halocline/array.hpp ../../include/halocline/error.hpp ../../include/halocline/halocline.hpp
        ../../include/halocline/options.hpp ../../include/halocline/array_filter.hpp
        ../../include/halocline/filter_spec.hpp)
set_target_properties(halocline_library PROPERTIES
  OUTPUT_NAME halocline EXPORT_NAME halocline LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
