"""One workload for each feature, at a size that heavy use reaches. `scale` multiplies that."""

import json
import os
import random
import struct
import sys
import zlib
from pathlib import Path

from model import Reply, call
from world import Figures, World


def source(number: int, lines: int) -> str:
    return "".join(f"def f{number}_{line}(x):\n    return x * {line} + {number}\n" for line in range(lines // 2))


def sources(world: World, count: int, lines: int) -> list[str]:
    names = [f"src/m{number % 50}/f{number}.py" for number in range(count)]
    for number, name in enumerate(names):
        world.write(name, source(number, lines))
    return names


def reads(world: World, count: int) -> list[Reply]:
    return [call("read", path=name) for name in sources(world, count, 200)]


def long_session(world: World, name: str, turns: int) -> Path:
    when, folder = "2026-01-01T00:00:00.000Z", "--" + str(world.work).strip("/").replace("/", "-") + "--"
    lines: list[object] = [{"type": "session", "version": 3, "id": name, "timestamp": when, "cwd": str(world.work)}]
    for number in range(turns):
        message = {
            "role": "user",
            "content": f"{name} turn {number}\n```python\n{source(number, 40)}```",
            "timestamp": 1,
        }
        links = {"id": f"e{number}", "parentId": f"e{number - 1}" if number else None, "timestamp": when}
        lines.append({"type": "message", **links, "message": message})
    path = world.agent_dir / "sessions" / folder / f"2026-01-01T00-00-00-000Z_{name}.jsonl"
    return world.write(path, "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))


def edits(world: World, scale: int) -> Figures:
    """One call with 200 edits to a file of 1 MB."""
    count = 200 * scale
    lines = [f"const VALUE_{number}: usize = {number}; // one of many\n" for number in range(count * 110)]
    path, changed = world.write("a.txt", "".join(lines)), lines[::110]
    changes = [{"oldText": line, "newText": line.replace("usize", "u64")} for line in changed]
    figures = world.measure([Reply(calls=[("edit", {"path": "a.txt", "edits": changes})], piece=4096)])
    assert path.read_text().count("u64") == count
    return figures


def output(world: World, scale: int) -> Figures:
    """One command that prints 20 MB."""
    figures = world.measure(
        [world.shell(f"yes 'a line of output' | head -c {20_000_000 * scale}; echo the-$((1 + 1))")]
    )
    assert world.was_sent("the-2")
    return figures


def writes(world: World, scale: int) -> Figures:
    """20 turns that each write 500 lines of Python."""
    world.set_window(2_000_000 * scale)
    files = [{"path": f"f{number}.py", "content": source(number, 500)} for number in range(20 * scale)]
    figures = world.measure([Reply(calls=[("write", file)], piece=40) for file in files])
    assert len(os.listdir(world.work)) == len(files)
    return figures


def tail(world: World, scale: int) -> Figures:
    """One read of the last lines of a 20 MB log."""
    count = 400_000 * scale
    world.write("a.log", "".join(f"12:00:00 INFO request {number:08} took 12 ms in all\n" for number in range(count)))
    figures = world.measure([call("read", path="a.log", offset=count - 10)])
    assert world.was_sent(f"request {count - 1:08}")
    return figures


def image(world: World, scale: int) -> Figures:
    """One read of a screenshot of 2,880 by 1,800 pixels, which has to be shrunk."""

    def chunk(data: bytes) -> bytes:
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    dice, width, height = random.Random(1), 2880, 1800
    rows = [b"\0" + b"".join(dice.randbytes(3) * 48 for _ in range(width // 48)) for _ in range(height // 20)]
    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT" + zlib.compress(b"".join(row * 20 for row in rows)))
    for number in range(scale):
        (world.work / f"{number}.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND"))
    figures = world.measure([call("read", path=f"{number}.png") for number in range(scale)])
    assert world.was_sent("data:image/")
    return figures


def find(world: World, scale: int) -> Figures:
    """A search by name among 10,000 files, and a folder's listing."""
    world.configure(defaultTools=["find", "ls"])
    sources(world, 10_000 * scale, 2)
    figures = world.measure([call("find", pattern="f777.py"), call("ls", path="src/m1")])
    assert world.was_sent("m27/f777.py")
    return figures


def parallel(world: World, scale: int) -> Figures:
    """One reply with 30 reads."""
    world.set_window(2_000_000 * scale)
    figures = world.measure([Reply(calls=[reply.calls[0] for reply in reads(world, 30 * scale)])])
    assert world.was_sent(f"def f{30 * scale - 1}_99")
    return figures


def compaction(world: World, scale: int) -> Figures:
    """100 reads in a context window that holds about 40."""
    world.set_window(64_000)
    figures = world.measure(reads(world, 100 * scale))
    assert not world.was_sent("def f0_99")
    return figures


def extension(world: World, scale: int) -> Figures:
    """100 calls of an extension's tool, each through two of its hooks."""
    world.set_window(2_000_000)
    tool = """{name: "next", description: "d", parameters: {type: "object"},
        execute: async () => ({content: [{type: "text", text: `call ${++calls}`}]})}"""
    hooks = 'pi.on("tool_call", () => {}); pi.on("tool_result", (event: any) => ({content: event.content}));'
    text = f"let calls = 0; export default (pi: any) => {{ pi.registerTool({tool}); {hooks} }};"
    world.write(world.agent_dir / "extensions/count.ts", text)
    world.measure([])
    figures = world.measure([call("next", turn=turn) for turn in range(100 * scale)])
    assert world.was_sent(f"call {100 * scale}")
    return figures


def mcp(world: World, scale: int) -> Figures:
    """100 calls of an MCP server's tool."""
    server = world.write("server.py", (Path(__file__).parent / "mcp_server.py").read_text())
    entry = {"command": sys.executable, "args": [str(server)], "exposure": "direct"}
    world.write(world.agent_dir / "mcp.json", json.dumps({"mcpServers": {"s": entry}}))
    world.measure([])
    figures = world.measure([call("mcp__s__double", number=500_000 + turn) for turn in range(100 * scale)])
    assert world.was_sent(str(2 * (500_000 + 100 * scale - 1)))
    return figures


def codemode(world: World, scale: int) -> Figures:
    """One script that reads 100 files."""
    world.configure(defaultTools=["read", "codemode"])
    names = sources(world, 100 * scale, 200)
    code = f"let n = 0; for (const path of {json.dumps(names)}) n += !!await tools.read({{path}}); return `read ${{n}}`"
    figures = world.measure([Reply(calls=[("codemode", {"code": code})], piece=400)])
    assert world.was_sent(f"read {len(names)}")
    return figures


def skills(world: World, scale: int) -> Figures:
    """A start with 100 skills and 100 prompt templates."""
    for number in range(100 * scale):
        head = f"---\nname: skill-{number}\ndescription: Does the task {number} well.\n---\n"
        world.write(world.agent_dir / f"skills/skill-{number}/SKILL.md", head + source(number, 100))
        world.write(world.agent_dir / f"prompts/prompt-{number}.md", head + source(number, 20))
    figures = world.measure([])
    assert world.was_sent("skill-1")
    return figures


def secrets(world: World, scale: int) -> Figures:
    """20 reads and a command that prints 2 MB, in a project whose .env has 50 secrets."""
    dice = random.Random(1)
    world.write(".env", "".join(f"KEY_{number}={dice.randbytes(16).hex()}\n" for number in range(50 * scale)))
    world.set_window(2_000_000 * scale)
    return world.measure([*reads(world, 20 * scale), world.shell(f'yes "$(cat .env)" | head -c {2_000_000 * scale}')])


def latest(world: World, scale: int) -> Figures:
    """`--continue` in a project with 500 sessions."""
    for number in range(500 * scale):
        long_session(world, f"s{number}", 20)
    figures = world.measure([], "--continue")
    assert world.was_sent(" turn 19")
    return figures


def fork(world: World, scale: int) -> Figures:
    """`--fork` of a session of 1,000 messages, which all go to the model."""
    world.set_window(2_000_000 * scale)
    figures = world.measure([], "--fork", str(long_session(world, "long", 1000 * scale)))
    assert world.was_sent("long turn 999")
    return figures


def export(world: World, scale: int) -> Figures:
    """`--export` of a session of 1,000 messages."""
    return world.time("--export", str(long_session(world, "long", 1000 * scale)), "page.html")


def subagents(world: World, scale: int) -> Figures:
    """For pinion: 10 children in a row, which each read a file."""
    world.configure(defaultTools=["read", "subagent"], subagents={"maxPerPrompt": 10 * scale})
    tasks = [
        [call("subagent", task=f"task {at}"), read, Reply(f"answer {at}")]
        for at, read in enumerate(reads(world, 10 * scale))
    ]
    figures = world.measure([reply for task in tasks for reply in task])
    assert world.was_sent(f"answer {10 * scale - 1}")
    return figures


def hooks(world: World, scale: int) -> Figures:
    """For pinion: 50 reads, each with a shell hook before it."""
    world.set_window(2_000_000 * scale)
    world.configure(hooks={"PreToolUse": [{"hooks": [{"type": "command", "command": "echo >> heard"}]}]})
    figures = world.measure(reads(world, 50 * scale))
    assert (world.work / "heard").stat().st_size == 50 * scale
    return figures


def fetch(world: World, scale: int) -> Figures:
    """For pinion: a page of 500 KB, as Markdown."""
    part = "<h2>Part {0}</h2><p>Some <b>text</b> with <a href='/{0}'>a link</a> in it.</p><pre>let x = {0};</pre>"
    world.model.page = f"<main>{''.join(map(part.format, range(5000 * scale)))}</main>".encode()
    world.configure(defaultTools=["fetch"], sandbox={"network": [f"127.0.0.1:{world.model.server_port}"]})
    figures = world.measure([call("fetch", url=world.model.url)])
    assert world.was_sent("## Part 1")
    return figures


def rewind(world: World, scale: int) -> Figures:
    """For pinion: `pinion rewind` of a command that has changed 200 of 2,000 files."""
    sources(world, 2000 * scale, 100)
    world.git("init -q")
    world.measure([world.shell("for file in src/m[0-4]/*; do echo changed > $file; done")])
    figures = world.time("rewind", "last", "--yes")
    assert (world.work / "src/m1/f1.py").read_text() == source(1, 100)
    return figures


def worktree(world: World, scale: int) -> Figures:
    """For pinion: `--worktree` and one command, in a repository of 2,000 files."""
    sources(world, 2000 * scale, 100)
    world.git("init -q", "add .", "commit -qm a")
    figures = world.measure([world.shell("git branch --show-current")], "--worktree", "errand")
    assert world.was_sent("errand")
    return figures


FOR_ANY = [edits, output, writes, tail, image, find, parallel, compaction, extension, mcp, codemode, skills, secrets]
# These need the command line's flags, or are commands of their own.
FOR_COMMAND_LINE = [latest, fork, export]
FOR_PINION = [subagents, hooks, fetch, rewind, worktree]
