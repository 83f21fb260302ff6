// What the program `pi` prints without starting an agent.
const { now } = require("host");
const { FLAGS } = require("pi/program/arguments");

/** Undefined if the arguments ask for an agent. */
function of({ version, help, listModels }) {
  if (version) return `${require("packages/coding-agent").VERSION}\n`;
  if (help) return `Usage: pi [OPTION…] [@FILE…] [PROMPT…]\n\nOptions: ${FLAGS.join(" ")}\n`;
  if (!listModels) return undefined;
  const lines = now("models").map(({ provider, id }) => `${provider}  ${id}\n`);
  return ["provider  model\n", ...lines.filter((line) => listModels === true || line.includes(listModels))].join("");
}

module.exports = { of };
