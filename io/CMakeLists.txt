halocline_layer(io
  SOURCES array_file.cpp hdf5.cpp results.cpp snapshot.cpp xdmf.cpp
  USES core decomposition
  ALONE ${HDF5_HL_LIBRARIES} HDF5::HDF5 MPI::MPI_CXX)
