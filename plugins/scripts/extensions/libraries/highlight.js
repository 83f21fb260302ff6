// A grammar is compiled when it is first used.
const highlighter = require("highlight.js/lib/core");

highlighter.registerLanguage("bash", require("highlight.js/lib/languages/bash"));
highlighter.registerLanguage("c", require("highlight.js/lib/languages/c"));
highlighter.registerLanguage("cpp", require("highlight.js/lib/languages/cpp"));
highlighter.registerLanguage("css", require("highlight.js/lib/languages/css"));
highlighter.registerLanguage("diff", require("highlight.js/lib/languages/diff"));
highlighter.registerLanguage("go", require("highlight.js/lib/languages/go"));
highlighter.registerLanguage("ini", require("highlight.js/lib/languages/ini"));
highlighter.registerLanguage("java", require("highlight.js/lib/languages/java"));
highlighter.registerLanguage("javascript", require("highlight.js/lib/languages/javascript"));
highlighter.registerLanguage("json", require("highlight.js/lib/languages/json"));
highlighter.registerLanguage("markdown", require("highlight.js/lib/languages/markdown"));
highlighter.registerLanguage("python", require("highlight.js/lib/languages/python"));
highlighter.registerLanguage("ruby", require("highlight.js/lib/languages/ruby"));
highlighter.registerLanguage("rust", require("highlight.js/lib/languages/rust"));
highlighter.registerLanguage("sql", require("highlight.js/lib/languages/sql"));
highlighter.registerLanguage("typescript", require("highlight.js/lib/languages/typescript"));
highlighter.registerLanguage("xml", require("highlight.js/lib/languages/xml"));
highlighter.registerLanguage("yaml", require("highlight.js/lib/languages/yaml"));

module.exports = highlighter;
