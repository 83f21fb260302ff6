"""A scripted model on loopback, which speaks OpenAI's Responses API."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

BYTES_IN_TOKEN = 4


@dataclass
class Reply:
    text: str = ""
    calls: list[tuple[str, Json]] = field(default_factory=list)
    piece: int = 7  # characters in a delta
    pause: float = 0.0  # seconds between events
    before: Callable[[], None] | None = None  # runs while the agent waits for this reply


def call(tool: str, /, **arguments: object) -> Reply:
    return Reply(calls=[(tool, arguments)])


def events(reply: Reply, number: int, input_tokens: int) -> Iterator[Json]:
    def deltas(kind: str, text: str) -> list[Json]:
        starts = range(0, len(text), reply.piece)
        return [{"type": kind, "content_index": 0, "delta": text[at : at + reply.piece]} for at in starts]

    items: list[tuple[Json, list[Json], Json]] = []
    if reply.text:
        part: Json = {"type": "output_text", "text": "", "annotations": []}
        added = {"type": "response.content_part.added", "content_index": 0, "part": part}
        start: Json = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": []}
        steps = [added, *deltas("response.output_text.delta", reply.text)]
        items.append((start, steps, {"content": [part | {"text": reply.text}]}))
    for index, (name, fields) in enumerate(reply.calls):
        arguments, own = json.dumps(fields), f"{number}_{index}"
        start = {"type": "function_call", "id": f"fc_{own}", "call_id": f"call_{own}", "name": name}
        steps = deltas("response.function_call_arguments.delta", arguments)
        items.append((start | {"arguments": ""}, steps, {"arguments": arguments}))

    output: list[Json] = []
    response: Json = {"id": f"resp_{number}", "status": "in_progress", "output": []}
    yield {"type": "response.created", "response": response}
    for start, steps, end in items:
        where = {"output_index": len(output), "item_id": start["id"]}
        output.append(start | end | {"status": "completed"})
        yield {"type": "response.output_item.added", **where, "item": start}
        yield from (where | step for step in steps)
        yield {"type": "response.output_item.done", **where, "item": output[-1]}
    usage = {"input_tokens": input_tokens, "output_tokens": 10, "total_tokens": input_tokens + 10}
    yield {
        "type": "response.completed",
        "response": response | {"status": "completed", "output": output, "usage": usage},
    }


class Model(ThreadingHTTPServer):
    """Answers from `script`, in order. It also writes summaries, and serves `page`."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script: list[Reply] = []
        self.times: list[float] = []
        self.last_request = b""
        self.page = b""
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request: object, client_address: object) -> None:
        """An agent that exits hangs up."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Model

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("content-type", "text/html")
        self.send_header("content-length", str(len(self.server.page)))
        self.end_headers()
        self.wfile.write(self.server.page)

    def do_POST(self) -> None:
        model = self.server
        model.last_request = self.rfile.read(int(self.headers["content-length"]))
        model.times.append(time.monotonic())
        wants_summary = b'"tools":[{' not in model.last_request
        reply = Reply("The agent has read many files.") if wants_summary else model.script.pop(0)
        if reply.before:
            reply.before()
        answer = events(reply, len(model.times), len(model.last_request) // BYTES_IN_TOKEN)
        texts = [f"event: {it['type']}\ndata: {json.dumps(it)}\n\n".encode() for it in answer]
        chunks = [b"%x\r\n%s\r\n" % (len(text), text) for text in [*texts, b""]]
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in chunks if reply.pause else [b"".join(chunks)]:
            self.wfile.write(chunk)
            time.sleep(reply.pause)
