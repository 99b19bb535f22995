#!/usr/bin/env python3
"""Rewrite the verdicts in these case files with those of llvm-mc 22.

    record.py FILE...

`[GPU,FEATURES]` starts the cases of a target. A case is an instruction, to which this script adds
    <=> BYTES     LLVM accepts it, and disassembles the bytes to the same words
    => BYTES      LLVM accepts it
    => rejected
"""

import re
import subprocess
import sys
from pathlib import Path


def llvm_mc(target: str, lines: list[str], *flags: str) -> tuple[list[tuple[str, str]], str]:
    """The text and bytes of each instruction that it lists, and its errors."""
    gpu, _, features = target.partition(",")
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={gpu}", f"-mattr={features}"]
    command += ["-show-encoding", *flags]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    return re.findall(r"^\s*(.*?)\s*; encoding: (.*)", done.stdout, re.MULTILINE), done.stderr


def verdicts(target: str, lines: list[str]) -> list[str]:
    listed, errors = llvm_mc(target, lines)
    refused = {int(number) for number in re.findall(r"<stdin>:(\d+):\d+: error", errors)}
    encodings = [encoding for _, encoding in listed]
    disassembled = set(llvm_mc(target, encodings, "-disassemble")[0])
    rows = []
    for number, line in enumerate(lines, 1):
        if number in refused:
            rows.append(f"{line} => rejected")
            continue
        encoding = encodings.pop(0)
        arrow = "<=>" if (line, encoding) in disassembled else "=>"
        rows.append(f"{line} {arrow} {''.join(re.findall('0x(..)', encoding))}")
    return rows


def record(section: str) -> str:
    header, *rows = section.splitlines()
    lines = [re.split(" <?=> ", row)[0] for row in rows]
    return "\n".join([header, *verdicts(header.strip("[]"), lines)])


for path in map(Path, sys.argv[1:]):
    path.write_text("\n\n".join(map(record, path.read_text().strip().split("\n\n"))) + "\n")
