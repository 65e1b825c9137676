halocline_layer(core SOURCES box.cpp error.cpp files.cpp fit.cpp layout.cpp number_table.cpp tally.cpp text.cpp)
