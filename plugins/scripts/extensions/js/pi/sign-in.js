// The sign-in of a provider that an extension has registered with `oauth`. Its tokens are in the plugin's own storage.
const { now } = require("host");
const { commands, changed } = require("pi/registry");

const keyOf = (provider) => `sign-in ${provider}`;
/** A refresh token may be good for one use, so requests share a renewal. */
const renewals = new Map();

function callbacks({ ui, signal }) {
  const ask = async ({ message, placeholder }) => {
    const answer = await ui.input(message, placeholder);
    if (answer === undefined) throw new Error("The sign-in was cancelled.");
    return answer;
  };
  return {
    signal,
    onAuth: ({ url, instructions }) => ui.notify(`${instructions ?? "Sign in on this page:"}\n${url}`),
    onDeviceCode: ({ verificationUri, userCode }) => ui.notify(`Open ${verificationUri}, and enter ${userCode}`),
    onProgress: (message) => ui.notify(message),
    onPrompt: ask,
    onManualCodeInput: () => ask({ message: "Paste the code, or the URL the browser redirects to" }),
    async onSelect({ message, options }) {
      const label = await ui.select(
        message,
        options.map((option) => option.label),
      );
      return options.find((option) => option.label === label)?.id;
    },
  };
}

/** Adds the commands `/login:NAME` and `/logout:NAME`. */
function offer(provider, oauth) {
  commands.set(`login:${provider}`, {
    description: `Sign in to ${oauth.name}`,
    async handler(_, context) {
      now("store", keyOf(provider), await oauth.login(callbacks(context)));
      context.ui.notify(`Signed in to ${oauth.name}.`);
    },
  });
  commands.set(`logout:${provider}`, {
    description: `Sign out of ${oauth.name}`,
    handler(_, context) {
      now("store", keyOf(provider), null);
      context.ui.notify(`Signed out of ${oauth.name}.`);
    },
  });
  changed();
}

async function renew(provider, oauth, old) {
  try {
    const fresh = await oauth.refreshToken(old, new AbortController().signal);
    now("store", keyOf(provider), fresh);
    return fresh;
  } finally {
    renewals.delete(provider);
  }
}

/** Undefined unless the user has signed in. */
async function token(provider, oauth) {
  const stored = now("stored", keyOf(provider));
  if (!stored) return undefined;
  if (!(stored.expires <= Date.now())) return oauth.getApiKey(stored);
  if (!renewals.has(provider))
    renewals.set(
      provider,
      Promise.resolve().then(() => renew(provider, oauth, stored)),
    );
  return oauth.getApiKey(await renewals.get(provider));
}

module.exports = { offer, token };
