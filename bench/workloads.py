"""The work that every session does. `scale` multiplies its size."""

import json
import os
import shlex
import subprocess
import sys
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

from model import Reply, call
from world import Figures, World, family, megabytes, until


def start(world: World, scale: int) -> Figures:
    """One prompt and one short reply. The first run has an empty home."""
    first = world.measure([])
    return world.measure([]) | {"first run, wall ms": first["wall ms"]}


def commands(world: World, scale: int) -> Figures:
    """100 turns of one trivial shell command."""
    figures = world.measure([world.shell(f"echo $((1000000 + {turn}))") for turn in range(100 * scale)])
    assert world.was_sent(str(1_000_000 + 100 * scale - 1))
    return figures


def stream(world: World, scale: int) -> Figures:
    """One reply of 20,000 deltas."""
    world.set_window(200_000 * scale)
    figures = world.measure([Reply("word " * 20_000 * scale, world.shell("true").calls, piece=5)])
    assert world.was_sent("word " * (20_000 * scale - 1))
    return figures


def turns(world: World, scale: int) -> Figures:
    """200 turns that each read a 4 KB file, so the context grows to 800 KB."""
    world.set_window(2_000_000 * scale)
    for number in range(200 * scale):
        world.write(f"{number}.txt", f"file {number:03} has a line of forty bytes here\n" * 100)
    figures = world.measure([call("read", path=f"{number}.txt") for number in range(200 * scale)])
    assert world.was_sent(f"file {200 * scale - 1}")
    return figures


def resume(world: World, scale: int) -> Figures:
    """Goes on with a 100 MB session of 50,000 entries, whose last compaction keeps 20."""
    when, count, path = "2026-01-01T00:00:00.000Z", 50_000 * scale, world.work / "big.jsonl"
    with path.open("w") as file:

        def add(kind: str, number: int, **fields: object) -> None:
            links = {"id": f"e{number}", "parentId": f"e{number - 1}" if number else None, "timestamp": when}
            print(json.dumps({"type": kind, **links, **fields}, separators=(",", ":")), file=file)

        header = {"type": "session", "version": 3, "id": "0190a000-0000-7000-8000-000000000001", "timestamp": when}
        print(json.dumps(header | {"cwd": str(world.work)}), file=file)
        for number in range(count):
            add(
                "message", number, message={"role": "user", "content": f"n{number} " + "a line\n" * 230, "timestamp": 1}
            )
        add("compaction", count, summary="the past", firstKeptEntryId=f"e{count - 20}", tokensBefore=1)
    figures = world.measure([], "--session", str(path))
    assert world.was_sent(f"n{count - 20} ") and not world.was_sent(f"n{count - 21} ")
    return figures


def grep(world: World, scale: int) -> Figures:
    """The fastest of five searches of 10,000 files (200 MB), timed between requests."""
    for number in range(10_000 * scale):
        needle = "fn needle_42() {}\n" if number == 7 else ""
        world.write(f"d{number % 100}/f{number}.rs", "fn handle(request: Request) -> Reply {}\n" * 500 + needle)
    world.configure(defaultTools=["grep"])
    world.measure([call("grep", pattern=r"fn needle_\d+")] * 5)
    assert world.was_sent("f7.rs:501")
    times = world.model.times
    return {"wall ms": min(later - earlier for earlier, later in pairwise(times)) * 1000}


def screen(world: World, scale: int) -> Figures:
    """In tmux at 100 by 40: the first frame, and then 100 KB of Markdown at 1,000 deltas a second."""

    def tmux(*arguments: str) -> str:
        command = ["tmux", "-u", "-S", str(world.root / "tmux"), *arguments]
        return subprocess.run(command, env=world.env, capture_output=True, text=True, check=False).stdout

    block = (
        '## Title\n\nSome **bold** text and `code` in a sentence.\n\n```rust\nfn main() { println!("hi"); }\n```\n\n'
    )
    world.model.script[:] = [Reply(block * 1000 * scale + "the-very-end", piece=20, pause=0.001)]
    command = "exec " + shlex.join(world.interactive())
    began = time.monotonic()
    try:
        tmux("new-session", "-d", "-x", "100", "-y", "40", "-c", str(world.work), command)
        until(lambda: "200k" in tmux("capture-pane", "-p"))
        ready, pid = time.monotonic() - began, int(tmux("display", "-p", "#{pane_pid}"))
        for key in ["go", "Enter"]:
            time.sleep(0.15)
            tmux("send-keys", key)
        until(lambda: "the-very-end" in tmux("capture-pane", "-p"), 0.25)
        ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(")")[1].split()[11:13]))
        cpu = ticks / os.sysconf("SC_CLK_TCK")
        return {"first frame ms": ready * 1000, "CPU ms": cpu * 1000, "peak MB": megabytes(pid, "VmHWM")}
    finally:
        tmux("kill-server")


def cold(world: World, scale: int) -> Figures:
    """With empty caches: one TypeScript extension, and one MCP server whose tool is called."""
    world.env["TMPDIR"] = str(world.root)
    hook = 'pi.on("tool_result", (event: any) => ({content: [{type: "text", text: `seen ${event.content[0].text}`}]}))'
    world.write(world.agent_dir / "extensions/mark.ts", f"export default (pi: any) => {{ {hook}; }};")
    server = world.write("server.py", (Path(__file__).parent / "mcp_server.py").read_text())
    entry = {"command": sys.executable, "args": [str(server)], "exposure": "direct"}
    world.write(world.agent_dir / "mcp.json", json.dumps({"mcpServers": {"s": entry}}))
    figures = world.measure([call("mcp__s__double", number=21)] * scale)
    assert world.was_sent("seen 42")
    return figures


def repo(world: World, scale: int) -> Figures:
    """The first command in a git repository of 50,000 files (200 MB), which pinion saves for a rewind."""
    for number in range(50_000 * scale):
        world.write(f"d{number % 500}/f{number}.c", f"int f{number}(void) {{ return {number}; }} /* more */\n" * 90)
    world.git("init -q", "add .", "commit -qm a", "repack -adq")
    return world.measure([world.shell("echo x >> d0/f0.c")])


def soak(world: World, scale: int) -> Figures:
    """For pinion: 2,000 turns with 200 reloads of an extension. Sampled at each quarter."""
    figures: Figures = {}
    world.set_window(2_000_000 * scale)

    def write_version(version: int) -> None:
        result = json.dumps({"content": [{"type": "text", "text": f"v{version}."}]})
        tool = f'name: "version", description: "v", parameters: {{type: "object"}}, execute: async () => ({result})'
        world.write("extension.ts", f"export default (pi: any) => pi.registerTool({{{tool}}});")

    def reload(version: int) -> None:
        with (world.root / "log").open("rb") as file:
            file.seek(0, os.SEEK_END)
            write_version(version)
            until(lambda: b"Reloaded the plugin" in file.read(), 0.02)
        if version % (50 * scale) == 0:
            turn = f"turn {version * 10}"
            figures[f"{turn}, resident MB"] = megabytes(world.pid, "VmRSS")
            figures[f"{turn}, descriptors"] = len(os.listdir(f"/proc/{world.pid}/fd"))
            figures[f"{turn}, processes"] = len(family(world.pid))

    write_version(0)
    script: list[Reply] = []
    for version in range(1, 200 * scale + 1):
        script += [world.shell(f"echo {version}.{turn}") for turn in range(9)]
        script.append(Reply(calls=[("version", {})], before=partial(reload, version)))
    world.measure([*script, call("version")], "-e", "extension.ts")
    assert world.was_sent(f"v{200 * scale}.")
    return figures
