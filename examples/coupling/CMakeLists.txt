cmake_minimum_required(VERSION 3.18)
project(Coupling CXX)

find_package(halocline 0.1 REQUIRED)

add_executable(thermostat thermostat.cpp)
target_link_libraries(thermostat PRIVATE halocline::halocline)
