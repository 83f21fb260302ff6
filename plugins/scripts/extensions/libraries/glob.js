module.exports = require("picomatch/posix");
