if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.26)
  set(stable_abi OPTIONAL_COMPONENTS Development.SABIModule)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${stable_abi})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE installed_nanobind OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
# scripts/test puts one in the build directory.
find_package(nanobind CONFIG REQUIRED HINTS ${installed_nanobind} ${PROJECT_BINARY_DIR}/test-modules/nanobind/cmake)

halocline_uses(below python ir case device decomposition schedule kernels hdf5 formats runtime solver convolve api)
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(halocline_python STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE NB_DOMAIN halocline ${sources})
target_include_directories(halocline_python PRIVATE src)
target_link_libraries(halocline_python PRIVATE ${below} fmt::fmt OpenMP::OpenMP_CXX)
target_link_options(halocline_python PRIVATE LINKER:--exclude-libs,ALL)
target_compile_options(halocline_python PRIVATE $<$<CONFIG:Release>:-O1>)

# With this folder of the build on PYTHONPATH, the package can be imported from there.
set(package ${CMAKE_CURRENT_BINARY_DIR}/halocline)
set_target_properties(halocline_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/halocline CONFIGURE_DEPENDS
  halocline/*.py halocline/*.pyi halocline/py.typed)
foreach(file IN LISTS files)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/halocline/${file})
  add_custom_command(OUTPUT ${package}/${file} DEPENDS ${source}
    COMMAND ${CMAKE_COMMAND} -E copy ${source} ${package}/${file} COMMENT "Copying halocline/${file}" VERBATIM)
endforeach()
list(TRANSFORM files PREPEND ${package}/)
add_custom_target(halocline_python_files DEPENDS ${files})
add_dependencies(halocline_python halocline_python_files)

if(SKBUILD)
  install(TARGETS halocline_python LIBRARY DESTINATION halocline COMPONENT python)
  install(TARGETS halocline RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
