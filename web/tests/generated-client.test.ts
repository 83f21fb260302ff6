import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import openapiTypescript, { astToString } from "openapi-typescript";
import ts from "typescript";
import { expect, test } from "./support/app";
import { runSession } from "./support/client";

const GENERATED = join(import.meta.dirname, "../generated");

/** Generates types from the document, and compiles the client against them. */
async function problemsOfClient(document: string): Promise<string[]> {
  const types = join(GENERATED, "served.ts");
  mkdirSync(GENERATED, { recursive: true });
  writeFileSync(types, astToString(await openapiTypescript(document, { defaultNonNullable: false })));
  const program = ts.createProgram([join(import.meta.dirname, "support/client.ts")], {
    strict: true,
    skipLibCheck: true,
    types: [],
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.Preserve,
    paths: { "generated/api": [types] },
  });
  return ts.getPreEmitDiagnostics(program).map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n"));
}

test("a client that is generated from the OpenAPI document runs a session", async ({ world, model }) => {
  const document = await world.api<object>("GET", "/openapi.json");
  expect(await problemsOfClient(JSON.stringify(document))).toEqual([]);

  model.say({ calls: [["ask", { question: "Which port?", choices: ["80", "443"] }]] }, { text: "It listens on 443." });
  const seen = await runSession(world.origin, world.token, world.project("generated"));
  expect(seen).toEqual({
    question: "Which port?",
    disposition: "repeated",
    text: "It listens on 443.",
    pages: [2, 2],
    cause: "not_found",
  });
  expect(model.requests).toHaveLength(2);
  expect(model.requests[1]).toContain("The user answered: 443");
});
