#!/usr/bin/env python3
"""Write crates/wavesmith/hot-functions.ld, from the functions that the `clang` drop-in runs.

The manifest is as for assemble.py, and a sample of its sources is used. It needs valgrind. A list
that is out of date does no harm: it only saves less.
"""

import argparse
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from assemble import ROOT, Source, assembling, read_manifest

SAMPLE_SIZE = 24
# The copies of a generic function share a pattern, so one with many unused copies is left out.
MOST_UNUSED_BYTES = 16 << 10
HEADING = """\
/* Written by benchmarks/hot_functions.py. It lays the functions that assemble a kernel side by
   side, since a run pays for each stretch of the program that it touches. */
"""


def functions_run(wavesmith: Path, source: Source, folder: Path) -> set[str]:
    profile = folder / "profile"
    callgrind = ["valgrind", "-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]
    command = assembling([wavesmith, "clang"], source, str(folder / "a.o"))
    subprocess.run([*callgrind, f"--callgrind-out-file={profile}", *command], check=True)
    return set(re.findall(r"^fn=(_ZN[^'\n]+)", profile.read_text(), re.MULTILINE))


def pattern(symbol: str) -> str:
    """Leaves open the hash, which changes with each build."""
    return re.sub(r"17h[0-9a-f]{16}E.*", "17h*", symbol)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--wavesmith", type=Path, default=ROOT / "target/release/wavesmith")
    arguments = parser.parse_args()
    sources = read_manifest(arguments.manifest)

    used: set[str] = set()
    with tempfile.TemporaryDirectory() as folder:
        for source in sources[:: max(1, len(sources) // SAMPLE_SIZE)]:
            used |= functions_run(arguments.wavesmith, source, Path(folder))

    unused_bytes: Counter[str] = Counter()
    symbols = subprocess.check_output(["nm", "--print-size", arguments.wavesmith], text=True)
    for size, symbol in re.findall(r"^\w+ (\w+) [tT] (\S+)$", symbols, re.MULTILINE):
        if symbol not in used:
            unused_bytes[pattern(symbol)] += int(size, 16)

    patterns = sorted({pattern(symbol) for symbol in used})
    kept = (name for name in patterns if unused_bytes[name] <= MOST_UNUSED_BYTES)
    rows = "".join(f"    .text*.{name}\n" for name in kept)
    script = f"{HEADING}SECTIONS {{\n  .text.hot : {{ *(\n{rows}  ) }}\n}} INSERT BEFORE .text;\n"
    (ROOT / "crates/wavesmith/hot-functions.ld").write_text(script)


if __name__ == "__main__":
    main()
