import { useState } from "preact/hooks";
import { submitting } from "../ui/hooks";
import { Problem } from "../ui/states";
import { signIn, signInProblem } from "./sign-in";

export function SignedOut() {
  const [link, setLink] = useState("");
  // A page on a phone's home screen has no address bar, and a link opens in the browser instead.
  const submit = () => signIn(/code=([^&\s]+)/.exec(link)?.[1] ?? link.trim());
  return (
    <main class="signed-out">
      <img src="/icon.svg" alt="" width="48" height="48" />
      <h1>Sign in to pinion</h1>
      <Problem text={signInProblem.value} />
      <p>Run this on the machine where pinion works, and open the link that it prints.</p>
      <pre>pinion web</pre>
      <p class="muted">A link works once, for five minutes.</p>
      <form class="row" onSubmit={submitting(submit)}>
        <input
          aria-label="Link"
          placeholder="Or paste the link here"
          autocomplete="off"
          required
          value={link}
          onInput={(event) => setLink(event.currentTarget.value)}
        />
        <button type="submit" class="button">
          Sign in
        </button>
      </form>
    </main>
  );
}
