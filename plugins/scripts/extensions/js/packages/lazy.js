// A package whose parts are loaded when a name of theirs is first used.

/** `parts` has, for each module, the names that it gives, with blanks between them. */
function withParts(own, parts) {
  for (const [part, names] of Object.entries(parts)) {
    for (const name of names.trim().split(/\s+/)) {
      Object.defineProperty(own, name, { get: () => require(`packages/${part}`)[name], enumerable: true });
    }
  }
  return own;
}

module.exports = { withParts };
