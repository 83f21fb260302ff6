"""The ways to give an agent one prompt. Each returns once the agent has been told to exit, or will by itself."""

import http.client
import json
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

Agent = subprocess.Popen[bytes]
Json = dict[str, Any]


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
    assert post(f"/sessions/{session}/prompts", message="go", wait=True)["text"] == "done"
    agent.terminate()


# Each has the arguments before the usual flags and after them, and what speaks to the agent.
INTERFACES: dict[str, tuple[list[str], list[str], Callable[[Agent, Path, Path], None] | None]] = {
    "json": ([], ["--mode", "json", "go"], None),
    "print": ([], ["-p", "go"], None),
    "rpc": ([], ["--mode", "rpc"], rpc),
    "acp": ([], ["--mode", "acp"], acp),
    "http": (["serve"], ["--http", "127.0.0.1:0"], over_http),
}
