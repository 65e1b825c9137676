halocline_layer(draw SOURCES chart.cpp frame.cpp svg.cpp USES core)
