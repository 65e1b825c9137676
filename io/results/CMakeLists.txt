halocline_layer(results
  SOURCES checkpoint.cpp diagnostics_file.cpp directory_claim.cpp output_queue.cpp probe_file.cpp
          probe_journal.cpp result_directory.cpp results.cpp snapshot.cpp stored_array.cpp view_file.cpp
          view_hdf5.cpp view_journal.cpp view_strips.cpp write_rate.cpp xdmf.cpp
  USES decomposition hdf5
  ALONE ${HDF5_HL_LIBRARIES} HDF5::HDF5 MPI::MPI_CXX nlohmann_json::nlohmann_json)
