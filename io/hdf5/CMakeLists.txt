halocline_layer(hdf5
  SOURCES handles.cpp imports.cpp lzf_filter.cpp parallel_file.cpp read_back.cpp shared_file.cpp striping.cpp
          write_guard.cpp
  USES decomposition
  ALONE ${HDF5_HL_LIBRARIES} HDF5::HDF5 MPI::MPI_CXX ${XXHASH_LIBRARY} ${LZF_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(halocline_hdf5 SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${LZF_INCLUDE_DIR})
