halocline_layer(filter SOURCES filter.cpp method.cpp program.cpp USES core lang)
