halocline_layer(support
  SOURCES array_axis.cpp array_name.cpp descriptor.cpp directory_lock.cpp element.cpp files.cpp known_files.cpp
          number_table.cpp process.cpp suggestions.cpp table_numbers.cpp text.cpp text_lines.cpp text_table.cpp)
