import { expect, test } from "vitest";
import { served } from "./providers.js";
import { stage, text } from "./stage.js";

const marksIn = (body: string) => body.match(/"(?:cache_control|cacheControl|cachePoint)":\{[^}]*\}/g) ?? [];
const own = { anthropic: { cacheControl: { type: "ephemeral" } }, bedrock: { cachePoint: { type: "default" } } };

test.each(["anthropic", "bedrock", "invoke", "openrouter", "gateway"] as const)(
  "%s: Claude's cache is on, and a host's marks neither pile up nor are stored",
  async (provider) => {
    const { model, sent, ask } = served(provider);
    const { say, stored } = stage(false);
    for (const n of [1, 2, 3, 4, 5]) {
      const content = [{ ...text(`Hello ${n}`), providerOptions: own }];
      await say({ role: "user", content, providerOptions: own }, { model, instructions: "Be brief." });
    }
    expect(marksIn(sent())).toHaveLength(3);
    expect(marksIn(sent().slice(sent().indexOf("Hello 5")))).not.toEqual([]);
    expect(marksIn(JSON.stringify(await stored()))).toEqual([]);

    await ask({ cacheLife: 3_600_000 });
    expect(marksIn(sent())).toEqual([expect.stringContaining("1h")]);
    await ask({ cacheLife: 300_000 });
    expect(marksIn(sent())).toEqual([expect.not.stringContaining("1h")]);
    await ask({ purpose: "summary" });
    expect(marksIn(sent())).toEqual([]);
  },
);

test("marks on the host's instructions set the life of all, within the limit of four", async () => {
  const { model, sent } = served("anthropic");
  const { say, stored } = stage(false, undefined, {}, { contextPruning: { ttl: "1h" } });
  const instructions = ["A", "B", "C"].map((content) => ({ role: "system", content, providerOptions: own }));
  for (const words of ["One", "Two"]) await say(words, { model, instructions, providerOptions: own });
  expect(marksIn(sent())).toEqual(Array(4).fill('"cache_control":{"type":"ephemeral"}'));
  expect((await stored()).at(-1)).toMatchObject({ cacheLife: 300_000 });
});

test.each([
  ["us.anthropic.claude-sonnet-4-20250514-v1:0", 1, 300_000],
  ["anthropic.claude-3-haiku-20240307-v1:0", 0, 0],
  ["meta.llama3-70b-instruct-v1:0", 0, undefined],
])("Bedrock's %s is asked for no cache that it lacks", async (name, marks, cacheLife) => {
  const { ask, sent } = served("bedrock", [], name);
  expect((await ask({})).cacheLife).toBe(cacheLife);
  expect(marksIn(sent())).toEqual(Array(marks).fill('"cachePoint":{"type":"default"}'));
});
