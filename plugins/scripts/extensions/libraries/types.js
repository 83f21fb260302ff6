module.exports = require("./node_modules/util/support/types.js");
