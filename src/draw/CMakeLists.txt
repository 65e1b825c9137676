halocline_layer(draw
  SOURCES chart.cpp colour_map.cpp figure.cpp frame.cpp gif.cpp heat_map.cpp mean.cpp png.cpp raster.cpp
          svg.cpp
  ALONE Freetype::Freetype GIF::GIF PNG::PNG)
set(font ${CMAKE_CURRENT_SOURCE_DIR}/font/sans.ttf)
target_compile_definitions(halocline_draw PRIVATE HALOCLINE_FONT="${font}")
set_source_files_properties(raster.cpp PROPERTIES OBJECT_DEPENDS ${font})
