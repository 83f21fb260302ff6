// `structuredClone`.
function clone(value, made) {
  if (Object(value) !== value) return value;
  if (typeof value === "function") throw new DOMException("A function cannot be cloned", "DataCloneError");
  if (made.has(value)) return made.get(value);
  if (value instanceof Date || value instanceof RegExp) return new value.constructor(value);
  if (value instanceof ArrayBuffer) return value.slice();
  if (ArrayBuffer.isView(value)) return value.constructor.from(value);
  if (value instanceof Error) return Object.assign(new Error(value.message), { name: value.name, stack: value.stack });
  const copy = new ([Array, Map, Set].find((kind) => value instanceof kind) ?? Object)();
  made.set(value, copy);
  if (value instanceof Map) for (const [key, inner] of value) copy.set(clone(key, made), clone(inner, made));
  else if (value instanceof Set) for (const inner of value) copy.add(clone(inner, made));
  else for (const key of Object.keys(value)) copy[key] = clone(value[key], made);
  return copy;
}

module.exports = { structuredClone: (value) => clone(value, new Map()) };
