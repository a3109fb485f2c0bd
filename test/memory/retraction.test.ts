import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { textIn } from "../support/harness.js";
import { memoryHarness } from "./support.js";

/** A note for each fruit that the request mentions. */
const notes = (request) =>
  [...new Set(textIn(request).match(/apples|pears|plums/g))].map((fruit) => `- Likes ${fruit}.`).join("\n") ||
  "NO_REPLY";
const told = (...texts: string[]) => texts.map((content) => ({ role: "user" as const, content }));

test.each([{ notes }, { llm: "offline" as const }])("notes are made again without the message: %o", async (options) => {
  const { session, compact, saved } = memoryHarness(options);
  const [id] = await session.append(told("I always eat apples.", "I always eat pears."));
  await compact();
  expect(saved()).toContain("apples");
  await session.retract(id);
  expect(saved()).not.toContain("apples");
  expect(saved()).toContain("pears");
});

test("so are those that knew it only from a summary, and a fork's", async () => {
  const { session, compact, flushes } = memoryHarness({ summarise: notes });
  const [id] = await session.append(told("apples"));
  await compact();
  await session.append(told("plums"));
  await compact();
  await compact(await session.fork("copy"));
  const all = () => [...new Set(flushes.flatMap(({ path }) => path ?? []))].map((path) => readFileSync(path, "utf8"));
  expect(all().map((text) => text.match(/apples/g)?.length)).toEqual([2, 1]);
  await session.retract(id);
  expect(all().join()).not.toContain("apples");
  expect(all()[0]).toContain("plums");
});

test("what a person wrote or changed stays byte for byte, and so do notes of unknown origin", async () => {
  const { session, compact, path } = memoryHarness({ notes });
  mkdirSync(dirname(path));
  writeFileSync(path, "- Likes plums.\ncaf\xe9\n", "latin1");
  const [id] = await session.append(told("apples, pears and plums"));
  await compact();
  writeFileSync(path, `${readFileSync(path, "latin1").replace("pears.", "pears, says Ana.")}Mine`, "latin1");
  await session.retract(id);
  expect(readFileSync(path, "latin1")).toBe("- Likes plums.\ncaf\xe9\n- Likes pears, says Ana.\nMine");
});

test("a flush that another manager's retraction overtakes writes nothing", async () => {
  const one = memoryHarness({ notes: () => two.session.retract(id).then(() => "- Likes apples.") });
  const two = memoryHarness({ storage: one.storage, workspace: one.workspace });
  const [id] = await one.session.append(told("apples"));
  await one.compact();
  expect(existsSync(one.path)).toBe(false);
});

test("offline notes say on which day each thing was said", async () => {
  const { session, clock, compact, saved } = memoryHarness({ llm: "offline" });
  await session.append([{ role: "user", content: "I must fly tomorrow.", timestamp: clock.now() - 86_400_000 }]);
  await session.append(told("I always take the aisle."));
  await compact();
  expect(saved()).toContain("- (Wed 2025-12-31) I must fly tomorrow.\n- (Thu 2026-01-01) I always take the aisle.");
});
