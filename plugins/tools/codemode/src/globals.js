// What a script finds. Each function hands JSON to the plugin, which knows nothing of promises.
{
  const { __host: host } = globalThis;
  const { parse, stringify } = JSON;
  const waiting = new Map();
  let nextId = 0;

  // Half of a surrogate pair is no text to the plugin.
  const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  const now = (kind, fields) => parse(host(stringify({ kind, ...fields }, wellFormed)))[0];
  const later = (kind, fields) =>
    new Promise((resolve, reject) => {
      const id = nextId++;
      now("start", { id, job: { kind, ...fields } });
      waiting.set(id, { resolve, reject, error: new Error() });
    });

  const plain = (_, value) => {
    if (typeof value === "bigint" || value instanceof Error) return String(value);
    return value instanceof Map || value instanceof Set ? [...value] : value;
  };
  const shown = (value) => {
    if (value instanceof Promise) return "[a promise: await it]";
    return typeof value === "string" || value instanceof Error
      ? String(value)
      : (stringify(value, plain) ?? String(value));
  };
  const log = (...values) => now("text", { text: values.map(shown).join(" ") });
  const describe = (error) => {
    const frames = error instanceof Error ? String(error.stack).split("\n") : [];
    return [shown(error), ...frames.filter((frame) => frame.includes("script.js")).slice(0, 5)].join("\n");
  };

  const allTools = () => now("allTools");
  const callerOf = (name) => (input) => later("call", { name, input: input ?? {} });
  // `await tools` and `JSON.stringify(tools)` look for these.
  const isToolName = (name) => typeof name === "string" && name !== "then" && name !== "toJSON";
  const tools = new Proxy(
    {},
    {
      get: (_, name) => (isToolName(name) ? callerOf(name) : undefined),
      has: (_, name) => allTools().some((tool) => tool.name === name),
      ownKeys: () => allTools().map((tool) => tool.name),
      getOwnPropertyDescriptor: (_, name) => ({ value: callerOf(name), enumerable: true, configurable: true }),
    },
  );

  Object.defineProperty(globalThis, "ALL_TOOLS", { get: allTools });
  Object.assign(globalThis, {
    tools,
    console: { log, info: log, warn: log, error: log, debug: log },
    text: (value) => log(value),
    image: (value) => now("image", { image: value }),
    exit() {
      now("end");
      throw new Error("The script has exited.");
    },
    store: (key, value) => now("store", { key: String(key), json: stringify(value) }),
    load: (key) => now("load", { key: String(key) }),
    api: (...topics) => later("api", { topics }),
    searchTools: (query, options) => later("searchTools", { ...options, query }),
    describeTool: (name) => later("describeTool", { name }),
    describeNamespace: (name) => later("describeNamespace", { name }),

    __run(script) {
      script()
        .then((value) => value === undefined || log(value))
        .then(
          () => now("end"),
          (error) => now("end", { error: describe(error) }),
        );
    },
    __settle(json) {
      const { id, value, failure } = parse(json);
      const { resolve, reject, error } = waiting.get(id);
      waiting.delete(id);
      if (failure === undefined) resolve(value);
      else reject(Object.assign(error, { message: failure }));
    },
  });
}
