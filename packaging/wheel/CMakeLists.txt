add_library(halocline_older_symbols STATIC older_symbols.c)
target_link_options(halocline_older_symbols INTERFACE
  LINKER:--wrap=hypot,--wrap=_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE LINKER:--undefined=__wrap_hypot)
foreach(target halocline halocline_python)
  target_link_libraries(${target} PRIVATE halocline_older_symbols)
endforeach()
