halocline_layer(case COLD
  SOURCES amplification.cpp case.cpp case_files.cpp changes.cpp components.cpp constants.cpp document.cpp
          entry.cpp excerpt.cpp expand_document.cpp expansion.cpp face_tables.cpp frozen_places.cpp
          initial.cpp input_coordinates.cpp kernels.cpp linear_step.cpp model.cpp names.cpp output_arrays.cpp
          output_options.cpp overrides.cpp points.cpp regions.cpp rules.cpp sections.cpp stability.cpp
          timing.cpp toml_text.cpp traces.cpp views.cpp wall_notes.cpp
  USES ir transforms frontend
  ALONE Eigen3::Eigen tomlplusplus::tomlplusplus)
# An Entry shares its value with its parent, so a reference into a temporary one stays good.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  target_compile_options(halocline_case PUBLIC -Wno-dangling-reference)
endif()
