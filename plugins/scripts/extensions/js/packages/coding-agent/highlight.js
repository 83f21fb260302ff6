// Colours source code.
const { theme } = require("pi/theme");

const ENDINGS = {
  bash: "sh bash zsh",
  c: "c h",
  cpp: "cc cpp cxx hpp",
  css: "css",
  diff: "diff patch",
  go: "go",
  html: "html htm",
  java: "java",
  javascript: "js jsx mjs cjs",
  json: "json",
  markdown: "md markdown",
  python: "py",
  ruby: "rb",
  rust: "rs",
  sql: "sql",
  toml: "toml",
  typescript: "ts tsx mts cts",
  xml: "xml",
  yaml: "yaml yml",
};
/** For each colour, the classes of highlight.js that get it. */
const CLASSES = {
  syntaxComment: "comment doctag meta",
  syntaxKeyword: "keyword name section",
  syntaxFunction: "title",
  syntaxString: "string regexp",
  syntaxNumber: "number literal",
  syntaxType: "type built_in",
  syntaxVariable: "attr variable",
  toolDiffAdded: "addition",
  toolDiffRemoved: "deletion",
};
const ESCAPES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

const keyOf = (table, word) => Object.keys(table).find((key) => table[key].split(" ").includes(word));

/** Gives lines, each of which ends its own colours. */
function highlightCode(code, language) {
  const highlighter = language && require("libraries/highlight");
  if (!highlighter?.getLanguage?.(language)) return code.split("\n").map((line) => theme.fg("mdCodeBlock", line));
  const colours = [];
  const html = highlighter.highlight(code, { language, ignoreIllegals: true }).value;
  const coloured = html.replace(/<span class="(?:hljs-)?(\w+)[^>]*>|<\/span>|([^<\n]+)/g, (_, kind, text) => {
    if (kind) colours.push(keyOf(CLASSES, kind) ?? colours.at(-1));
    else if (text === undefined) colours.pop();
    const plain = text?.replace(/&[^;]+;/g, (entity) => ESCAPES[entity]) ?? "";
    return plain && colours.at(-1) ? theme.fg(colours.at(-1), plain) : plain;
  });
  return coloured.split("\n");
}

module.exports = { highlightCode, getLanguageFromPath: (path) => keyOf(ENDINGS, path.split(".").pop().toLowerCase()) };
