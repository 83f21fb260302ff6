// `SessionManager`: a session in pi's format that an extension keeps, in memory or in a file.
const { appendFileSync, mkdirSync, writeFileSync } = require("node:fs");
const { dirname, resolve } = require("node:path");
const { about, now } = require("host");
const tree = require("packages/coding-agent/entries");
const files = require("packages/coding-agent/session-files");

const lineOf = (entry) => `${JSON.stringify(entry)}\n`;

class SessionManager {
  #cwd;
  /** Undefined for a session in memory. */
  #folder;
  #file;
  #header;
  #byId;
  #leaf;
  #isWritten = false;

  constructor(cwd, folder, options) {
    [this.#cwd, this.#folder] = [resolve(cwd), folder];
    this.newSession(options);
  }

  static create = (cwd, folder, options) => new SessionManager(cwd, folder || files.defaultFolder(cwd), options);

  static inMemory(cwd = about.cwd, options = {}, entries = []) {
    return new SessionManager(cwd, undefined, options).#take(entries);
  }

  static open(path, folder, cwd) {
    const manager = SessionManager.create(
      cwd ?? about.cwd,
      folder ?? (files.isUsersSession(path) ? "" : dirname(path)),
    );
    manager.setSessionFile(path);
    manager.#cwd = cwd ?? manager.#header.cwd;
    return manager;
  }

  static continueRecent(cwd, folder = files.defaultFolder(cwd)) {
    const [last] = files.list([folder]);
    return last ? SessionManager.open(last.path, folder, cwd) : SessionManager.create(cwd, folder);
  }

  static forkFrom(source, cwd, folder, options) {
    const entries = files.read(source).slice(1);
    if (entries.length === 0) throw new Error(`${source} has no session to fork.`);
    return SessionManager.create(cwd, folder, { ...options, parentSession: source })
      .#take(entries)
      .#write();
  }

  static findById = (cwd, id, folder = files.defaultFolder(cwd)) =>
    files.list([folder]).find((session) => session.id.startsWith(id))?.path;

  static list = async (cwd, folder) => files.list([folder ?? files.defaultFolder(cwd)]);
  static listAll = async (folder) => files.list(typeof folder === "string" ? [folder] : undefined);

  newSession({ id = require("libraries/pi-ai").uuidv7(), parentSession } = {}) {
    if (!/^\w[\w.-]*$/.test(id)) throw new Error(`Invalid session id ${id}. Use letters, digits, ".", "_" and "-".`);
    const [version, timestamp] = [tree.CURRENT_SESSION_VERSION, new Date().toISOString()];
    this.#header = { type: "session", version, id, timestamp, cwd: this.#cwd, parentSession };
    this.#file = this.#folder && `${this.#folder}/${timestamp.replace(/[:.]/g, "-")}_${id}.jsonl`;
    this.#isWritten = false;
    return this.#take([]).#file;
  }

  setSessionFile(path) {
    const saved = files.read(path);
    if (saved.length > 0 && saved[0].type !== "session") throw new Error(`${path} is not a session file.`);
    this.newSession();
    this.#take(saved);
    this.#file = resolve(path);
  }

  #take(saved) {
    const entries = saved.filter(({ type }) => type !== "session");
    this.#header = saved.find(({ type }) => type === "session") ?? this.#header;
    [this.#byId, this.#leaf] = [tree.indexOf(entries), entries.at(-1)?.id ?? null];
    return this;
  }

  #write() {
    if (!this.#file) return this;
    if (files.isUsersSession(this.#file)) throw new Error("Only pinion writes the user's session. Fork it first.");
    mkdirSync(dirname(this.#file), { recursive: true });
    writeFileSync(this.#file, [this.#header, ...this.#byId.values()].map(lineOf).join(""));
    this.#isWritten = true;
    return this;
  }

  /** A session gets its file with its first message. */
  #append(type, fields) {
    const id = now("random").toString(16).padStart(8, "0");
    if (this.#byId.has(id)) return this.#append(type, fields);
    const entry = { type, id, parentId: this.#leaf, timestamp: new Date().toISOString(), ...fields };
    this.#byId.set(id, entry);
    this.#leaf = id;
    if (this.#isWritten) appendFileSync(this.#file, lineOf(entry));
    else if (this.getEntries().some((it) => it.type === "message")) this.#write();
    return id;
  }

  #known(id) {
    if (!this.#byId.has(id)) throw new Error(`The session has no entry ${id}.`);
    return id;
  }

  appendMessage = (message) =>
    message.role === "custom"
      ? this.appendCustomMessageEntry(message.customType, message.content, message.display, message.details)
      : this.#append("message", { message });
  appendCustomMessageEntry = (customType, content, display, details) =>
    this.#append("custom_message", { customType, content, display, details });
  appendCustomEntry = (customType, data) => this.#append("custom", { customType, data });
  appendThinkingLevelChange = (thinkingLevel) => this.#append("thinking_level_change", { thinkingLevel });
  appendModelChange = (provider, modelId) => this.#append("model_change", { provider, modelId });
  appendSessionInfo = (name) => this.#append("session_info", { name: name.trim() });
  appendLabelChange = (id, label) => this.#append("label", { targetId: this.#known(id), label });
  appendContextEdit = (id, replacement) => this.#append("context_edit", { targetId: this.#known(id), replacement });
  appendUsage = (kind, provider, model, usage, note) =>
    this.getEntry(this.#append("usage", { kind, provider, model, usage, note }));
  appendCompaction = (summary, firstKeptEntryId, tokensBefore, details, fromHook, usage) =>
    this.#append("compaction", { summary, firstKeptEntryId, tokensBefore, details, fromHook, usage });

  branch(id) {
    this.#leaf = this.#known(id);
  }

  resetLeaf() {
    this.#leaf = null;
  }

  branchWithSummary(id, summary, details, fromHook, usage) {
    const fromId = this.#leaf ?? "root";
    this.#leaf = id && this.#known(id);
    return this.#append("branch_summary", { fromId, summary, details, fromHook, usage });
  }

  /** Goes on in a new session that has only the way to this entry, and gives its file. */
  createBranchedSession(leaf) {
    const branch = this.getBranch(this.#known(leaf));
    this.newSession({ parentSession: this.#file });
    return this.#take(branch).#write().#file;
  }

  isPersisted = () => this.#folder !== undefined;
  usesDefaultSessionDir = () => this.#folder === files.defaultFolder(this.#cwd);
  getCustomSessionDir = () => (this.usesDefaultSessionDir() ? undefined : this.#folder);
  getCwd = () => this.#cwd;
  getSessionDir = () => this.#folder ?? "";
  getSessionFile = () => this.#file;
  getSessionId = () => this.#header.id;
  getSessionName = () => this.getEntries().findLast(({ type }) => type === "session_info")?.name || undefined;
  getHeader = () => this.#header;
  getEntries = () => [...this.#byId.values()];
  getEntryCount = () => this.#byId.size;
  getEntry = (id) => this.#byId.get(id);
  getLeafId = () => this.#leaf;
  getLeafEntry = () => this.#byId.get(this.#leaf);
  getChildren = (id) => this.getEntries().filter(({ parentId }) => parentId === id);
  getLabel = (id) => this.getEntries().findLast(({ type, targetId }) => type === "label" && targetId === id)?.label;
  getBranch = (leaf = this.#leaf) => tree.branchTo(leaf, this.#byId);
  getTree = () => tree.treeOf(this.getEntries());
  buildContextEntries = () => tree.buildContextEntries(this.getBranch());
  buildSessionProjection = () => tree.buildSessionProjection(this.getBranch());
  buildSessionContext = () => tree.buildSessionContext(this.getBranch());
}

module.exports = { SessionManager };
