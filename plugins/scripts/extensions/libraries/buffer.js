// The build sends the bare names of Node's modules to pinion's own, so their libraries are named by their paths.
module.exports = require("./node_modules/buffer/index.js");
