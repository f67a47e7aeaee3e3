# First make the model: clconvc compile edges.seg --target mali-g610 --emit c -o edges
cmake_minimum_required(VERSION 3.13)
project(edges C)

find_package(clconv 0.2 REQUIRED)

add_executable(edges main.c edges.c)
target_include_directories(edges PRIVATE .)
target_link_libraries(edges PRIVATE clconv::runtime)
