# A project that knows only of AMD's comgr, and finds it as rocRoller does:
#
#     cmake -S crates/capi/tests/comgr_client -B BUILD -DCMAKE_PREFIX_PATH=PREFIX/lib/wavesmith/comgr
cmake_minimum_required(VERSION 3.16)
project(comgr_client CXX)
set(CMAKE_CXX_STANDARD 20)
add_compile_options(-Wall -Wextra -Werror)

find_package(amd_comgr REQUIRED)

add_executable(client client.cpp)
target_link_libraries(client PRIVATE amd_comgr)
