halocline_layer(io
  SOURCES array_file.cpp fitted_array.cpp hdf5.cpp probe_file.cpp results.cpp snapshot.cpp xdmf.cpp
  USES core decomposition
  ALONE ${HDF5_HL_LIBRARIES} HDF5::HDF5 MPI::MPI_CXX)
