# Tests of an installed libwavesmith_c, found as a user's project finds it:
#
#     cmake -S crates/capi/tests/c -B BUILD -DCMAKE_PREFIX_PATH=PREFIX
#     cmake --build BUILD && ctest --test-dir BUILD --output-on-failure
cmake_minimum_required(VERSION 3.16)
project(wavesmith_c_tests C)
enable_testing()
add_compile_options(-Wall -Wextra -Werror)

find_package(wavesmith 0.1 REQUIRED)

function(add_c_test name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_c_test(own_shared own.c wavesmith::wavesmith Threads::Threads)
add_c_test(own_static own.c wavesmith::static)
add_c_test(comgr comgr.c wavesmith::wavesmith)

function(add_log_test program)
  add_test(NAME ${program}_log COMMAND ${program})
  set_tests_properties(${program}_log PROPERTIES ENVIRONMENT AMD_COMGR_REDIRECT_LOGS=${program}.log)
endfunction()

add_log_test(comgr)

# AMD's comgr is the judge: of our values by its header, and of the test itself by its library.
find_path(AMD_HEADER amd_comgr.h)
find_library(AMD_LIBRARY amd_comgr)
if(AMD_HEADER AND AMD_LIBRARY)
  add_c_test(comgr_amd_header comgr.c wavesmith::wavesmith)
  add_c_test(comgr_amd_library comgr.c ${AMD_LIBRARY})
  target_compile_definitions(comgr_amd_header PRIVATE AMD_HEADER)
  target_compile_definitions(comgr_amd_library PRIVATE AMD_HEADER AMD_LIBRARY)
  add_log_test(comgr_amd_library)

  add_c_test(beside_amd_shared beside_amd.c wavesmith::wavesmith ${CMAKE_DL_LIBS})
  add_c_test(beside_amd_static beside_amd.c wavesmith::static)
  set_target_properties(beside_amd_static PROPERTIES ENABLE_EXPORTS ON)
  set_source_files_properties(beside_amd.c PROPERTIES
    COMPILE_DEFINITIONS AMD_LIBRARY_PATH="${AMD_LIBRARY}")
endif()
