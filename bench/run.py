#!/usr/bin/env python3
"""Measures agents side by side on the same scripted work, and prints medians as a table. It needs Linux and tmux."""

import argparse
import fcntl
import os
import socket
import statistics
import struct
import sys
from pathlib import Path

import features
import workloads
from interfaces import INTERFACES
from model import call
from world import Codex, World

USUAL = ["start", "commands", "stream", "turns", "resume", "grep", "screen", "cold", "repo"]
FEATURES = [it.__name__ for it in features.FOR_ANY + features.FOR_COMMAND_LINE + features.FOR_PINION]
# The agents of these names can do only some of the work.
KNOWN = {
    "codex": USUAL[:3],
    "floor": USUAL[:4],
    "pi": USUAL + FEATURES[: -len(features.FOR_PINION)],
}


def only_loopback() -> None:
    """Moves into a network namespace of its own, so that no agent's update check leaves the machine."""
    if "BENCH_ISOLATED" not in os.environ:
        os.environ["BENCH_ISOLATED"] = "1"
        as_root = ["--map-root-user"] if os.geteuid() else []
        os.execvp("unshare", ["unshare", "--net", *as_root, sys.executable, *sys.argv])
    set_flags, up = 0x8914, 0x1
    fcntl.ioctl(socket.socket(), set_flags, struct.pack("16sH22x", b"lo", up))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="+", metavar="NAME=BINARY", help="codex, or any with pi's command line")
    parser.add_argument("--only", default=",".join(USUAL), help=f"also soak, or features: {', '.join(FEATURES)}")
    parser.add_argument("--runs", type=int, default=3, help="the agents take turns")
    parser.add_argument("--scale", type=int, default=1, help="multiplies each workload's size")
    parser.add_argument("--interface", choices=INTERFACES, default="json", help="pi has the first four")
    options = parser.parse_args()
    only_loopback()
    binaries = dict(agent.split("=", 1) for agent in options.agents)
    samples: dict[str, dict[str, list[float]]] = {}
    for workload in FEATURES if options.only == "features" else options.only.split(","):
        for name in list(binaries) * options.runs:
            if workload not in KNOWN.get(name, [workload]):
                continue
            world = (Codex if name == "codex" else World)(Path(binaries[name]).absolute(), options.interface)
            try:
                if workload not in ("start", "cold"):
                    # It fills the agent's caches, as on a machine where it is in daily use.
                    world.measure([world.shell("true"), *([] if name == "codex" else [call("read", path="none")])])
                for figure, value in getattr(features if workload in FEATURES else workloads, workload)(
                    world, options.scale
                ).items():
                    samples.setdefault(f"{workload}: {figure}", {}).setdefault(name, []).append(value)
            finally:
                world.close()
    print(f"| | {' | '.join(binaries)} |\n|---|{'---:|' * len(binaries)}")
    for row, cells in samples.items():
        medians = [f"{statistics.median(cells[name]):,.0f}" if name in cells else "" for name in binaries]
        print(f"| {row} | {' | '.join(medians)} |")


main()
