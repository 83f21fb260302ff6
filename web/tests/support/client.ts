// A program that knows the server only by the types that are generated from its OpenAPI document.

import type { paths } from "generated/api";
import createClient from "openapi-fetch";

function dataOf<Data>({ data, error }: { data?: Data; error?: unknown }): Data {
  if (data === undefined) throw new Error(JSON.stringify(error));
  return data;
}

/** Prompts, answers the agent's question, and returns what it saw on the way. */
export async function runSession(baseUrl: string, token: string, workspace: string) {
  const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${token}` } });
  const { id } = dataOf(await client.POST("/v1/sessions", { body: { workspace } }));
  const prompt = async () => {
    const params = { path: { id }, header: { "Idempotency-Key": "first" } };
    return dataOf(
      await client.POST("/v1/sessions/{id}/prompts", { params, body: { message: "Serve it", wait: true } }),
    );
  };
  const entries = async (after?: string) =>
    dataOf(await client.GET("/v1/sessions/{id}/entries", { params: { path: { id }, query: { limit: 2, after } } }));

  const [dialog] = (await prompt()).dialogs;
  if (dialog?.method !== "select") throw new Error("The agent has not asked.");
  await client.POST("/v1/sessions/{id}/dialogs/{dialog}", {
    params: { path: { id, dialog: dialog.id } },
    body: { value: dialog.options[1] },
  });
  const { disposition, text } = await prompt();
  const first = await entries();
  const pages = [first, await entries(first.next ?? undefined)].map((page) => page.entries.length);
  const { error } = await client.GET("/v1/sessions/{id}", { params: { path: { id: "no-such-session" } } });
  return { question: dialog.title, disposition, text, pages, cause: error?.cause };
}
