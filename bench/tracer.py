"""Finds out which functions of a program run, with a breakpoint at the start of each. It needs Linux on x86-64."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
from pathlib import Path

BREAKPOINT = 0xCC
TRACE_ME, PEEK_TEXT, PEEK_USER, POKE_TEXT, POKE_USER, CONTINUE, SET_OPTIONS = 0, 1, 3, 4, 6, 7, 0x4200
FOLLOW_THREADS_FORKS_AND_EXECS = 0x1E
WAIT_FOR_ALL = 0x40000000
INSTRUCTION_POINTER = 16 * 8

ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes, ptrace.restype = [ctypes.c_ulong] * 4, ctypes.c_ulong


def text_shift(binary: Path) -> int:
    """How much higher the code lies in memory than in the file."""
    listed = subprocess.run(["readelf", "-SW", binary], capture_output=True, text=True, check=True).stdout
    address, offset = listed.split(" .text ")[1].split()[1:3]
    return int(address, 16) - int(offset, 16)


def add_breakpoints(binary: Path, copy: Path, addresses: list[int]) -> None:
    data, shift = bytearray(binary.read_bytes()), text_shift(binary)
    for address in addresses:
        data[address - shift] = BREAKPOINT
    copy.write_bytes(data)
    copy.chmod(0o755)


def trace(binary: Path, copy: Path, log: Path, arguments: list[str]) -> int:
    """Runs the copy, and appends the address of each function to the log, when a process first calls it."""
    original, shift = binary.read_bytes(), text_shift(binary)
    if not (child := os.fork()):
        ptrace(TRACE_ME, 0, 0, 0)
        os.execv(copy, [str(copy), *arguments])
    os.waitpid(child, 0)
    ptrace(SET_OPTIONS, child, 0, FOLLOW_THREADS_FORKS_AND_EXECS)
    ptrace(CONTINUE, child, 0, 0)
    code = 1
    # A process that outlived its tracer would die at its next breakpoint.
    with log.open("a", buffering=1) as out, contextlib.suppress(ChildProcessError):
        while True:
            pid, status = os.waitpid(-1, WAIT_FOR_ALL)
            if not os.WIFSTOPPED(status):
                code = os.waitstatus_to_exitcode(status) if pid == child else code
                continue
            received = os.WSTOPSIG(status)
            if status >> 8 == signal.SIGTRAP:
                at = ptrace(PEEK_USER, pid, INSTRUCTION_POINTER, 0) - 1
                with open(f"/proc/{pid}/maps") as maps:
                    address = at - int(maps.readline().split("-")[0], 16)
                ptrace(POKE_TEXT, pid, at, ptrace(PEEK_TEXT, pid, at, 0) & ~0xFF | original[address - shift])
                ptrace(POKE_USER, pid, INSTRUCTION_POINTER, at)
                print(address, file=out)
            ptrace(CONTINUE, pid, 0, 0 if received in (signal.SIGTRAP, signal.SIGSTOP) else received)
    return code


if __name__ == "__main__":
    sys.exit(trace(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:]))
