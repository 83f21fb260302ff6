// Packages whose parts are loaded when a name of theirs is first used.

/** `parts` has, for each part, the names that it gives, with blanks between them. */
function withParts(own, parts, load) {
  for (const [part, names] of Object.entries(parts)) {
    for (const name of names.trim().split(/\s+/)) {
      const settle = (value) => Object.defineProperty(own, name, { value })[name];
      Object.defineProperty(own, name, { get: () => settle(load(part)[name]), enumerable: true, configurable: true });
    }
  }
  return own;
}

/** Loads a library that imports modules of Node.js and seldom uses them, so that they do not load with it. */
function withLazyImports(library) {
  const own = { exports: {} };
  const lazily = (name) => new Proxy({}, { get: (_, key) => require(name)[key] });
  globalThis.__evaluate(library)(own.exports, lazily, own);
  return own.exports;
}

module.exports = { withParts, withLazyImports };
