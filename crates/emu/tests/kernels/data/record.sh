#!/usr/bin/env bash
# Compiles launch.c with LLVM 22's clang. GPUs that can preload arguments do.
set -euo pipefail
cd "$(dirname "$0")"
for target in gfx900 gfx942 gfx1030+wave64 gfx1100 gfx1201 gfx1250; do
    flags=("-mcpu=${target%+*}")
    if [[ $target == *+wave64 ]]; then flags+=(-mwavefrontsize64); fi
    "$(llvm-config-22 --bindir)/clang" --target=amdgcn-amd-amdhsa "${flags[@]}" -nogpulib -O2 -S \
        -fno-verbose-asm -fno-ident -mllvm -amdgpu-kernarg-preload-count=4 launch.c -o "compiled/$target.s"
done
"$(llvm-config-22 --bindir)/clang" --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O2 -S -gline-tables-only \
    -fdebug-info-for-profiling -fdebug-compilation-dir=. -fno-verbose-asm -fno-ident calls.cpp -o calls.s
