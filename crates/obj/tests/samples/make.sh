#!/bin/sh
# Makes the samples with LLVM 22, whose programs must be first on PATH.
set -eu
cd "$(dirname "$0")"
clang -c --target=amdgcn-amd-amdhsa -mcpu=gfx900 -gz=zlib sample.s -o sample.o

bundle() {
    clang-offload-bundler --type=o --input=/dev/null --input=sample.o "$@" \
        --targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx900
}
bundle --output=plain.bundle
COMPRESSED_BUNDLE_FORMAT_VERSION=2 bundle --compress --output=version2.bundle
COMPRESSED_BUNDLE_FORMAT_VERSION=3 bundle --compress --output=version3.bundle

# A host file keeps a bundle for each of its sources, with padding between them.
clang -c --target=x86_64-linux-gnu -x assembler - -o host.o <<END
.section .hip_fatbin, "a"
.incbin "version3.bundle"
.p2align 8
.incbin "plain.bundle"
END

# Windows cuts the section's name short in a DLL, but not in an object.
clang -c --target=x86_64-pc-windows-msvc -x assembler - -o host.obj <<END
.section .hip_fatbin, "dr"
.incbin "version3.bundle"
.p2align 8
.incbin "plain.bundle"
END
lld-link /dll /noentry /noimplib /brepro host.obj /out:host.dll
