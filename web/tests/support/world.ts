import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { Model } from "./model";

const TARGET = resolve(import.meta.dirname, "../../../target");
const BINARY = resolve(process.env.PINION_BINARY ?? join(TARGET, "debug/pinion"));
/** Compiling plugins is most of a first run's time, so all runs share what is compiled. */
const CACHE = resolve(process.env.PINION_TEST_CACHE ?? join(TARGET, "tmp"));

/** A throwaway home with a server and a scripted model. */
export class World {
  // It is not in /tmp, where a confined command may write.
  private readonly root = realpathSync(mkdtempSync("/var/tmp/pinion-test-"));
  readonly home = join(this.root, "home");
  readonly model = new Model();
  origin = "";
  token = "";
  private server?: ChildProcess;
  private readonly env = {
    HOME: this.home,
    PINION_AGENT_DIR: join(this.home, ".pinion"),
    XDG_CACHE_HOME: CACHE,
    PATH: process.env.PATH,
    LANG: "C.UTF-8",
  };

  async start() {
    const cost = { input: 3, output: 15, cacheRead: 0, cacheWrite: 0 };
    const shared = { input: ["text", "image"], contextWindow: 1_000_000, reasoning: true, cost };
    const models = [
      { id: "large", name: "Large", ...shared },
      { id: "small", name: "Small", ...shared },
    ];
    const scripted = {
      api: "openai-completions",
      baseUrl: await this.model.listen(),
      apiKey: "sk-scripted-5d1c7e9a40",
      models,
    };
    const settings = {
      defaultProvider: "scripted",
      defaultModel: "large",
      defaultTools: ["+todo", "+ask", "+job", "+subagent", "+agents"],
      compaction: { keepRecentTokens: 1 },
    };
    this.write(".pinion/models.json", JSON.stringify({ providers: { scripted } }));
    this.write(".pinion/settings.json", JSON.stringify(settings));
    this.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n");
    await this.serve("127.0.0.1:0");
  }

  async restart() {
    await this.stopServer();
    await this.serve(new URL(this.origin).host);
  }

  async stop() {
    await this.stopServer();
    this.model.close();
    rmSync(this.root, { recursive: true, force: true });
  }

  /** Writes a file, whose path is below the home unless it is absolute. */
  write(path: string, content: string) {
    mkdirSync(dirname(resolve(this.home, path)), { recursive: true });
    writeFileSync(resolve(this.home, path), content);
  }

  /** Makes a git repository with these files, and returns its folder. */
  project(name: string, files: Record<string, string> = { "README.md": "A project.\n" }): string {
    const folder = join(this.home, name);
    for (const [path, content] of Object.entries(files)) this.write(join(folder, path), content);
    for (const args of [["init"], ["add", "."], ["commit", "-m", "Begin"]])
      execFileSync("git", args, { cwd: folder, env: this.env });
    return folder;
  }

  /** Saves a session in which prompts and replies take turns, and returns its id. */
  savedSession(cwd: string, texts: string[]): string {
    const [id, timestamp] = [randomUUID(), new Date().toISOString()];
    const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
    const usage = { ...cost, totalTokens: 0, cost: { ...cost, total: 0 } };
    const reply = {
      role: "assistant",
      api: "openai-completions",
      provider: "scripted",
      model: "large",
      usage,
      stopReason: "stop",
    };
    const entries = texts.map((text, index) => {
      const message = {
        ...(index % 2 ? reply : { role: "user" }),
        content: [{ type: "text", text }],
        timestamp: Date.now(),
      };
      return { type: "message", id: `e${index}`, parentId: index ? `e${index - 1}` : null, timestamp, message };
    });
    const lines = [{ type: "session", version: 3, id, timestamp, cwd }, ...entries].map(
      (line) => `${JSON.stringify(line)}\n`,
    );
    this.write(
      `.pinion/sessions/-${cwd.replaceAll("/", "-")}--/${timestamp.replace(/[:.]/g, "-")}_${id}.jsonl`,
      lines.join(""),
    );
    return id;
  }

  /** Returns a fresh link that signs a browser in. */
  async link(): Promise<string> {
    const { stdout } = await promisify(execFile)(BINARY, ["web", "--no-open"], { cwd: this.home, env: this.env });
    return /http\S+/.exec(stdout)?.[0] ?? stdout;
  }

  async api<Answer>(method: string, path: string, body?: object): Promise<Answer> {
    const headers = { Authorization: `Bearer ${this.token}`, "Content-Type": "application/json" };
    const response = await fetch(`${this.origin}/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
    return JSON.parse(text || "null");
  }

  async session(workspace: string): Promise<string> {
    return (await this.api<{ id: string }>("POST", "/sessions", { workspace })).id;
  }

  prompt(session: string, message: string, wait = true) {
    return this.api("POST", `/sessions/${session}/prompts`, { message, wait });
  }

  private async serve(address: string) {
    const server = spawn(BINARY, ["serve", "--http", address], {
      cwd: this.home,
      env: this.env,
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.server = server;
    this.origin = await new Promise((resolve, reject) => {
      let said = "";
      server.stderr.on("data", (chunk) => {
        said += chunk;
        const origin = /(http:\/\/127\.0\.0\.1:\d+)\D/.exec(said)?.[1];
        if (origin) resolve(origin);
      });
      server.on("error", reject).on("exit", () => reject(new Error(`The server has exited: ${said}`)));
    });
    this.token = readFileSync(join(this.home, ".pinion/server/token"), "utf8").trim();
  }

  private async stopServer() {
    if (this.server?.kill()) await once(this.server, "exit");
  }
}
