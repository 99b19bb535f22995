#!/bin/sh
# Writes GPU.s: the instructions that clang 22 makes of chain.c.
cd "$(dirname "$0")"
for gpu in gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1201 gfx1250; do
    clang-22 --target=amdgcn-amd-amdhsa -mcpu=$gpu -nogpulib -O2 -S chain.c -o - |
        sed -n '/^chain:/,/s_endpgm/s/^\t//p' >$gpu.s
done
