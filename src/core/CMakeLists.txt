halocline_layer(core 
  SOURCES array_name.cpp box.cpp element.cpp error.cpp files.cpp fit.cpp layout.cpp number_table.cpp tally.cpp text.cpp)
