halocline_layer(case
  SOURCES case.cpp constants.cpp document.cpp entry.cpp excerpt.cpp initial.cpp rules.cpp
  USES core lang
  ALONE tomlplusplus::tomlplusplus)
