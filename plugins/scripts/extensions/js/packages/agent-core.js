// pi-agent-core: pinion's own agent loop, under its names.
const { stub } = require("errors");

const own = {
  DEFAULT_AGENT_IDENTITY: {},
  streamProxy: stub("streamProxy", "Pass your own streamFn, or omit it."),
};
const PARTS = {
  agent: "Agent",
  loop: "agentLoop agentLoopContinue runAgentLoop runAgentLoopContinue setDefaultStreamFn",
  "tool-call": "runToolCall",
};

module.exports = require("packages/lazy").withParts(own, PARTS, (part) => require(`pi/agent/${part}`));
