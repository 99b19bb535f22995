#!/usr/bin/env python3
"""Assemble and disassemble an HSAIL module with wavesmith and with HSAILasm, turn about.

Both validate. Exits 1 if the outputs differ, or if assembling is not --need times as fast.
"""

import argparse
import filecmp
import os
import statistics
import sys
import tempfile
from pathlib import Path


def processor_ms(command: list[str]) -> float:
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return (usage.ru_utime + usage.ru_stime) * 1e3


def compare(tools: dict[str, list[str]], action: str, source: str, runs: int) -> float:
    """Print the median time of each tool, whose output is NAME-ACTION, and give the ratio."""
    commands = [[*tool, action, source, "-o", name + action] for name, tool in tools.items()]
    rounds = [[processor_ms(command) for command in commands] for _ in range(runs)]
    if not filecmp.cmp("theirs" + action, "ours" + action, shallow=False):
        sys.exit(f"the outputs of {action} differ")
    theirs, ours = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"{action:14}{theirs:9.1f}{ours:11.1f}{theirs / ours:7.1f}")
    return float(theirs / ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", type=Path, help="such as HSAIL-Tools' CORE-full-large.hsail")
    parser.add_argument("--wavesmith", type=Path, default=Path("target/release/wavesmith"))
    parser.add_argument("--runs", type=int, default=41)
    parser.add_argument("--need", type=float, default=3)
    arguments = parser.parse_args()
    module = str(arguments.module.resolve())
    tools = {"theirs": ["HSAILasm"], "ours": [str(arguments.wavesmith.resolve()), "HSAILasm"]}

    print(f"{'processor ms':14}{'HSAILasm':>9}{'wavesmith':>11}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        ratio = compare(tools, "-assemble", module, arguments.runs)
        compare(tools, "-disassemble", "theirs-assemble", arguments.runs)
    sys.exit(ratio < arguments.need)


if __name__ == "__main__":
    main()
