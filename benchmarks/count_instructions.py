"""Counts the instructions that the NEON and AVX2 kernels execute per token, under QEMU.

Run `scripts/test-arm` first, which cross-compiles the kernels. The counts exclude calls into the C library.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

ARM_DIRECTORY = Path(__file__).resolve().parents[1] / "build/arm"
COMMANDS = {
    "avx2": (["qemu-x86_64", "-cpu", "max"], sys.executable, os.environ.get("PYTHONPATH", "")),
    "neon": (
        ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
        ARM_DIRECTORY / "python/bin/python",
        ARM_DIRECTORY / "site",
    ),
}
TOKEN_COUNT = 4096
PROGRAM = f"""
import pathlib, random, sys, gramsweep
rng = random.Random(0)
words = ["".join(rng.choices("abcdefghijklmnop", k=7)) for _ in range(2000)]
line = rng.choices(words, [rank**-0.5 for rank in range(1, 2001)], k={TOKEN_COUNT})
gramsweep.train([line], subwords=sys.argv[1], epochs=1, discard=1, mincount=1, batch_size=1024, threads=1)
print(pathlib.Path("/proc/self/maps").read_text())
"""


def count_instructions(instruction_set: str, subwords: str) -> int:
    emulator, python, python_path = COMMANDS[instruction_set]
    environment = os.environ | {"GRAMSWEEP_SIMD": instruction_set, "PYTHONPATH": str(python_path)}
    # Without address randomisation, the kernel is at the same address in both runs.
    emulator, program = ["setarch", "--addr-no-randomize", *emulator], [python, "-c", PROGRAM, subwords]
    maps = subprocess.check_output([*emulator, *program], env=environment, text=True)
    ranges = re.findall(rf"^(\w+)-(\w+) .*batches_{instruction_set}", maps, re.MULTILINE)
    log_options = ["-d", "in_asm,exec,nochain", "-dfilter", f"0x{ranges[0][0]}..0x{ranges[-1][1]}"]
    block_lengths, block, total = {}, None, 0
    with subprocess.Popen(
        [*emulator, *log_options, *program],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        for line in process.stderr:
            if line.startswith("Trace"):  # A block is executed.
                total += block_lengths[int(line.split("/")[1], 16)]
            elif line.startswith("IN:"):  # A block is translated, and its instructions follow.
                block = None
            elif match := re.match(r"0x(\w+):  (?:\w\w |\w{8} )+ +[a-z.]", line):
                if block is None:
                    block_lengths[block := int(match[1], 16)] = 0
                block_lengths[block] += 1
    return total


for subwords in ("none", "buckets"):
    counts = {name: count_instructions(name, subwords) / TOKEN_COUNT for name in COMMANDS}
    print(f"subwords {subwords}:", ", ".join(f"{name} {count:,.0f}" for name, count in counts.items()))
