halocline_layer(core SOURCES box.cpp error.cpp files.cpp layout.cpp tally.cpp text.cpp)
