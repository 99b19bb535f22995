#!/usr/bin/env python3
"""Time the emulator: growth with the grid, kernels against scalar native code, and GEMMs.

    benchmarks/emulator.py [--need RATIO]

It runs target/release/wavesmith, or $WAVESMITH, and needs LLVM 22's clang. Times are processor
time, the least of five runs. With --need it fails if a plain run of an arithmetic loop takes over
RATIO times native code.
"""

import argparse
import json
import os
import random
import shlex
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
WAVESMITH = Path(os.environ.get("WAVESMITH", HERE.parent / "target/release/wavesmith")).resolve()
GROUPS, GROUP_SIZE, ROUNDS = 64, 256, 4000
LOOPS = {"integer": "-DINTEGER", "f32": "-DREAL=float", "f64": "-DREAL=double"}
WORKLOADS, WORKLOAD_GROUPS, WORKLOAD_WORDS = ("search", "orbits"), 256, 1 << 20
GPUS = ("gfx942", "gfx1201")
SIZE = 1024
GEMMS = (("gfx942", "f16"), ("gfx942", "f32"), ("gfx1201", "f16"))

Word = str | int | os.PathLike[str]


def run(*command: Word) -> bytes:
    return subprocess.run(
        [str(word) for word in command], check=True, stdout=subprocess.PIPE
    ).stdout


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    elapsed: float


def measure(*command: Word, output: Path = Path(os.devnull)) -> Cost:
    def once() -> Cost:
        words = [str(word) for word in command]
        redirect = (os.POSIX_SPAWN_OPEN, 1, output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        start = time.perf_counter()
        _, status, usage = os.wait4(
            os.posix_spawn(words[0], words, os.environ, file_actions=[redirect]), 0
        )
        if status:
            sys.exit(f"{shlex.join(words)} failed")
        elapsed = time.perf_counter() - start
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, elapsed)

    return Cost(*map(min, zip(*(once() for _ in range(5)), strict=True)))


def growth() -> None:
    """The example's additions, in a grid and in one ten times as large."""
    costs = []
    for groups in (10_000, 100_000):
        buffers = [f"out:{os.devnull}:{4 * 256 * groups}"] * 3
        grid: list[Word] = ["--groups", groups, "--group-size", 256]
        costs.append(
            measure(
                WAVESMITH,
                "run",
                HERE.parent / "examples/vector_add.s",
                *grid,
                *buffers,
                f"u32:{256 * groups}",
            )
        )
        seconds, megabytes, _ = costs[-1]
        print(f"vector_add, {groups} workgroups: {seconds:.3f} s, {megabytes:.0f} MiB")
    longer, larger, _ = (large / small for small, large in zip(*costs, strict=True))
    print(f"ten times the workgroups: {longer:.1f} times the time, {larger:.1f} times the memory")


def compile_all(source: Path, *options: str) -> None:
    """Leaves `native`, and a code object for each GPU."""
    clang = Path(run("llvm-config-22", "--bindir").decode().strip(), "clang")
    common: list[Word] = [clang, "-O2", "-ffp-contract=off", *options, source]
    run(*common, "-fno-vectorize", "-fno-slp-vectorize", "-lm", "-o", "native")
    for gpu in GPUS:
        run(*common, "--target=amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-nogpulib", "-o", f"{gpu}.co")


def compare(name: str, native: float, groups: int, *arguments: str) -> float:
    """Runs the code objects, which must write what `want` holds. Gives the worst plain ratio."""

    def emulate(gpu: str, *options: str) -> Cost:
        grid: list[Word] = ["--groups", groups, "--group-size", GROUP_SIZE]
        cost = measure(WAVESMITH, "run", f"{gpu}.co", *options, *grid, *arguments)
        if Path("got").read_bytes() != Path("want").read_bytes():
            sys.exit(f"{name} on {gpu} gives other results than native code")
        return cost

    worst = 0.0
    for gpu in GPUS:
        one, two = (emulate(gpu, f"--jobs={threads}") for threads in (1, 2))
        strict = emulate(gpu, "--strict")
        print(
            f"{name} on {gpu}: {one.seconds / native:.2f} times native code's {native:.3f} s, "
            f"strict {strict.seconds / native:.2f}; "
            f"two threads are {one.elapsed / two.elapsed:.2f} times as fast as one"
        )
        worst = max(worst, one.seconds / native)
    return worst


def loop(name: str, definition: str) -> float:
    compile_all(HERE / "arithmetic.c", definition)
    items = GROUPS * GROUP_SIZE
    native = measure("./native", items, ROUNDS, output=Path("want")).seconds
    return compare(f"{name} loop", native, GROUPS, f"out:got:{4 * items}", f"u32:{ROUNDS}")


def workload(name: str) -> None:
    compile_all(HERE / "workloads" / f"{name}.c")
    Path("in").write_bytes(random.Random(1).randbytes(4 * WORKLOAD_WORDS))
    output = f"out:got:{4 * WORKLOAD_GROUPS * GROUP_SIZE}"
    compare(name, measure("./native").seconds, WORKLOAD_GROUPS, "in:in", output)


def gemm(folder: Path, gpu: str, element: str) -> None:
    sizes: list[Word] = ["-m", SIZE, "-n", SIZE, "-k", SIZE]
    plan = json.loads(
        run(WAVESMITH, "gemm", f"-mcpu={gpu}", "--type", element, *sizes, "-o", folder / "gemm.s")
    )
    layout = struct.Struct(f"<{SIZE * SIZE}{'e' if element == 'f16' else 'f'}")
    values = random.Random(1).choices((-1, 0, 1), k=SIZE * SIZE)
    (folder / "matrix").write_bytes(layout.pack(*values))
    grid = [
        f"--{key.replace('_', '-')}={','.join(map(str, plan[key]))}"
        for key in ("groups", "group_size")
    ]
    buffers = [*[f"in:{folder / 'matrix'}"] * 3, f"out:-:{layout.size}"]
    arguments = [*buffers, *[f"u32:{SIZE}"] * 3, "f32:1", "f32:0"]
    seconds = measure(
        WAVESMITH, "run", folder / "gemm.s", *grid, *arguments, output=folder / "found"
    ).seconds
    output = (folder / "found").read_bytes()
    diagonal = [
        sum(a * b for a, b in zip(values[i * SIZE : (i + 1) * SIZE], values[i::SIZE], strict=True))
        for i in range(SIZE)
    ]
    if list(layout.unpack(output)[:: SIZE + 1]) != diagonal:
        sys.exit(f"the {element} GEMM for {gpu} gives wrong results")
    print(f"{SIZE}x{SIZE}x{SIZE} {element} GEMM for {gpu}: {seconds:.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--need", type=float, metavar="RATIO")
    need = parser.parse_args().need
    # First, while this process is small: a child starts with its parent's peak memory.
    growth()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        worst = max(loop(name, definition) for name, definition in LOOPS.items())
        for name in WORKLOADS:
            workload(name)
        for gpu, element in GEMMS:
            gemm(Path(folder), gpu, element)
        os.chdir(HERE)
    if need is not None and worst > need:
        sys.exit(f"a loop takes {worst:.2f} times as long as native code, not at most {need}")


if __name__ == "__main__":
    main()
