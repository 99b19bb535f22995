#!/bin/sh
# Installs what `cargo build --release` built: the program with its manual pages and completions,
# and the C library with its headers and its pkg-config and CMake files. PREFIX can be moved later.
set -eu

if [ $# -lt 1 ] || [ "${1#-}" != "$1" ]; then
    echo "usage: $0 PREFIX [BUILD-FOLDER]" >&2
    exit 2
fi
root=$(dirname "$0")
prefix=$1
built=${2:-${CARGO_TARGET_DIR:-$root/target}/release}
program=$built/wavesmith
capi=$root/crates/capi

if [ ! -x "$program" ] || [ ! -f "$built/libwavesmith_c.a" ]; then
    echo "$0: $built lacks the program or the library: run \`cargo build --release\` first" >&2
    exit 1
fi
version=$("$program" --version | cut -d' ' -f2)

# copy MODE FOLDER FILE...
copy() {
    mode=$1 folder=$prefix/$2
    shift 2
    mkdir -p "$folder"
    install -m "$mode" "$@" "$folder"
}

# save FILE COMMAND...
save() {
    file=$prefix/$1
    shift
    mkdir -p "$(dirname "$file")"
    "$@" >"$file"
}

copy 755 bin "$program" "$program-hip-devices"
"$program" man --folder "$prefix/share/man/man1"
save share/bash-completion/completions/wavesmith "$program" completions bash
save share/zsh/site-functions/_wavesmith "$program" completions zsh
save share/fish/vendor_completions.d/wavesmith.fish "$program" completions fish

# A program that exported the static library's comgr functions would capture AMD's inner calls.
shared=so hide=-Wl,--exclude-libs,libwavesmith_c.a
[ "$(uname)" != Darwin ] || shared=dylib hide=
copy 755 lib "$built/libwavesmith_c.$shared"
copy 644 lib "$built/libwavesmith_c.a"
copy 644 include "$capi"/include/*.h
# What bears AMD's names lies in a folder of ours, where only those find it who ask for it.
comgr=wavesmith/comgr
save "lib/$comgr/include/amd_comgr/amd_comgr.h" cat "$capi/include/wavesmith_comgr.h"
for path in pkgconfig/wavesmith.pc \
    cmake/wavesmith/wavesmith-config.cmake cmake/wavesmith/wavesmith-config-version.cmake \
    "$comgr/lib/cmake/amd_comgr/amd_comgr-config.cmake" \
    "$comgr/lib/cmake/amd_comgr/amd_comgr-config-version.cmake"; do
    save "lib/$path" sed "s/@VERSION@/$version/; s/@HIDE@/$hide/" "$capi/packaging/${path##*/}.in"
done
