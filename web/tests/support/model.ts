import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface Reply {
  thinking?: string;
  text?: string;
  calls?: [name: string, args: object][];
}

let lastCall = 0;

/** A reply that a test writes piece by piece. */
export class Stream {
  private hasCalls = false;

  constructor(private readonly response: ServerResponse) {
    response.writeHead(200, { "Content-Type": "text/event-stream" }).flushHeaders();
  }

  write({ thinking, text, calls = [] }: Reply) {
    if (thinking) this.send({ choices: [{ index: 0, delta: { reasoning_content: thinking } }] });
    if (text) this.send({ choices: [{ index: 0, delta: { content: text } }] });
    for (const [index, [name, args]] of calls.entries()) {
      const call = {
        index,
        id: `call_${++lastCall}`,
        type: "function",
        function: { name, arguments: JSON.stringify(args) },
      };
      this.send({ choices: [{ index: 0, delta: { tool_calls: [call] } }] });
      this.hasCalls = true;
    }
  }

  end(reply: Reply = {}) {
    this.write(reply);
    const choices = [{ index: 0, delta: {}, finish_reason: this.hasCalls ? "tool_calls" : "stop" }];
    this.send({ choices, usage: { prompt_tokens: 12_000, completion_tokens: 400 } });
    this.response.end("data: [DONE]\n\n");
  }

  private send(chunk: object) {
    this.response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  }
}

/** A model with OpenAI's chat API that answers from a script. Past the script's end it refuses. */
export class Model {
  /** The body of each request so far. */
  requests: string[] = [];
  private script: ((stream: Stream) => void)[] = [];
  private readonly server = createServer((request, response) => this.answer(request, response));

  async listen(): Promise<string> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/v1`;
  }

  say(...replies: Reply[]) {
    this.script.push(...replies.map((reply) => (stream: Stream) => stream.end(reply)));
  }

  /** Leaves the next reply to the caller, who gets it once it is asked for. */
  hold(): Promise<Stream> {
    return new Promise((resolve) => this.script.push(resolve));
  }

  reset() {
    this.script = [];
    this.requests = [];
  }

  close() {
    this.server.close().closeAllConnections();
  }

  private async answer(request: IncomingMessage, response: ServerResponse) {
    this.requests.push(await text(request));
    const next = this.script.shift();
    if (next) next(new Stream(response));
    else response.writeHead(400).end(JSON.stringify({ error: { message: "The script has no more replies." } }));
  }
}
