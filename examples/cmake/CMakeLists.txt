# A code object by CMake's ASM language: see docs/builds.md.
cmake_minimum_required(VERSION 3.20)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_ASM_COMPILER_TARGET amdgcn-amd-amdhsa)
project(kernels ASM)

# To CMake a code object is an executable. It has no rule for a shared library of assembly.
add_executable(vector_add ../vector_add.s)
set_target_properties(vector_add PROPERTIES SUFFIX .co)
# The last flag is for the -O and -D flags of the build type, which mean nothing to an assembler.
target_compile_options(vector_add PRIVATE -mcpu=gfx942 -mcode-object-version=5 -Qunused-arguments)
