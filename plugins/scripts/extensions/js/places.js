// The dot files and dot folders of the home are the extension's own: they lead into its private folder.
const { about, holds } = require("host");

// In Node.js, the sandbox has put the private folder in place of the home.
const isMapped = about.engine !== "node";
const home = isMapped ? (about.home ?? about.privateFolder) : (process.env.HOME ?? about.privateFolder);

const isInside = (path, folder) => path === folder || path.startsWith(`${folder}/`);

function isPrivate(path) {
  if (!isMapped || !path.startsWith(`${home}/.`) || isInside(path, about.privateFolder)) return false;
  // A workspace that holds the whole home does not make the real dot folders the extension's.
  return isInside(home, about.cwd) ? !isInside(path, about.root) : !holds(`read:${path}`);
}

/** Where an absolute, normalised path really is. */
const located = (path) => (isPrivate(path) ? about.privateFolder + path.slice(home.length) : path);

/** The path under which the extension knows a real one. */
const shown = (path) =>
  isMapped && path.startsWith(`${about.privateFolder}/.`) ? home + path.slice(about.privateFolder.length) : path;

module.exports = { located, shown, home, agentDir: `${home}/.pi/agent` };
