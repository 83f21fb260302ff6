import { stored } from "../app/storage";
import { fieldsOf, stringOf } from "./json";

/** This browser's half of the sign-in. Cookies go to every port of a host, so the cookie alone is not enough. */
export const deviceKey = stored("key", "");

/** Calls the server. A failure is thrown with a sentence for the user, and with the server's `cause`. */
export async function http<Answer = unknown>(method: string, path: string, body?: object): Promise<Answer> {
  const key = deviceKey.peek();
  const headers = { ...(key && { "X-Pinion-Key": key }), ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(`/v1${path}`, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("The server cannot be reached. Check that pinion is still running.");
  });
  const answer: unknown = await response.json().catch(() => undefined);
  if (response.ok) return answer as Answer;
  if (response.status === 401 && path !== "/login" && key === deviceKey.peek()) deviceKey.value = "";
  const { error, cause } = fieldsOf(answer);
  throw new Error(stringOf(error) || `The server answered with status ${response.status}.`, { cause });
}

export function sessionPath(id: string): string {
  return `/sessions/${encodeURIComponent(id)}`;
}
