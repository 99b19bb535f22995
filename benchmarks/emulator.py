#!/usr/bin/env python3
"""Time the emulator: arithmetic loops against scalar native code, and matrix multiplication.

    benchmarks/emulator.py [--need RATIO]

It runs target/release/wavesmith, or $WAVESMITH, and needs LLVM 22's clang. Times are processor
time, the least of five runs. With --need it fails if a loop takes more than RATIO times native code.
"""

import argparse
import json
import os
import random
import resource
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
WAVESMITH = os.environ.get("WAVESMITH", HERE.parent / "target/release/wavesmith")
GROUPS, GROUP_SIZE, ROUNDS = 64, 256, 4000
LOOPS = {"integer": "-DINTEGER", "f32": "-DREAL=float", "f64": "-DREAL=double"}
SIZE = 1024
GEMMS = (("gfx942", "f16"), ("gfx942", "f32"), ("gfx1201", "f16"))

Word = str | int | os.PathLike[str]


def run(*command: Word) -> bytes:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE).stdout


def timed(*command: Word) -> tuple[float, bytes]:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    times = []
    for _ in range(5):
        start = used()
        output = run(*command)
        times.append(used() - start)
    return min(times), output


def loop(folder: Path, name: str, definition: str) -> float:
    clang = Path(run("llvm-config-22", "--bindir").decode().strip(), "clang")
    common: list[Word] = [clang, "-O2", "-ffp-contract=off", definition, HERE / "arithmetic.c"]
    run(*common, "-fno-vectorize", "-fno-slp-vectorize", "-o", folder / "native")
    run(*common, "--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib", "-o", folder / "loop.co")
    items = GROUPS * GROUP_SIZE
    native, expected = timed(folder / "native", items, ROUNDS)
    grid: list[Word] = ["--groups", GROUPS, "--group-size", GROUP_SIZE]
    emulated, found = timed(WAVESMITH, "run", folder / "loop.co", *grid, f"out:-:{4 * items}", f"u32:{ROUNDS}")
    if found != expected:
        sys.exit(f"the {name} loop gives other results than native code")
    print(f"{name} loop: native {native:.3f} s, emulated {emulated:.3f} s, ratio {emulated / native:.2f}")
    return emulated / native


def gemm(folder: Path, gpu: str, element: str) -> None:
    sizes: list[Word] = ["-m", SIZE, "-n", SIZE, "-k", SIZE]
    plan = json.loads(run(WAVESMITH, "gemm", f"-mcpu={gpu}", "--type", element, *sizes, "-o", folder / "gemm.s"))
    layout = struct.Struct(f"<{SIZE * SIZE}{'e' if element == 'f16' else 'f'}")
    values = random.Random(1).choices((-1, 0, 1), k=SIZE * SIZE)
    (folder / "matrix").write_bytes(layout.pack(*values))
    grid = [f"--{key.replace('_', '-')}={','.join(map(str, plan[key]))}" for key in ("groups", "group_size")]
    buffers = [*[f"in:{folder / 'matrix'}"] * 3, f"out:-:{layout.size}"]
    seconds, output = timed(WAVESMITH, "run", folder / "gemm.s", *grid, *buffers, *[f"u32:{SIZE}"] * 3, "f32:1", "f32:0")
    diagonal = [sum(a * b for a, b in zip(values[i * SIZE : (i + 1) * SIZE], values[i::SIZE])) for i in range(SIZE)]
    if list(layout.unpack(output)[:: SIZE + 1]) != diagonal:
        sys.exit(f"the {element} GEMM for {gpu} gives wrong results")
    print(f"{SIZE}x{SIZE}x{SIZE} {element} GEMM for {gpu}: {seconds:.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--need", type=float, metavar="RATIO")
    need = parser.parse_args().need
    with tempfile.TemporaryDirectory() as folder:
        worst = max(loop(Path(folder), name, definition) for name, definition in LOOPS.items())
        for gpu, element in GEMMS:
            gemm(Path(folder), gpu, element)
    if need is not None and worst > need:
        sys.exit(f"a loop takes {worst:.2f} times as long as native code, not at most {need}")


if __name__ == "__main__":
    main()
