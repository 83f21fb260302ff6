#!/usr/bin/env python3
"""Writes cli/link/hot-functions.ld anew, from the functions that the usual workloads call. It needs Linux on x86-64.

The file has patterns for the names of functions, without the hashes that change with each compiler and dependency.
"""

import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import tracer
import workloads
from model import call
from world import World

ROOT = Path(__file__).resolve().parent.parent
# Each group of workloads gets the functions that no earlier group has.
GROUPS = [["start"], ["commands", "turns", "stream", "resume"], ["screen"], ["grep", "cold"]]
# A pattern may take in this many bytes of other functions, for each name that it stands for.
SPARE_BYTES = 400
SHORTEST_PATTERN = 12


@dataclass
class Function:
    address: int
    size: int
    crate: str
    name: str


def link(map_file: Path) -> Path:
    build = ["rustc", "--release", "--locked", "--package", "pinion-cli", "--bin", "pinion"]
    subprocess.run([ROOT / "scripts/cargo", *build, "--", f"-Clink-arg=-Wl,-Map={map_file}"], check=True)
    return ROOT / "target/release/pinion"


def functions_in(map_file: Path) -> Iterator[Function]:
    line = re.compile(r"^ *(\w+) +\w+ +(\w+) +\d+ +\S*/(\w+)-[0-9a-f]{16}\S*:\(\.text\.(\S+)\)$", re.MULTILINE)
    for address, size, crate, name in line.findall(map_file.read_text()):
        if int(size, 16):
            yield Function(int(address, 16), int(size, 16), crate, re.split(r"17h[0-9a-f]{16}E|Cs\w{9,11}_", name)[0])


def called_by(group: list[str], binary: Path, addresses: list[int], folder: Path) -> set[int]:
    copy, log, wrapper = folder / "pinion", folder / "log", folder / "traced"
    tracer.add_breakpoints(binary, copy, addresses)
    command = [sys.executable, tracer.__file__, str(binary), str(copy), str(log)]
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    wrapper.chmod(0o755)
    log.write_text("")
    for workload in group:
        world = World(binary, "json")
        try:
            world.measure([world.shell("true"), call("read", path="none")])
            world.binary = wrapper
            getattr(workloads, workload)(world, 1)
        finally:
            world.close()
    return set(map(int, log.read_text().split()))


def patterns(sizes: list[tuple[str, int]], hot: set[str], length: int = SHORTEST_PATTERN) -> Iterator[str]:
    """The shortest prefixes that cover the hot ones of these sorted names, and little else."""
    for prefix, members in groupby(sizes, lambda entry: entry[0][:length]):
        group = list(members)
        if count := sum(name in hot for name, _ in group):
            spare = sum(size for name, size in group if name not in hot)
            if spare <= SPARE_BYTES * count:
                yield prefix
            else:
                yield from patterns(group, hot, length + 1)


def rules(functions: list[Function], called: set[int]) -> Iterator[str]:
    """Takes what the rules cover out of `functions`."""
    crates: dict[str, list[Function]] = defaultdict(list)
    for function in functions:
        crates[function.crate].append(function)
    functions.clear()
    for crate, own in sorted(crates.items()):
        sizes: dict[str, int] = defaultdict(int)
        for function in own:
            sizes[function.name] += function.size
        found = tuple(patterns(sorted(sizes.items()), {it.name for it in own if it.address in called}))
        functions.extend(it for it in own if not it.name.startswith(found))
        if found:
            yield f"*/{crate}-*({' '.join(f'.text.{prefix}*' for prefix in found)})"


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        binary = link(folder / "map")
        functions = list(functions_in(folder / "map"))
        addresses = [function.address for function in functions]
        lines = [rule for group in GROUPS for rule in rules(functions, called_by(group, binary, addresses, folder))]
    note = "/* bench/order.py writes this file. cli/build.rs says what it is for. */"
    script = [note, "SECTIONS { .text.hot : {", "*(.text)", *lines, "} } INSERT AFTER .text;"]
    (ROOT / "cli/link/hot-functions.ld").write_text("\n".join(script) + "\n")


main()
