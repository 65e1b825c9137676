halocline_layer(formats
  SOURCES array_file.cpp cell_size.cpp fitted_array.cpp hdf5_attributes.cpp hdf5_file.cpp hdf5_links.cpp
          netcdf_classic.cpp netcdf_file.cpp packing.cpp raw_file.cpp readers.cpp section.cpp slice_names.cpp
          slice_stack.cpp table_file.cpp volume_writer.cpp output/block_stores.cpp output/compressed_store.cpp
          output/descriptions.cpp
          output/destination.cpp output/hdf5_layout.cpp output/hidden_files.cpp output/picture.cpp
          output/slice_store.cpp output/store.cpp output/tiff_layout.cpp tiff/imagej_series.cpp
          tiff/microscope_series.cpp tiff/ome_series.cpp tiff/pages.cpp tiff/series.cpp tiff/tags.cpp
          tiff/tiff_file.cpp tiff/tifffile_series.cpp
  USES decomposition hdf5
  ALONE ${HDF5_HL_LIBRARIES} HDF5::HDF5 MPI::MPI_CXX TIFF::TIFF ZLIB::ZLIB pugixml::pugixml
        nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_include_directories(halocline_formats SYSTEM PRIVATE ${NETCDF_INCLUDE_DIR})
target_compile_definitions(halocline_formats PRIVATE HALOCLINE_NETCDF_LIBRARY="${HALOCLINE_NETCDF_LIBRARY}")
