"""A throwaway home with an agent in it, and what a run of that agent costs."""

import json
import os
import pty
import shutil
import subprocess
import tempfile
import termios
import time
from collections.abc import Callable
from pathlib import Path

from interfaces import INTERFACES, LAST_WORD, terminal
from model import Model, Reply, call

Figures = dict[str, float]

# Responses are searched only for a key of a real one's length.
KEY = "sk-bench-7f3a9c1e5b2d8f40a6c3e9b17d5f0a82c4e6"


def until(condition: Callable[[], object], pause: float = 0.002) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline, "the agent is stuck"
        time.sleep(pause)


def family(pid: int) -> list[int]:
    """A process and its living descendants."""
    try:
        children = [int(it) for file in Path(f"/proc/{pid}/task").glob("*/children") for it in file.read_text().split()]
    except OSError:
        children = []
    return [pid, *(member for child in children for member in family(child))]


def megabytes(pid: int, field: str) -> float:
    """A field of /proc's status, summed over the family."""
    total = 0
    for member in family(pid):
        try:
            total += int(Path(f"/proc/{member}/status").read_text().split(f"{field}:")[1].split()[0])
        except (OSError, IndexError):
            continue
    return total / 1024


class World:
    """For pinion, and any agent with pi's command line."""

    def __init__(self, binary: Path, interface: str) -> None:
        # Not in /tmp, where a confined command may write.
        self.root = Path(tempfile.mkdtemp(prefix="bench-", dir="/var/tmp"))
        self.binary, self.home, self.model, self.pid = binary, self.root / "home", Model(), 0
        self.interface = INTERFACES[interface]
        self.agent_dir, self.work = self.home / "agent", self.home / "project"
        self.work.mkdir(parents=True)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8", "TERM": "xterm-256color"}
        self.env |= {"PI_OFFLINE": "1", "BENCH_KEY": KEY, "PINION_AGENT_DIR": str(self.agent_dir)}
        self.set_window(200_000)
        self.configure()

    def close(self) -> None:
        self.model.shutdown()
        self.model.server_close()
        shutil.rmtree(self.root, ignore_errors=True)

    def write(self, path: Path | str, text: str) -> Path:
        path = self.work / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def configure(self, **settings: object) -> None:
        model = {"defaultProvider": "local", "defaultModel": "m"}
        self.write(self.agent_dir / "settings.json", json.dumps(model | settings))

    def git(self, *commands: str) -> None:
        git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "gc.auto=0"]
        for arguments in commands:
            subprocess.run([*git, *arguments.split()], cwd=self.work, env=self.env, check=True)

    def set_window(self, tokens: int) -> None:
        model = {"id": "m", "contextWindow": tokens, "maxTokens": 8000, "input": ["text", "image"]}
        provider = {"api": "openai-responses", "baseUrl": self.model.url, "apiKey": "$BENCH_KEY", "models": [model]}
        self.write(self.agent_dir / "models.json", json.dumps({"providers": {"local": provider}}))

    def interactive(self) -> list[str]:
        return [str(self.binary), "--agent-dir", str(self.agent_dir), "--model", "local/m"]

    def command(self, flags: list[str]) -> list[str]:
        flags = [*self.interactive()[1:], *flags] if self.interface.takes_flags else []
        return [str(self.binary), *self.interface.before, *flags, *self.interface.after]

    def shell(self, line: str) -> Reply:
        return call("bash", command=line)

    def measure(self, script: list[Reply], *flags: str) -> Figures:
        """Runs to the end of the script and one closing reply. Memory is read at that last request."""
        memory: list[float] = []
        self.model.times.clear()
        os.sync()  # An agent that syncs its session would otherwise pay for the workload's own files.
        closing = Reply(LAST_WORD, before=lambda: memory.append(megabytes(self.pid, "VmHWM")))
        self.model.script[:] = [*script, closing]
        command, log, began = self.command(list(flags)), self.root / "log", time.monotonic()
        with log.open("wb") as out:
            child = self.start(command, out.fileno())
            self.pid = child.pid
            if self.interface.client:
                self.interface.client(child, self.work, self.agent_dir)
            _, status, usage = os.wait4(child.pid, 0)
        wall, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
        assert status == 0 and memory, log.read_text(errors="replace")[-600:]
        return {"wall ms": wall * 1000, "CPU ms": cpu * 1000, "peak MB": memory[0]}

    def start(self, command: list[str], log: int) -> subprocess.Popen[bytes]:
        def run(stdin: int, stdout: int, stderr: int) -> subprocess.Popen[bytes]:
            return subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=self.work, env=self.env)

        if not self.interface.client:
            return run(stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        if self.interface.client is not terminal:
            errors = subprocess.STDOUT if self.interface.before else log
            return run(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, 100))
        child = run(stdin=theirs, stdout=theirs, stderr=log)
        os.close(theirs)
        child.stdout = os.fdopen(ours, "rb")
        return child

    def time(self, *arguments: str) -> Figures:
        """Runs a command of the agent's that asks no model."""
        began = time.monotonic()
        subprocess.run([self.binary, *arguments], cwd=self.work, env=self.env, check=True, capture_output=True)
        return {"wall ms": (time.monotonic() - began) * 1000}

    def was_sent(self, text: str) -> bool:
        return text.encode() in self.model.last_request


class Codex(World):
    def command(self, flags: list[str]) -> list[str]:
        config = f"""model = "m"\nmodel_provider = "local"\ncheck_for_update_on_startup = false
            [analytics]\nenabled = false\n[features]\nplugins = false\napps = false
            [model_providers.local]\nname = "local"\nbase_url = "{self.model.url}"\nenv_key = "BENCH_KEY"\n"""
        self.write(self.home / ".codex/config.toml", config)
        return [str(self.binary), "exec", "--json", "--skip-git-repo-check", "--sandbox", "workspace-write", "go"]

    def shell(self, line: str) -> Reply:
        return call("exec_command", cmd=line, login=False)
