// Members whose libraries take time to load, and are seldom used.

/** Gives `target` each of `makers` as a member that is made when it is first read. */
function withLazy(target, makers) {
  for (const [name, make] of Object.entries(makers)) {
    const flags = { enumerable: true, configurable: true };
    const set = (value) => Object.defineProperty(target, name, { value, writable: true, ...flags })[name];
    Object.defineProperty(target, name, { get: () => set(make()), set, ...flags });
  }
  return target;
}

/** Makers for some members of a module. `names` has blanks between them. */
const membersOf = (from, names) =>
  Object.fromEntries(names.split(" ").map((name) => [name, () => require(from)[name]]));

/** Functions that load their module when they are first called. */
const lazily = (from, names) =>
  Object.fromEntries(names.split(" ").map((name) => [name, (...given) => require(from)[name](...given)]));

module.exports = { lazily, withLazy, membersOf };
