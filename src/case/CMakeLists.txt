halocline_layer(case
  SOURCES case.cpp case_files.cpp changes.cpp constants.cpp document.cpp entry.cpp excerpt.cpp initial.cpp
          kernels.cpp model.cpp points.cpp rules.cpp stability.cpp
  USES core lang
  ALONE tomlplusplus::tomlplusplus)
