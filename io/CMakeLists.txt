halocline_layer(io
  SOURCES array_file.cpp checkpoint.cpp diagnostics_file.cpp fitted_array.cpp hdf5.cpp
          hdf5_conventions.cpp hdf5_file.cpp output_queue.cpp parallel_file.cpp probe_file.cpp raw_file.cpp result_directory.cpp results.cpp
          snapshot.cpp tiff_file.cpp volume_writer.cpp xdmf.cpp
  USES core decomposition
  ALONE ${HDF5_HL_LIBRARIES} HDF5::HDF5 MPI::MPI_CXX TIFF::TIFF)
