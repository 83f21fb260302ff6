"""The ways to give an agent one prompt. Each returns once the agent has been told to exit, or will by itself."""

import contextlib
import http.client
import json
import os
import re
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

Agent = subprocess.Popen[bytes]
Json = dict[str, Any]

LAST_WORD = "finito"
END_OF_INPUT = b"\x04"


def ask(agent: Agent, message: Json, last: bytes) -> Json:
    """Sends a line, and reads up to the first one that has `last`."""
    assert agent.stdin and agent.stdout
    agent.stdin.write(json.dumps(message).encode() + b"\n")
    agent.stdin.flush()
    answer: Json = json.loads(next(line for line in agent.stdout if last in line))
    return answer


def hang_up(agent: Agent) -> None:
    assert agent.stdin and agent.stdout
    agent.stdin.close()
    agent.stdout.read()


def rpc(agent: Agent, work: Path, agent_dir: Path) -> None:
    ask(agent, {"type": "prompt", "message": "go"}, b'"agent_settled"')
    hang_up(agent)


def acp(agent: Agent, work: Path, agent_dir: Path) -> None:
    def call(method: str, **params: object) -> Json:
        request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        result: Json = ask(agent, request, f'"id":"{method}"'.encode())["result"]
        return result

    call("initialize", protocolVersion=1)
    session = call("session/new", cwd=str(work), mcpServers=[])["sessionId"]
    call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "go"}])
    hang_up(agent)


def over_http(agent: Agent, work: Path, agent_dir: Path) -> None:
    said: IO[bytes] | None = agent.stdout
    assert said
    port = next(found for line in said if (found := re.search(rb"http://[\d.]+:(\d+)", line)))[1]
    connection = http.client.HTTPConnection("127.0.0.1", int(port))
    headers = {"Authorization": "Bearer " + (agent_dir / "server/token").read_text().strip()}

    def post(path: str, **body: object) -> Json:
        connection.request("POST", "/v1" + path, json.dumps(body), headers)
        answer: Json = json.load(connection.getresponse())
        return answer

    session = post("/sessions", workspace=str(work))["id"]
    assert post(f"/sessions/{session}/prompts", message="go", wait=True)["text"] == LAST_WORD
    agent.terminate()


def cbor(value: object) -> bytes:
    """Encodes the little that a client of the server has to send."""

    def head(kind: int, number: int) -> bytes:
        return bytes([kind << 5 | 26]) + number.to_bytes(4)

    if isinstance(value, dict):
        return head(5, len(value)) + b"".join(cbor(name) + cbor(field) for name, field in value.items())
    if isinstance(value, str):
        return head(3, len(value.encode())) + value.encode()
    assert isinstance(value, int)
    return bytes([0xF4 + value]) if isinstance(value, bool) else head(0, value)


def over_socket(agent: Agent, work: Path, agent_dir: Path) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        while connection.connect_ex(str(agent_dir / "server/socket")):
            time.sleep(0.001)
        frames = connection.makefile("rb")

        def send(last: bytes, **message: object) -> None:
            frame = cbor(message)
            connection.sendall(len(frame).to_bytes(4) + frame)
            while last not in (answer := frames.read(int.from_bytes(frames.read(4)))):
                assert answer and b"refused" not in answer[:16], answer

        send(b"welcome", type="hello", version=1, token=(agent_dir / "server/token").read_text().strip())
        send(b"done", type="attach", id=1, new=True, workspace=str(work))
        send(b"agent_settled", type="prompt", message="go")
        frames.close()
    agent.terminate()


def terminal(agent: Agent, work: Path, agent_dir: Path) -> None:
    assert agent.stdout
    screen, shown = agent.stdout.fileno(), b""
    while LAST_WORD.encode() not in shown:
        shown = shown[-100:] + os.read(screen, 1 << 16)
    os.write(screen, END_OF_INPUT)
    # Reading fails once the agent has closed its side.
    with contextlib.suppress(OSError):
        while os.read(screen, 1 << 16):
            pass


@dataclass
class Interface:
    after: list[str]  # arguments after the usual flags
    client: Callable[[Agent, Path, Path], None] | None = None
    before: list[str] = field(default_factory=list)
    takes_flags: bool = True


INTERFACES = {
    "json": Interface(["--mode", "json", "go"]),
    "print": Interface(["-p", "go"]),
    "terminal": Interface(["go"], terminal),
    "rpc": Interface(["--mode", "rpc"], rpc),
    "acp": Interface(["--mode", "acp"], acp),
    "server": Interface([], over_socket, ["serve"]),
    "http": Interface(["--http", "127.0.0.1:0"], over_http, ["serve"]),
    # The binary is the library's example `agent`.
    "sdk": Interface(["go"], takes_flags=False),
    # The helper runs on this machine, so this is the cost of the protocol without that of a network.
    "remote": Interface(["--remote-via", "sh", "--remote", "~/project", "--mode", "json", "go"]),
}
